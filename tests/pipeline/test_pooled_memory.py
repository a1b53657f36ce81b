import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import spacy
from memory_samples import SMALL_LM, examples, memory_pipeline, sentences
from numpy.testing import assert_allclose, assert_array_equal
from spacy.lang.en import English

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.pipeline import memory_format
from spacy_taskoov.text.identity import word_hashes

TEXTS = ["Quorvane met Kalo", "They thanked Quorvane", "Quorvane and Quorvane left"]


def halves(doc):
    return np.hsplit(doc._.pooled_vectors, 2)


def vectors(docs):
    return np.concatenate([doc._.pooled_vectors for doc in docs])


def assert_pooled_over(docs):
    """Each pooled half is the mean of the word's mentions in these Docs, up to that token."""
    mentions = {}
    for doc in docs:
        for token, pooled, own in zip(doc, *halves(doc), strict=True):
            mentions.setdefault(token.text, []).append(own)
            assert_allclose(pooled, np.mean(mentions[token.text], axis=0), atol=1e-6)


@English.factory("training_recorder")
class Recorder:
    """Collects the Docs that a later component is trained on."""

    def __init__(self, nlp, name):
        self.docs = []

    def __call__(self, doc):
        return doc

    def update(self, batch, **kwargs):
        self.docs.extend(example.predicted for example in batch)


def test_corpus_scope_pools_over_everything_so_far():
    nlp, memory = memory_pipeline([["other", "words"]])
    docs = [nlp(TEXTS[0]), *nlp.pipe(TEXTS[1:])]
    assert_pooled_over(docs)
    assert docs[0]._.pooled_vectors.dtype == np.float32
    assert docs[0]._.pooled_vectors.shape == (3, memory.width)
    assert memory.recall("Quorvane")[0] == 4 and memory.recall("quorvane") is None
    memory.reset()
    assert memory.sizes == {"training": 2, "seen": 0}


@pytest.mark.parametrize(("scope", "earlier"), [("document", 1), ("frozen", 0)])
def test_the_other_scopes_start_from_training_and_keep_nothing(scope, earlier):
    nlp, memory = memory_pipeline()
    memory.scope = scope
    count, mean = memory.recall("met")
    for doc in nlp.pipe(["met and met"] * 2):
        pooled, own = halves(doc)
        expected = (count * mean + earlier * own[0] + own[2]) / (count + earlier + 1)
        assert_allclose(pooled[2], expected, atol=1e-6)
    assert memory.sizes["seen"] == 0


def test_without_the_memory_both_halves_are_the_tokens_own():
    nlp, memory = memory_pipeline()
    memory.use_memory = False
    assert_array_equal(*halves(nlp("Kalo met Kalo")))
    assert memory.sizes["seen"] == 0


@pytest.mark.parametrize("annotates", [[], ["pooled_memory"]])
def test_training_starts_each_epoch_empty_and_saves_the_whole_set(annotates):
    texts = sentences(10) + sentences(2)
    nlp, memory = memory_pipeline(texts)
    saved, docs = memory.to_bytes(), nlp.add_pipe("training_recorder").docs
    stream = examples(nlp, texts + texts[::-1] + texts[:3])
    for start in range(0, len(stream), 5):
        nlp.update(stream[start : start + 5], annotates=annotates)
    for start in (0, 12, 24):
        assert_pooled_over(docs[start : start + 12])
    assert memory.recall(".")[0] == 12 and memory.sizes["seen"] == 0
    assert memory.to_bytes() == saved


def test_a_sourced_memory_learns_new_texts_once_and_keeps_the_old():
    source, _ = memory_pipeline(sentences(10))
    nlp = spacy.blank("en")
    loaded = English.from_config(source.config).from_bytes(source.to_bytes())
    memory = nlp.add_pipe("pooled_memory", source=loaded)
    docs = nlp.add_pipe("training_recorder").docs
    for _ in range(3):
        nlp.update(examples(nlp, [["aspirin", "."], *sentences(2)]))
    assert memory.recall("aspirin")[0] == 1 and memory.recall(".")[0] == 11
    assert_pooled_over(docs[-3:])


@pytest.mark.parametrize("annotated", [False, True])
def test_a_frozen_memory_serves_training_and_does_not_change(annotated):
    nlp, memory = memory_pipeline(save_seen=True)
    saved = memory.to_bytes()
    for _ in range(2):
        docs = list(map(nlp.make_doc, TEXTS))
        memory.annotate_training_docs(list(memory.pipe(docs)) if annotated else docs)
        memory.annotate_training_docs(docs)
        assert_pooled_over(docs)
    assert memory.to_bytes() == saved


def test_evaluation_leaves_no_trace_whatever_the_batch_size():
    nlp, memory = memory_pipeline(save_seen=True, max_words=5)
    list(nlp.pipe(TEXTS))
    saved, results = memory.to_bytes(), []
    for batch_size in (1, 4, 100):
        dev = examples(nlp, sentences(10, seed=1))
        docs = list(nlp.pipe([example.predicted for example in dev], batch_size=batch_size))
        memory.score(dev)
        results.append(vectors(docs))
        nlp.evaluate(examples(nlp, sentences(10, seed=2)), batch_size=batch_size)
        assert memory.to_bytes() == saved
    assert_allclose(results[1:], [results[0]] * 2, atol=1e-6)


def test_the_size_levels_off_inside_memory_zones():
    nlp, memory = memory_pipeline(max_words=100)
    for start in range(0, 2000, 500):
        with nlp.memory_zone():
            list(nlp.pipe(f"Ticket ZX{n} closed" for n in range(start, start + 500)))
        assert memory.sizes["seen"] == 100
    assert memory.recall("Ticket")[0] == 2000 and memory.recall("ZX1999")[0] == 1


def test_whitespace_is_hidden_and_any_doc_has_one_row_a_token():
    nlp, memory = memory_pipeline(scope="document")
    spaced, clean = nlp.pipe(["Ilse\nBrandvold  left\r\n", "Ilse Brandvold left"])
    assert_allclose(spaced._.pooled_vectors[::2], clean._.pooled_vectors, atol=1e-6)
    assert not spaced._.pooled_vectors[1::2].any()
    texts = ["", " \n", "x" * 10_000 + " 🙂 東京", "Kalo met " * 5000]
    for doc in [*nlp.pipe(texts), *map(nlp, texts[:2])]:
        assert doc._.pooled_vectors.shape == (len(doc), memory.width)
    nlp.update(examples(nlp, [[], [" "]]))


def test_threads_lose_no_mention():
    nlp, memory = memory_pipeline()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(nlp, [f"Quorvane {n}" for n in range(200)]))
    assert memory.recall("Quorvane")[0] == 200 and memory.sizes["seen"] == 201


WORKERS = """
import multiprocessing, sys, numpy, spacy, torch
torch.set_num_threads(2)
nlp = spacy.load(sys.argv[1])
texts = [f"Kalo met {n} Kalo " * 200 for n in range(4)]
can_fork = "fork" in multiprocessing.get_all_start_methods()
for scope, fork in [("document", False), ("document", True), ("frozen", True), ("corpus", True)]:
    print("now", scope, file=sys.stderr, flush=True)
    multiprocessing.set_start_method("fork" if fork and can_fork else "spawn", force=True)
    nlp.get_pipe("pooled_memory").scope = scope
    alone = [doc._.pooled_vectors for doc in nlp.pipe(texts)]
    shared = [doc._.pooled_vectors for doc in nlp.pipe(texts, n_process=2, batch_size=2)]
    assert numpy.allclose(alone, shared, atol=1e-5) == (scope != "corpus")
"""


def test_workers_match_one_process_and_corpus_scope_warns(tmp_path):
    memory_pipeline(model={**SMALL_LM, "hidden_width": 64})[0].to_disk(tmp_path)
    command = [sys.executable, "-c", WORKERS, tmp_path]
    idle = os.environ | {"OMP_WAIT_POLICY": "PASSIVE"}  # Waiting threads would spin.
    result = subprocess.run(command, env=idle, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    quiet, _, warned = result.stderr.partition("now corpus")
    assert "scope 'corpus'" not in quiet
    assert "scope 'corpus' in a worker" in warned


@pytest.mark.parametrize("save_seen", [False, True])
def test_round_trips_keep_seen_words_only_on_request(tmp_path, save_seen):
    nlp, memory = memory_pipeline(save_seen=save_seen, pooling="max", half_life=50)
    list(nlp.pipe(TEXTS))
    nlp.to_disk(tmp_path)
    copies = [
        spacy.load(tmp_path),
        English.from_config(nlp.config).from_bytes(nlp.to_bytes()),
        pickle.loads(pickle.dumps(nlp)),
    ]
    assert (word_hashes(["Quorvane"]).tobytes() in memory.to_bytes()) == save_seen
    if not save_seen:
        memory.reset()
    expected = vectors(nlp.pipe(TEXTS))
    for copy in copies:
        assert_array_equal(vectors(copy.pipe(TEXTS)), expected)


def test_seen_words_can_be_saved_and_loaded_apart(tmp_path):
    nlp, memory = memory_pipeline()
    nlp(TEXTS[0])
    memory.save_memory(tmp_path / "seen")
    expected = vectors(nlp.pipe(TEXTS))
    memory.load_memory(tmp_path / "seen")
    assert_array_equal(vectors(nlp.pipe(TEXTS)), expected)
    with pytest.raises(TaskoovError, match="another embedder"):
        memory_pipeline(sentences(5))[1].load_memory(tmp_path / "seen")


@pytest.mark.parametrize("part", ["model", "training", "seen"])
def test_a_truncated_file_is_named(tmp_path, part):
    memory_pipeline()[0].to_disk(tmp_path)
    file = tmp_path / "pooled_memory" / part
    file.write_bytes(file.read_bytes()[:-20])
    with pytest.raises(TaskoovError, match=f"{part}: .*truncated"):
        spacy.load(tmp_path)


def test_a_newer_format_and_a_changed_pooling_are_refused(tmp_path, monkeypatch):
    nlp, _ = memory_pipeline()
    nlp.to_disk(tmp_path)
    with pytest.raises(TaskoovError, match="pooling is 'min', but .* 'mean'"):
        spacy.load(tmp_path, config={"components.pooled_memory.pooling": "min"})
    with monkeypatch.context() as patch:
        patch.setattr(memory_format, "_VERSION", 99)
        nlp.to_disk(tmp_path)
    with pytest.raises(TaskoovError, match="version 99, from a newer"):
        spacy.load(tmp_path)


@pytest.mark.parametrize(
    "config",
    [
        {"pooling": "sum"},
        {"scope": "global"},
        {"max_words": 0},
        {"max_words": "3"},
        {"half_life": -1},
        {"model": {**SMALL_LM, "hidden_width": 0}},
        {"model": {**SMALL_LM, "cache_mb": -1}},
    ],
)
def test_bad_settings_are_refused_at_construction(config):
    with pytest.raises(TaskoovError, match="is .*; expected"):
        spacy.blank("en").add_pipe("pooled_memory", config=config)


def test_a_bad_scope_cannot_be_assigned():
    with pytest.raises(TaskoovError, match="scope is 'doc'"):
        memory_pipeline()[1].scope = "doc"


def test_an_untrained_memory_says_how_to_train_it_even_after_saving(tmp_path):
    nlp = spacy.blank("en")
    nlp.add_pipe("pooled_memory")
    nlp.to_disk(tmp_path)
    for pipeline in (nlp, spacy.load(tmp_path)):
        with pytest.raises(TaskoovError, match="taskoov train"):
            pipeline("Kalo left")
    nlp.initialize()
    assert nlp("Kalo left")._.pooled_vectors.shape == (2, 512)
