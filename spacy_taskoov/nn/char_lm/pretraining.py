"""Pretraining a character language model on a stream, with a checkpoint after every block."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor

from spacy_taskoov.errors import TaskoovError, check_integer
from spacy_taskoov.files import replacing
from spacy_taskoov.nn.char_lm.model import CharLM, as_line, choose_alphabet
from spacy_taskoov.nn.char_lm.text import RawText
from spacy_taskoov.nn.char_lm.training import BLOCK_CHARACTERS, CharLMTrainer
from spacy_taskoov.nn.storage import pack, unpack

FILE_NAME = "char_lm.safetensors"
MAX_HIDDEN_WIDTH = 4096
_KIND, _VERSION = "character language model", 1

Tokenize = Callable[[list[str]], list[list[str]]]


@dataclass(frozen=True)
class Plan:
    hidden_width: int
    epochs: int
    seed: int
    lang: str

    def __post_init__(self) -> None:
        check_integer("--hidden-width", self.hidden_width, 1, MAX_HIDDEN_WIDTH)
        check_integer("--epochs", self.epochs, 1)


class Progress(NamedTuple):
    epoch: int
    done: float  # Of the whole run, from 0 to 1.
    perplexity: float


def load_pretrained(folder: Path) -> CharLM:
    return CharLM.from_state(*_read(folder))


def pretrain(
    text: RawText,
    tokenize: Tokenize,
    folder: Path,
    plan: Plan,
    *,
    resume: bool,
    device: torch.device,
) -> Iterator[Progress]:
    """Train, yielding after each checkpoint. A resumed run ends as an unbroken one would."""
    run = {
        "text": text.checksum,
        "--hidden-width": plan.hidden_width,
        "--seed": plan.seed,
        "--lang": plan.lang,
    }
    if resume:
        trainer, position = _resume(folder, run, device)
    else:
        model = CharLM.seeded(choose_alphabet(text.counts), plan.hidden_width, plan.seed)
        trainer, position = CharLMTrainer(model.to(device)), 0
    folder.mkdir(parents=True, exist_ok=True)
    held_out = "".join(map(as_line, tokenize(text.held_out)))
    total = plan.epochs * text.characters
    for epoch in range(position // text.characters, plan.epochs):
        end = epoch * text.characters
        for lines in text.blocks(BLOCK_CHARACTERS):
            start, end = end, end + sum(map(len, lines))
            if end > position:
                block = "".join(map(as_line, tokenize(lines)))
                trainer.train(block, (start / total, end / total), [plan.seed, start])
                perplexity = trainer.perplexity(held_out)
                _save(folder, trainer, {"run": run, "position": end, "perplexity": perplexity})
                yield Progress(epoch + 1, end / total, perplexity)


def _save(folder: Path, trainer: CharLMTrainer, progress: dict[str, Any]) -> None:
    meta, weights = trainer.model.state()
    with replacing(folder / FILE_NAME) as file:
        file.write(pack(_KIND, _VERSION, meta | progress, weights | trainer.state()))


def _resume(folder: Path, run: dict[str, Any], device: torch.device) -> tuple[CharLMTrainer, int]:
    meta, arrays = _read(folder)
    for name, value in run.items():
        if (before := meta["run"][name]) != value:
            change = "on other text" if name == "text" else f"with {name} {before}, not {value}"
            raise TaskoovError(
                f"The model in {folder} was trained {change}. Resume with the same files and "
                "options, or start again in another --output folder."
            )
    trainer = CharLMTrainer(CharLM.from_state(meta, arrays).to(device))
    trainer.restore(arrays)
    return trainer, meta["position"]


def _read(folder: Path) -> tuple[dict[str, Any], dict[str, Tensor]]:
    file = folder / FILE_NAME
    if not file.is_file():
        raise TaskoovError(
            f"{folder} holds no {FILE_NAME}; expected the --output folder of `taskoov pretrain`. "
            "Check the path, or run that command first (without --resume)."
        )
    try:
        return unpack(_KIND, _VERSION, file.read_bytes())
    except TaskoovError as error:
        raise TaskoovError(f"{file}: {error}") from error
