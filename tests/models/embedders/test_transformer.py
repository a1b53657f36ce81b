import importlib.util
import pickle
from importlib.metadata import version

import numpy as np
import pytest
import spacy
import torch
from memory_samples import ENCODER, memory_pipeline, require_encoder, sentences
from spacy.cli.package import get_meta
from spacy.tokens import Doc

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.models.embedders.transformer import build_frozen_transformer, choose_dtype

MODEL = {"@architectures": "spacy_taskoov.FrozenTransformer.v1", "name": ENCODER}
VOCAB = spacy.blank("en").vocab


def embedder(**settings):
    require_encoder()
    model = build_frozen_transformer(**{"name": ENCODER, "layers": 1, "width": None, **settings})
    return model.initialize(X=[Doc(VOCAB, ["Kalo", "called"])])


@pytest.fixture(scope="module")
def plain():
    return embedder(precision="float32")


def test_a_word_is_the_mean_of_its_subwords_in_the_chosen_layer(plain):
    from transformers import AutoModel, AutoTokenizer

    words = ["Brandvold", "visited", "Quorvane", "."]
    inputs = AutoTokenizer.from_pretrained(ENCODER)(
        words, is_split_into_words=True, return_tensors="pt"
    )
    network = AutoModel.from_pretrained(ENCODER)
    states = network(**inputs, output_hidden_states=True).hidden_states[1][0].detach()
    owners = np.array(inputs.word_ids())
    expected = [states[owners == i].mean(0) for i in range(len(words))]
    actual, _ = plain.predict([Doc(VOCAB, words), Doc(VOCAB, words + ["padding"] * 3)])
    np.testing.assert_allclose(actual, expected, atol=1e-4)


def test_long_docs_and_odd_tokens_get_a_row_each(plain):
    odd = ["x" * 10_000, "\u200b", "[SEP]", "🙂", "\n", "San Telmo"]
    rows, empty, blank = plain.predict(
        [Doc(VOCAB, odd + ["Quorvane"] * 400), Doc(VOCAB, []), Doc(VOCAB, [" "])]
    )
    assert np.isfinite(rows).all() and np.flatnonzero(~rows.any(axis=1)).tolist() == [1, 4]
    assert (rows.shape, empty.shape, blank.shape) == ((406, 384), (0, 384), (1, 384))


def test_bfloat16_is_close_and_half_the_size(plain):
    small, docs = embedder(precision="bfloat16"), [Doc(VOCAB, ["Ilse", "left"])]
    assert small.predict(docs)[0].dtype == np.float32
    np.testing.assert_allclose(small.predict(docs), plain.predict(docs), atol=0.15)
    assert len(small.to_bytes()) < 0.55 * len(plain.to_bytes())


def test_a_text_is_padded_the_same_in_any_batch(plain, monkeypatch):
    network, lengths = plain.shims[0].encoder.network, []
    forward = network.forward

    def spy(input_ids, **others):
        lengths.extend([input_ids.shape[1]] * len(input_ids))
        return forward(input_ids=input_ids, **others)

    monkeypatch.setattr(network, "forward", spy)
    docs = [Doc(VOCAB, ["word"] * count) for count in range(1, 20)]
    plain.predict(docs)
    for doc in docs:
        plain.predict([doc])
    assert lengths[:19] == lengths[19:] and len(set(lengths)) == 5


@pytest.mark.parametrize(("native", "dtype"), [(False, torch.float32), (True, torch.bfloat16)])
def test_auto_precision_follows_the_hardware(monkeypatch, native, dtype):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"amx_bf16": native}, raising=False)
    assert choose_dtype("auto", torch.device("cpu")) == dtype


def test_a_saved_pipeline_holds_the_lower_layers_and_needs_no_hub_or_pickle(tmp_path, monkeypatch):
    require_encoder()
    nlp, memory = memory_pipeline(sentences(10), {**MODEL, "width": 16}, scope="document")
    assert memory.width == 32
    expected = nlp("Kalo met Quorvane")._.pooled_vectors
    copy = pickle.loads(pickle.dumps(nlp))
    nlp.to_disk(tmp_path)
    stored = (tmp_path / "pooled_memory" / "model").read_bytes()
    assert b"encoder.layer.3." in stored and b"encoder.layer.4." not in stored
    monkeypatch.setattr(torch, "load", None)
    loaded = spacy.load(tmp_path, config={"components.pooled_memory.model.name": "/gone"})
    for other in (loaded, copy):
        np.testing.assert_allclose(other("Kalo met Quorvane")._.pooled_vectors, expected, atol=1e-5)


def test_only_a_pipeline_with_a_transformer_asks_for_the_extra(tmp_path):
    require_encoder()
    nlp, _ = memory_pipeline(sentences(10), {**MODEL, "layers": 1, "width": 16})
    nlp.to_disk(tmp_path)
    floor = f">={version('spacy-taskoov')}"
    assert get_meta(tmp_path, nlp.meta)["requirements"] == [f"spacy-taskoov[transformers]{floor}"]
    assert memory_pipeline()[0].meta["requirements"] == [f"spacy-taskoov{floor}"]


def test_bad_settings_and_models_are_refused(tmp_path):
    with pytest.raises(TaskoovError, match="precision is 'half'"):
        embedder(precision="half")
    with pytest.raises(TaskoovError, match="layers is 7; expected at most 6"):
        embedder(layers=7)
    with pytest.raises(TaskoovError, match="Cannot load the encoder"):
        embedder(name=str(tmp_path))


def test_pickled_or_truncated_weights_are_refused(tmp_path):
    require_encoder()
    from transformers import AutoConfig, AutoTokenizer

    AutoConfig.from_pretrained(ENCODER).save_pretrained(tmp_path)
    AutoTokenizer.from_pretrained(ENCODER).save_pretrained(tmp_path)
    for name in ("pytorch_model.bin", "model.safetensors"):
        torch.save({}, tmp_path / name)
        with pytest.raises(TaskoovError, match="Cannot load the encoder .* safetensors weights"):
            embedder(name=str(tmp_path))


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(TaskoovError, match=r"spacy-taskoov\[transformers\]"):
        build_frozen_transformer(ENCODER)
