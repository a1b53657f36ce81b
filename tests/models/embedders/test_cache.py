import pickle

import numpy as np
import pytest
import spacy
from memory_samples import SMALL_LM, examples, memory_pipeline, sentences
from spacy.tokens import Doc

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.models.embedders import cache, char_lm
from spacy_taskoov.nn.char_lm.model import CharLM


@pytest.fixture
def encoded(monkeypatch):
    """Every passage that reaches the network."""
    monkeypatch.delenv(cache.FOLDER_VARIABLE, raising=False)
    passages, encode = [], CharLM.encode

    def spy(self, batch):
        passages.extend(batch)
        return encode(self, batch)

    monkeypatch.setattr(CharLM, "encode", spy)
    return passages


@pytest.mark.parametrize("width", [None, 4])
def test_training_and_dev_texts_are_embedded_once_and_users_texts_each_time(encoded, width):
    texts = sentences(30)
    nlp, _ = memory_pipeline(texts[:20], {**SMALL_LM, "width": width})
    for _ in range(3):
        nlp.update(examples(nlp, texts[:20]))
        nlp.evaluate(examples(nlp, texts[20:]))
    assert len(encoded) == 30
    for _ in range(2):
        nlp("A private note")
        list(nlp.pipe(["Another private note"]))
    assert len(encoded) == 34


def test_an_embedder_that_only_predicts_has_bounded_room_for_a_dev_set(encoded):
    vocab = spacy.blank("en").vocab
    docs = [Doc(vocab, words) for words in sentences(50)]
    model = char_lm.build_char_lm(hidden_width=4, epochs=1).initialize(X=docs[:20])
    assert model.attrs["frozen"] and model.get_dim("nO") == 8
    copy = pickle.loads(pickle.dumps(model))
    for embedder, batch, total in [
        (model, docs[:30], 30),
        (model, docs[30:], 70),
        (copy, docs[:1], 72),
    ]:
        np.testing.assert_array_equal(embedder.predict(batch), embedder.predict(batch))
        assert len(encoded) == total


def test_a_cache_folder_spares_a_second_run_all_the_work(encoded, monkeypatch, tmp_path):
    monkeypatch.setenv(cache.FOLDER_VARIABLE, str(tmp_path / "cache"))
    model = {**SMALL_LM, "width": 4}
    first, _ = memory_pipeline(model=model)
    monkeypatch.setattr(char_lm, "train_on_texts", None)
    second, _ = memory_pipeline(model=model)
    assert len(encoded) == 20 and first.to_bytes() == second.to_bytes()
    before = (tmp_path / "cache" / cache.FILE_NAME).read_bytes()
    second("A private note")
    assert (tmp_path / "cache" / cache.FILE_NAME).read_bytes() == before


def test_different_embedders_share_a_folder_without_mixing(encoded, monkeypatch, tmp_path):
    monkeypatch.setenv(cache.FOLDER_VARIABLE, str(tmp_path))
    one, other = (memory_pipeline(model={**SMALL_LM, "epochs": n})[1] for n in (1, 2))
    assert not np.allclose(one.recall("met")[1], other.recall("met")[1])


def test_a_full_cache_says_so_and_keeps_what_it_has(encoded):
    store = cache.Cache(max_mb=1)
    store.put({b"small": b"kept"})
    with pytest.warns(UserWarning, match="cache_mb = 1"):
        store.put({b"large": bytes(2**21)})
    assert store.full and store.get([b"small", b"large"]) == [b"kept", None]


def test_a_damaged_cache_file_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv(cache.FOLDER_VARIABLE, str(tmp_path))
    (tmp_path / cache.FILE_NAME).write_text("no database " * 100)
    with pytest.raises(TaskoovError, match=f"{cache.FILE_NAME}.*Delete it"):
        memory_pipeline()
