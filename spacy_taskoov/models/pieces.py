"""Make a PieceTable from a pretrained transformer's files, without running or importing it."""

from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.nn.features.pieces import PieceTable

_MAX_WIDTH = 256
_MAX_BYTES = 24_000_000  # A model with more subwords gets a narrower table.
_TABLE_NAMES = ("word_embeddings.weight", "tok_embeddings.weight", "wte.weight", "shared.weight")


def load_pieces(model: str) -> PieceTable:
    """`model` is a hub name, or a folder with tokenizer.json and model.safetensors."""
    tokenizer = _find(model, "tokenizer.json").read_text(encoding="utf-8")
    table = _read_table(_find(model, "model.safetensors")).float()
    width = min(_MAX_WIDTH, _MAX_BYTES // (2 * len(table)), table.shape[1])
    table -= table.mean(dim=0)
    axes = torch.linalg.eigh(table.T @ table).eigenvectors[:, -width:]
    reduced = table @ axes
    return PieceTable({"tokenizer": tokenizer}, {"table": (reduced / reduced.std()).half()})


def _find(model: str, name: str) -> Path:
    if Path(model).is_dir():
        if not (path := Path(model) / name).is_file():
            raise TaskoovError(f"{model} has no {name}, which `pieces` needs.")
        return path
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(model, name))
    except Exception as error:  # The hub's client raises its HTTP library's errors too.
        raise TaskoovError(
            f"Could not get {name} of {model!r} ({type(error).__name__}). Check the name and the "
            "network, or give a folder that holds tokenizer.json and model.safetensors."
        ) from error


def _read_table(path: Path) -> Tensor:
    try:
        with safe_open(path, framework="pt") as weights:
            names = weights.keys()
            for name in names:
                if name.endswith(_TABLE_NAMES):
                    return weights.get_tensor(name)
    except SafetensorError as error:
        raise TaskoovError(f"{path} is truncated or damaged: {error}") from error
    raise TaskoovError(f"{path} has no input table; expected one of {', '.join(_TABLE_NAMES)}.")
