"""`taskoov train`."""

from typing import Annotated, Any

import typer

import spacy_taskoov
from spacy_taskoov.cli import training_options as flags
from spacy_taskoov.cli.options import Lang, Task


@flags.takes_run_options
def train(
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="TRAIN [DEV]",
            help="Labelled files or folders. With no DEV, a tenth of TRAIN is held out.",
        ),
    ],
    task: Task,
    output: flags.Output,
    lang: Lang = "xx",
    **keywords: Any,
) -> None:
    """Train a tagger or an entity recognizer, and keep the best one in DIR/model-best.

    Any setting of DIR/config.cfg can be given as --section.key VALUE, as in
    --components.ner.patience 3.
    """
    paths, overrides = flags.split_overrides(files)
    if not 1 <= len(paths) <= 2:
        raise typer.BadParameter(f"expected TRAIN and at most one DEV, but got {len(paths)} files.")
    with flags.reporting(output):
        spacy_taskoov.train(
            *paths, task=task, lang=lang, output=output, overrides=overrides, **keywords
        )
