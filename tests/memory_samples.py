"""Small invented texts and pipelines for the tests of the memory and its embedders."""

import functools
import random

import pytest
import spacy
from spacy.tokens import Doc, Span
from spacy.training import Example

SMALL_LM = {"@architectures": "spacy_taskoov.CharLM.v1", "hidden_width": 8, "epochs": 1}
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MEAN = {"@layers": "reduce_mean.v1"}
TOK2VEC_LISTENER = {"@architectures": "spacy.Tok2VecListener.v1", "width": 96}
TRANSFORMER_LISTENER = {
    "@architectures": "spacy-transformers.TransformerListener.v1",
    "pooling": MEAN,
}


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


def labelled(nlp, texts):
    """Examples in which every capitalized word is a person."""
    for example in (made := examples(nlp, texts)):
        gold = example.reference
        gold.set_ents([Span(gold, t.i, t.i + 1, "PER") for t in gold if t.is_title])
        for token in gold:
            token.tag_ = "NAME" if token.is_title else "OTHER"
    return made


def memory_pipeline(texts=None, model=SMALL_LM, **settings):
    nlp = spacy.blank("en")
    memory = nlp.add_pipe("pooled_memory", config={"model": model, **settings})
    nlp.initialize(lambda: examples(nlp, texts or sentences(20)))
    return nlp, memory


def add_upstream(nlp, kind):
    """Add a `tok2vec` or a one-layer `transformer`, and return the config of a listener to it."""
    if kind == "tok2vec":
        nlp.add_pipe("tok2vec")
        return TOK2VEC_LISTENER
    require_encoder()
    model = {"name": ENCODER, "transformer_config": {"num_hidden_layers": 1}}
    nlp.add_pipe("transformer", config={"model": model})
    return TRANSFORMER_LISTENER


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
