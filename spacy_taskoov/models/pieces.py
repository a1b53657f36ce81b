"""Make a PieceTable from a pretrained transformer's files, without running it."""

from importlib.util import find_spec

import torch
from safetensors import SafetensorError, safe_open
from tokenizers import Tokenizer
from torch import Tensor

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.models.pretrained import (
    check_ids,
    find_file,
    first_line,
    library_tokenizer,
    weight_files,
)
from spacy_taskoov.runtime.pieces import PieceTable

_MAX_WIDTH = 256
_MAX_BYTES = 24_000_000  # A model with more subwords gets a narrower table.
# How the input table's name ends, likeliest first.
_TABLE_NAMES = (
    "word_embeddings.weight",
    "tok_embeddings.weight",
    "wte.weight",
    "shared.weight",
    "word_embedding.weight",
    ".embed_tokens.weight",
    ".embed_in.weight",
    ".embeddings.weight",
)


def load_pieces(model: str) -> PieceTable:
    """`model` is a hub name, or a folder with a tokenizer and safetensors weights."""
    tokenizer, table = _read_tokenizer(model), _read_table(model).float()
    check_ids(model, tokenizer, len(table))
    width = min(_MAX_WIDTH, _MAX_BYTES // (2 * len(table)), table.shape[1])
    table -= table.mean(dim=0)
    axes = torch.linalg.eigh(table.T @ table).eigenvectors[:, -width:]
    reduced = table @ axes
    scaled = (reduced / reduced.std()).half()
    return PieceTable({"tokenizer": tokenizer.to_str()}, {"table": scaled})


def _read_tokenizer(model: str) -> Tokenizer:
    file = find_file(model, "tokenizer.json")
    if not file and not find_spec("transformers"):
        raise TaskoovError(
            f"{model} has no tokenizer.json. Check the name and the network. To read another kind "
            'of tokenizer: pip install "spacy-taskoov[transformers]"'
        )
    try:
        if file:
            return Tokenizer.from_file(str(file))
        return library_tokenizer(model).backend_tokenizer
    except Exception as error:  # The tokenizers library raises plain Exceptions.
        fault = (
            f"{file} is damaged" if file else f"{model} has no tokenizer.json or other tokenizer"
        )
        raise TaskoovError(f"{fault}. {first_line(error)}") from error


def _read_table(model: str) -> Tensor:
    shards = {}
    for path in weight_files(model):
        try:
            shard = safe_open(path, framework="pt")
        except SafetensorError as error:
            raise TaskoovError(f"{path} is truncated or damaged: {error}") from error
        shards.update(dict.fromkeys(shard.keys(), shard))
    for ending in _TABLE_NAMES:
        for name in sorted(shards):
            if f".{name}".endswith(ending):
                return shards[name].get_tensor(name)
    raise TaskoovError(
        f"{model} has no input table; expected a tensor whose name ends in one of "
        f"{', '.join(_TABLE_NAMES)}."
    )
