"""`taskoov pretrain`: train a character language model on raw text."""

import time
from pathlib import Path
from typing import Annotated

import typer

from spacy_taskoov.cli.options import GPU_ID, SEED, Lang, takes
from spacy_taskoov.corpora import Findings, ReadOptions
from spacy_taskoov.corpora.files.source import Source
from spacy_taskoov.corpora.given import blank_pipeline
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.files import locked

_SETTING = "--components.pooled_memory.model.path"


@takes(SEED, GPU_ID)
def pretrain(
    text: Annotated[
        list[Path], typer.Argument(help="Text files (or .gz), a sentence or paragraph a line.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder for the model.")],
    lang: Lang = "xx",
    encoding: Annotated[
        str | None, typer.Option(help="The files' encoding, if not to be detected.")
    ] = None,
    hidden_width: Annotated[int, typer.Option(help="LSTM units in each direction.")] = 256,
    epochs: Annotated[int, typer.Option(help="Passes over the text.")] = 1,
    resume: Annotated[bool, typer.Option("--resume", help="Go on from the checkpoint.")] = False,
    **keywords: int,
) -> None:
    """Train a character language model on raw text, for the memory preset."""
    from spacy_taskoov.models.devices import using_gpu
    from spacy_taskoov.models.embedders.char_lm import line_tokenizer
    from spacy_taskoov.nn.char_lm import pretraining
    from spacy_taskoov.nn.char_lm.text import RawText

    plan = pretraining.Plan(hidden_width, epochs, keywords["seed"], lang)
    with using_gpu(keywords["gpu_id"]) as device, locked(output):
        if not resume and (output / pretraining.FILE_NAME).exists():
            raise TaskoovError(
                f"{output} already holds a model. Add --resume to go on with it, or choose "
                "another --output folder."
            )
        tokenize, sources = line_tokenizer(blank_pipeline(lang)), _sources(text, encoding)
        raw = RawText(
            ", ".join(map(str, text)), lambda: (line for s in sources for _, line in s.lines())
        )
        typer.echo(
            f"{raw.characters:,} characters to train on, {len(raw.held_out):,} lines held out"
        )
        started, step = time.monotonic(), None
        for step in pretraining.pretrain(raw, tokenize, output, plan, resume=resume, device=device):
            typer.echo(
                f"epoch {step.epoch}  {step.done:6.1%}  held-out perplexity {step.perplexity:6.2f}"
                f"  {time.monotonic() - started:.0f} s"
            )
    if step is None:
        typer.echo(f"Nothing is left to do at --epochs {epochs}. Raise it to train further.")
    typer.echo(f"To use it: taskoov train --preset memory {_SETTING} {output} ...")


def _sources(paths: list[Path], encoding: str | None) -> list[Source]:
    for path in paths:
        if not path.is_file():
            raise TaskoovError(
                f"{path} is not a file. Give text files; they are read several times, so no pipes."
            )
    return [Source(path, ReadOptions(None, encoding=encoding), Findings()) for path in paths]
