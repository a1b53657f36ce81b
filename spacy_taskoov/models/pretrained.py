"""Finding the files of a pretrained model, given its hub name or its folder."""

import json
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

from spacy_taskoov.errors import TaskoovError

_WEIGHTS = "model.safetensors"


def find_file(model: str, name: str) -> Path | None:
    if Path(model).is_dir():
        return path if (path := Path(model) / name).is_file() else None
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    try:
        return Path(hf_hub_download(model, name))
    except EntryNotFoundError:
        return None
    except Exception as error:  # The hub's client raises its HTTP library's errors too.
        raise TaskoovError(
            f"Could not get {name} of {model!r} ({type(error).__name__}). Check the name and the "
            "network, or give the model's folder."
        ) from error


def weight_files(model: str) -> list[Path]:
    """The safetensors file, or all its shards.

    transformers is never left to find them: for a hub model with only pickled weights, it has a
    remote service convert them, and loads the result from a pull request.
    """
    if whole := find_file(model, _WEIGHTS):
        return [whole]
    if not (index := find_file(model, f"{_WEIGHTS}.index.json")):
        raise TaskoovError(
            f"Cannot load the encoder {model!r}: found no safetensors weights ({_WEIGHTS}). Check "
            "the name and the network. Pickled weights (.bin) are refused, since they can run code."
        )
    try:
        names = sorted(set(json.loads(index.read_bytes())["weight_map"].values()))
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise TaskoovError(f"{index} is truncated or damaged: {error}") from error
    files = [find_file(model, name) for name in names]
    if None in files:
        raise TaskoovError(f"{model} lacks {names[files.index(None)]}, which {index.name} lists.")
    return list(filter(None, files))


def library_tokenizer(model: str) -> Any:
    """The model's tokenizer as transformers builds it, which also reads vocab.txt and the like."""
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(model, trust_remote_code=False)
    if not tokenizer.is_fast or len(tokenizer) <= len(tokenizer.all_special_ids):
        raise TaskoovError(
            f"{model!r} has no tokenizer that the `tokenizers` library can run. Choose a model "
            "that comes with a tokenizer.json."
        )
    return tokenizer


def check_ids(model: str, tokenizer: Tokenizer, rows: int) -> None:
    """Refuse a tokenizer that can give ids past the input table. Special tokens are not read."""
    special = {i for i, token in tokenizer.get_added_tokens_decoder().items() if token.special}
    highest = max(set(tokenizer.get_vocab().values()) - special, default=0)
    if highest >= rows:
        raise TaskoovError(
            f"The tokenizer of {model!r} has ids up to {highest:,}, but its input table has "
            f"{rows:,} rows. Use the tokenizer that the model was trained with."
        )


def first_line(error: Exception) -> str:
    """A library's error, short enough to quote in ours."""
    return f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0][:300].rstrip('.')}."
