"""Stored networks whose checksums are right and whose contents are not."""

import os
import warnings

import numpy as np
import pytest
import spacy
import srsly
from network_samples import INSTRUCTION_SETS, make_batch, random_network, using

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.nn import specs
from spacy_taskoov.nn.network_format import dump_network
from spacy_taskoov.nn.storage import pack
from spacy_taskoov.runtime.compiled import compiled_predictor
from spacy_taskoov.runtime.decoding import Decoding
from spacy_taskoov.runtime.storage import read_arrays
from spacy_taskoov.runtime.weights import FORMAT_VERSION, read_weights

ROUNDS = int(os.environ.get("TASKOOV_FUZZ", 150))
WORDS = ["Kalomi", "visited", "the", "Bank", "of", "Oslo", "in", "1999", "#x", "北京", "."]
SMALL = specs.EmbedSpec(word_width=4, char_width=4, char_filters=4, ngram_width=4, usage_width=4)


@pytest.fixture(scope="module")
def stored():
    network = random_network(embed=SMALL, oov=specs.MemoryStudentSpec(width=4))
    network.decoding = Decoding(student_ready=True, replace_below=5, mention_weight=2.0)
    return dump_network(network)


def misshapen(array, rng):
    """With an axis cut short, lengthened or lost."""
    axis = rng.integers(array.ndim)
    size = array.shape[axis]
    choices = [0, np.arange(0), np.arange(size - 1), np.arange(size + 1) % size]
    return array.take(choices[rng.integers(4)], axis)


def with_wild_values(array, rng):
    wild, is_float = array.copy(), array.dtype.kind == "f"
    values = [np.nan, np.inf, -6e4] if is_float else [-1, 0, 1 << 14, np.iinfo(array.dtype).max]
    wild.flat[rng.integers(array.size, size=3)] = rng.choice(values)
    return wild


def retyped(array, rng):
    return array.astype(rng.choice(["int8", "int32", "float16", "float64", "bool"]))


def change_meta(meta, rng):
    vocabulary = meta["vocabulary"]
    match rng.integers(4):
        case 0:
            vocabulary[rng.choice(["shapes", "chars", "ngrams"])] += ["ж", "", "long" * 9]
        case 1:
            vocabulary["counts"] = dict(list(vocabulary["counts"].items())[: rng.integers(40)])
        case 2:
            meta["scheme"][1] = ["A", "B", "C"][: rng.choice([0, 1, 3])]
        case 3:
            meta["scheme"][2] = int(rng.integers(-3, 9))


@pytest.mark.parametrize("instructions", INSTRUCTION_SETS)
def test_no_change_to_a_stored_network_crashes_the_module(stored, instructions):
    """Each one is refused while it loads, or else gives labels."""
    rng, refused = np.random.default_rng(list(instructions.encode())), 0
    batch = make_batch([WORDS, WORDS[:1], WORDS[::-1]])
    for _ in range(ROUNDS):
        meta, arrays = read_arrays("network", FORMAT_VERSION, stored)
        name = rng.choice(sorted(arrays))
        with warnings.catch_warnings(action="ignore"), using(instructions):
            if change := rng.choice([misshapen, with_wild_values, retyped, None]):
                arrays[name] = np.asarray(change(arrays[name], rng))
            else:
                change_meta(meta, rng)
            try:
                weights = read_weights(pack("network", FORMAT_VERSION, meta, arrays))
                predictor = compiled_predictor(weights, is_loaded=True)
            except (ValueError, LookupError, TypeError):
                refused += 1
            else:
                assert len(predictor(batch, weights.decoding).rare) == len(batch)
    assert 0.3 < refused / ROUNDS < 0.95


def test_the_refusal_names_the_component(ner_nlp):
    parts = srsly.msgpack_loads(ner_nlp.get_pipe("ner").to_bytes())
    model = srsly.msgpack_loads(parts["model"])
    (shims,) = filter(None, model["shims"])
    shim = srsly.msgpack_loads(shims[0])
    meta, arrays = read_arrays("network", FORMAT_VERSION, shim["state"])
    arrays["teacher.words"] = arrays["teacher.words"][:-1]
    shims[0] = srsly.msgpack_dumps({**shim, "state": pack("network", FORMAT_VERSION, meta, arrays)})
    data = srsly.msgpack_dumps({**parts, "model": srsly.msgpack_dumps(model)})
    with pytest.raises(TaskoovError, match="taskoov_ner: .*damaged.*teacher.words"):
        spacy.blank("en").add_pipe("taskoov_ner").from_bytes(data)
