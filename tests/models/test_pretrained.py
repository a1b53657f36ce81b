"""Pretrained models as people save them, tiny and with random weights."""

import json

import numpy as np
import pytest
import samples
import spacy
import torch
from safetensors.torch import load_file, save_file
from spacy.tokens import Doc

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.models.embedders.transformer import build_frozen_transformer
from spacy_taskoov.models.pieces import load_pieces

transformers = pytest.importorskip("transformers")

WORDS = [
    "[PAD]",
    "[UNK]",
    "[CLS]",
    "[SEP]",
    "[MASK]",
    "a",
    "the",
    "bank",
    "left",
    "city",
    "in",
    "time",
    "##s",
]
SIZES = {"hidden_size": 8, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 8}
DOCS = [Doc(spacy.blank("en").vocab, ["the", "banks", "left"])]


def save(folder, kind="Bert", model="Model", *, shard_size="1GB", **settings):
    """A model whose tokenizer is a bare vocab.txt."""
    config = getattr(transformers, f"{kind}Config")(
        **{"vocab_size": len(WORDS), "pad_token_id": 0, **(settings or SIZES)}
    )
    torch.manual_seed(0)
    getattr(transformers, kind + model)(config).save_pretrained(folder, max_shard_size=shard_size)
    (folder / "vocab.txt").write_text("\n".join(WORDS))
    (folder / "tokenizer_config.json").write_text('{"tokenizer_class": "BertTokenizer"}')
    return folder


def vectors(folder):
    model = build_frozen_transformer(str(folder), width=None, precision="float32")
    return model.initialize(X=DOCS).predict(DOCS)[0]


def rename(folder, change):
    weights = load_file(folder / "model.safetensors")
    renamed = {change(name): tensor.clone() for name, tensor in weights.items()}
    save_file(renamed, folder / "model.safetensors")


@pytest.mark.parametrize("prefix", ["_orig_mod.", "module.", "model.", "module._orig_mod.bert."])
def test_a_wrappers_prefix_changes_nothing(tmp_path, prefix):
    expected = vectors(save(tmp_path))
    rename(tmp_path, lambda name: prefix + name)
    np.testing.assert_array_equal(vectors(tmp_path), expected)


def test_only_weights_that_are_used_must_be_there(tmp_path):
    expected = vectors(save(tmp_path))
    rename(tmp_path, lambda name: name.replace("layer.2", "x").replace("pooler", "y"))
    np.testing.assert_array_equal(vectors(tmp_path), expected)
    rename(tmp_path, lambda name: name.replace("layer.1.output.dense.bias", "z"))
    with pytest.raises(TaskoovError, match="lacks 1 of the .* encoder.layer.1.output.dense.bias"):
        vectors(tmp_path)


@pytest.mark.parametrize(
    ("kind", "model", "settings"),
    [
        ("Roberta", "ForMaskedLM", {**SIZES, "max_position_embeddings": 20}),
        ("DistilBert", "Model", {"dim": 8, "n_layers": 3, "n_heads": 2, "hidden_dim": 8}),
        ("XLNet", "Model", {"d_model": 8, "n_layer": 3, "n_head": 2, "d_inner": 8}),
        ("Longformer", "Model", {**SIZES, "attention_window": [4, 4, 4]}),
    ],
)
def test_other_architectures_give_a_vector_a_word(tmp_path, kind, model, settings):
    found = vectors(save(tmp_path, kind, model, **settings))
    assert found.shape == (3, 8) and len(np.unique(found, axis=0)) == 3


@pytest.mark.parametrize(
    ("kind", "model", "settings", "message"),
    [
        ("FNet", "Model", SIZES, "fnet model.*(differ from those|attention_mask)"),
        ("Funnel", "Model", {"d_model": 8, "block_sizes": [1, 1], "d_inner": 8}, "Cannot load"),
        ("T5", "EncoderModel", {"d_model": 8, "num_layers": 3, "d_ff": 8}, "lacks|a t5 model"),
        ("DPR", "QuestionEncoder", SIZES, "a dpr model"),
        ("Xmod", "Model", SIZES, "a xmod model"),
        ("Bert", "Model", {**SIZES, "vocab_size": 9}, "ids up to 12, but its input table has 9"),
    ],
)
def test_what_cannot_be_used_is_refused(tmp_path, kind, model, settings, message):
    with pytest.raises(TaskoovError, match=message):
        vectors(save(tmp_path, kind, model, **settings))


@pytest.mark.parametrize("load", [vectors, load_pieces])
def test_a_hub_model_with_pickled_weights_is_refused_unasked(tmp_path, monkeypatch, load):
    from huggingface_hub import errors

    def download(model, name):
        asked.append(name)
        if not (tmp_path / name).exists():
            raise errors.EntryNotFoundError(name)
        return tmp_path / name

    asked, config = [], transformers.AutoConfig.from_pretrained(save(tmp_path))
    transformers.AutoTokenizer.from_pretrained(tmp_path).save_pretrained(tmp_path)
    (tmp_path / "model.safetensors").rename(tmp_path / "pytorch_model.bin")
    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    monkeypatch.setattr(transformers.AutoConfig, "from_pretrained", lambda *_, **__: config)
    monkeypatch.setattr(transformers.PreTrainedModel, "from_pretrained", pytest.fail)
    with pytest.raises(TaskoovError, match="Pickled weights"):
        load("some/model")
    assert asked[-2:] == ["model.safetensors", "model.safetensors.index.json"]


def test_shards_and_a_bare_vocabulary_serve_both_presets(tmp_path):
    whole, cut = save(tmp_path / "whole"), save(tmp_path / "cut", shard_size="2KB")
    np.testing.assert_array_equal(vectors(cut), vectors(whole))
    features = [load_pieces(str(f)).features(["banks", "Bank", "bank"]) for f in (cut, whole)]
    np.testing.assert_array_equal(*features)
    assert len(np.unique(features[0], axis=0)) == 2
    index = json.loads((cut / "model.safetensors.index.json").read_text())
    (cut / max(index["weight_map"].values())).unlink()
    with pytest.raises(TaskoovError, match="lacks model-0"):
        load_pieces(str(cut))


@pytest.mark.parametrize("name", ["model.embed_tokens.weight", "embeddings.weight"])
def test_pieces_finds_the_input_table_by_other_names(tmp_path, name):
    folder = samples.write_encoder(tmp_path / "model")
    expected, file = load_pieces(str(folder)).table, folder / "model.safetensors"
    table = load_file(file)["word_embeddings.weight"].clone()
    save_file({"a.position_embeddings.weight": table * 0, name: table}, file)
    np.testing.assert_array_equal(load_pieces(str(folder)).table, expected)
    save_file({name: table[:9].clone()}, file)
    with pytest.raises(TaskoovError, match="input table has 9 rows"):
        load_pieces(str(folder))
