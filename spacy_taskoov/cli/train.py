"""`taskoov train`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import spacy_taskoov
from spacy_taskoov.cli.options import Lang, Task, split_overrides, takes
from spacy_taskoov.cli.training_options import RUN_FLAGS, Output, reporting
from spacy_taskoov.files import BEST


@takes(*RUN_FLAGS)
def train(
    task: Task,
    output: Output,
    files: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[TRAIN [DEV]]",
            help="Labelled files or folders. With --dev, all of them are training data.",
        ),
    ] = None,
    dev: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Data that checks training. With none, all labels are learned."
        ),
    ] = None,
    lang: Lang = "xx",
    **keywords: Any,
) -> None:
    """Train a model for a task, and keep the best one in DIR/model-best.

    With no TRAIN, a first model learns entities from --text and --names alone.
    --task ner,pos trains both into one pipeline.
    Any setting of DIR/config.cfg can be given as --section.key VALUE, as in
    --components.ner.patience 3.
    """
    paths, overrides = split_overrides(files or [])
    if len(paths) > 2 and dev is None:
        raise typer.BadParameter(
            f"expected TRAIN and at most one DEV, but got {len(paths)} files. To train on several, "
            "name the dev data with --dev, or put them in one folder."
        )
    if dev is None and len(paths) == 2:
        dev = Path(paths.pop())
    keywords.update(task=task, lang=lang, output=output, overrides=overrides)
    next_commands = None if paths else _first_corrections(output, keywords["text"] or [])
    with reporting(output, next_commands):
        spacy_taskoov.train(paths or None, dev, **keywords)


def _first_corrections(output: Path, text: list[Path]) -> list[list[object]]:
    """The commands that give the first sentences to correct, and learn from them."""
    model, text_flags = output / BEST, [part for path in text for part in ("--text", path)]
    return [
        ["tag", model, *text, "--most-uncertain", 50, "--to", "prodigy", "--output", "first.jsonl"],
        ["train", "CORRECTED_FILE", "--task", "ner", "--from", model, *text_flags, "-o", "better"],
    ]
