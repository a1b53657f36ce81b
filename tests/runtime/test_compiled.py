"""The compiled runtime against plain torch, with every instruction set that this CPU has."""

import os
import signal
import threading

import numpy as np
import pytest
import samples
import spacy
import torch
from network_samples import ENTITIES, INSTRUCTION_SETS, REFERENCE, make_batch, random_network, using
from tokenizers import Tokenizer, models, pre_tokenizers

from spacy_taskoov import kernels
from spacy_taskoov.nn import specs
from spacy_taskoov.nn.network_format import build_network, dump_network
from spacy_taskoov.runtime import word_cache
from spacy_taskoov.runtime.compiled import compiled_predictor, needs_torch
from spacy_taskoov.runtime.decoding import Decoding
from spacy_taskoov.runtime.name_lists import NAMES, NameLists
from spacy_taskoov.runtime.pieces import PIECES, PieceTable
from spacy_taskoov.runtime.weights import read_weights
from spacy_taskoov.text.morphology import MorphScheme
from spacy_taskoov.text.names import ListId, NameList, name_key
from spacy_taskoov.text.nesting import NestedScheme
from spacy_taskoov.text.schemes import Scheme

ODD_WORDS = ["a@b.org", "#Visited", "Мария", "🙂", "\0", "x" * 99, "1984", "http://a.b", "-"]
SENTENCES = [[row.word for row in s] for s in samples.sentences(25, 1)] + [ODD_WORDS, ["Oslo"]]


def name_lists():
    names = [
        " ".join(words[start : start + 1 + start % 3]) for words in SENTENCES for start in (0, 1, 2)
    ]
    first = NameList(
        keys=set(map(name_key, names[::2])), patterns=[[{"IS_TITLE": True, "OP": "+"}]]
    )
    second = NameList(keys={name_key(name.lower()) for name in names[::5]})
    return {NAMES: NameLists.build({ListId("a"): first, ListId("b"): second}, "en")}


def pieces():
    letters = ["?", *"aeiklmnorstuv", *(f"##{letter}" for letter in "aeiklmnorstuv")]
    tokenizer = Tokenizer(
        models.WordPiece(dict(zip(letters, range(99), strict=False)), unk_token="?")
    )
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    table = np.random.default_rng(0).normal(size=(len(letters), 7)).astype(np.float16)
    return {PIECES: PieceTable({"tokenizer": tokenizer.to_str()}, {"table": table})}


ODD_SIZES = {
    "word_width": 7,
    "char_filters": 3,
    "ngram_width": 9,
    "usage_width": 21,
    "min_count": 2,
}
NO_FEATURES = dict.fromkeys(["word_width", "char_filters", "ngram_width", "usage_width"], 0)
CASES = {
    "entities": lambda: random_network(encoder=specs.BiLstmSpec()),
    "tags": lambda: random_network(Scheme(map(str, range(70)), own_transitions=40)),
    "morphology": lambda: random_network(
        MorphScheme(["A=1|POS=X", "A=2|POS=X", "A=1|B=1|POS=NUM"])
    ),
    "spans": lambda: random_network(NestedScheme("AB", levels=3)),
    "names": lambda: random_network(states=name_lists()),
    "pieces": lambda: random_network(states=pieces(), embed=specs.EmbedSpec(pieces="stored")),
    "odd sizes": lambda: random_network(
        ENTITIES,
        name_lists(),
        embed=specs.EmbedSpec(**ODD_SIZES),
        encoder=specs.BiLstmSpec(width=19),
        oov=specs.MemoryStudentSpec(width=5),
    ),
    "shapes alone": lambda: random_network(embed=specs.EmbedSpec(**NO_FEATURES), oov=None),
}


def test_the_module_was_built():
    """Installing goes on without a compiler, so this is what tells of a broken build."""
    assert kernels.native is not None


@pytest.mark.parametrize("case", CASES)
def test_each_instruction_set_predicts_as_the_reference_does(case):
    network = CASES[case]()
    data, batch = dump_network(network), make_batch(SENTENCES, network.scheme)
    decoding = Decoding(student_ready=True, replace_below=5, recall_bias=1.0)
    with using(REFERENCE):
        reference = build_network(read_weights(data), specs.NetworkSpec()).export()
        emissions, expected = reference.emissions(batch, 5)[0], reference(batch, decoding)
    assert len(expected.scores) > 5 and expected.scores.std() > 0.001
    for instructions in INSTRUCTION_SETS:
        with using(instructions):
            for predictor in (network.export(), compiled_predictor(read_weights(data))):
                np.testing.assert_allclose(predictor.emissions(batch, 5)[0], emissions, atol=2e-3)
                found = predictor(batch, decoding)
                np.testing.assert_array_equal(found.spans[:3], expected.spans[:3])
                np.testing.assert_allclose(found.scores, expected.scores, atol=1e-3)
                np.testing.assert_allclose(found.errors, expected.errors, atol=1e-3)


def test_emissions_are_the_same_to_the_last_bit_in_any_batch_and_with_a_full_cache(monkeypatch):
    monkeypatch.setattr(word_cache, "CAPACITY", 20)
    network = CASES["names"]()
    together, predictor = network.export().emissions(make_batch(SENTENCES), 5)[0], network.export()
    alone = [predictor.emissions(make_batch([words]), 5)[0] for words in SENTENCES]
    np.testing.assert_array_equal(np.concatenate(alone), together)
    assert not np.allclose(predictor.emissions(make_batch(SENTENCES), 0)[0], together, atol=1e-3)


def test_emissions_do_not_depend_on_the_thresholds_that_were_used_before():
    network, batch = CASES["names"](), make_batch(SENTENCES)
    predictor = network.export()
    for below in (2, 5, 0):
        expected = network.export().emissions(batch, below)[0]
        np.testing.assert_array_equal(predictor.emissions(batch, below)[0], expected)


@pytest.mark.parametrize(
    "settings, reason",
    [
        ({}, None),
        ({"encoder": specs.CnnSpec(width=8)}, "the encoder CNN.v1"),
        ({"oov": specs.StudentSpec()}, "the student Student.v1"),
        ({"oov": specs.MemoryStudentSpec(window=1)}, "oov.sentence"),
        ({"vector_width": 4}, "an embedder"),
    ],
)
def test_torch_runs_only_what_the_runtime_cannot(settings, reason):
    network, calls = random_network(**settings), []
    found = needs_torch(read_weights(dump_network(network)))
    assert reason in found if reason else found is None
    network.teacher.decoder.register_forward_hook(lambda *_: calls.append(1))
    network.export()(make_batch(SENTENCES, vector_width=settings.get("vector_width")), Decoding())
    assert bool(calls) == bool(reason)


def test_a_loaded_pipeline_predicts_without_building_what_trains(ner_folder, ner_nlp, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(torch.nn.Module, "__init__", lambda _: pytest.fail("torch was used"))
        nlp, text = spacy.load(ner_folder), samples.texts(1, seed=1, per_doc=5)[0]
        assert samples.annotations(nlp(text)) == samples.annotations(ner_nlp(text))
        assert nlp.evaluate(samples.examples(nlp, 10))["ents_f"] > 0.5
    assert nlp.update(samples.examples(nlp, 10), sgd=nlp.resume_training())["ner"] > 0


def cache_of_lengths(computed):
    def fill(words, rows, table):
        table[rows] = [len(word) for word in words]
        computed.extend(words)

    return word_cache.WordCache(lambda size: (np.zeros(size),), fill)


def test_a_cached_word_keeps_its_row_when_words_are_given_twice():
    """Training lists a word once for each of its tags."""

    cache = cache_of_lengths([])
    for words in (["a", "a", "bb"], ["ccc"], ["a", "bb", "ccc"]):
        (table,), slots = cache.look_up(words)
        assert table[slots].tolist() == [len(word) for word in words]


def test_a_full_cache_keeps_the_words_in_use_and_the_rows_that_are_being_read(monkeypatch):
    monkeypatch.setattr(word_cache, "CAPACITY", 8)
    cache = cache_of_lengths(computed := [])
    (held_table,), held = cache.look_up(["held"])
    for size in range(5, 40):
        (table,), slots = cache.look_up(["a", "x" * size])
        assert table is held_table and table[slots].tolist() == [1, size]
    assert computed.count("a") == 1 and held_table[held] == 4
    (table,), slots = cache.look_up(["y" * size for size in range(20)])
    assert table[slots].tolist() == [*range(20)] and held_table[held] == 4


@pytest.mark.skipif(not hasattr(os, "fork"), reason="This system cannot fork.")
def test_a_forked_child_can_use_a_cache_that_another_thread_held():
    entered, release = threading.Event(), threading.Event()

    def fill(words, rows, table):
        table[rows] = 7
        if words == ["slow"]:
            entered.set()
            release.wait()

    cache = word_cache.WordCache(lambda rows: (np.zeros(rows),), fill)
    threading.Thread(target=cache.look_up, args=[["slow"]]).start()
    entered.wait()
    if not (child := os.fork()):
        signal.alarm(20)
        (table,), slots = cache.look_up(["quick"])
        os._exit(int(table[slots[0]]))
    release.set()
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7
