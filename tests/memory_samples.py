"""Small invented texts and pipelines for the tests of the memory and its embedders."""

import functools
import random

import pytest
import spacy
from spacy.tokens import Doc
from spacy.training import Example

SMALL_LM = {"@architectures": "spacy_taskoov.CharLM.v1", "hidden_width": 8, "epochs": 1}
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


def sentences(count, seed=0):
    """Distinct sentences of the form `<Name> <verb> <Name> .`."""
    rng = random.Random(seed)
    syllables = ["ka", "lo", "mi", "ren", "tu", "vik"]
    found = {}
    while len(found) < count:
        one, other = ("".join(rng.choices(syllables, k=2)).title() for _ in range(2))
        found[one, rng.choice(["met", "called", "thanked"]), other, "."] = None
    return [list(words) for words in found]


def examples(nlp, texts):
    return [Example(Doc(nlp.vocab, words), Doc(nlp.vocab, words)) for words in texts]


def memory_pipeline(texts=None, model=SMALL_LM, **settings):
    nlp = spacy.blank("en")
    memory = nlp.add_pipe("pooled_memory", config={"model": model, **settings})
    nlp.initialize(lambda: examples(nlp, texts or sentences(20)))
    return nlp, memory


def require_encoder():
    pytest.importorskip("spacy_transformers")
    if error := _encoder_error():
        pytest.skip(f"{ENCODER} cannot be had: {error}")


@functools.cache
def _encoder_error():
    from transformers.utils import cached_file

    try:
        cached_file(ENCODER, "model.safetensors")
    except OSError as error:
        return str(error)
    return None
