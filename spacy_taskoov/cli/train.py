"""`taskoov train`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import spacy_taskoov
from spacy_taskoov.cli import training_options as flags
from spacy_taskoov.cli.options import Lang, Task, split_overrides


@flags.takes_run_options
def train(
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="TRAIN [DEV]",
            help="Labelled files or folders. With --dev, all of them are training data.",
        ),
    ],
    task: Task,
    output: flags.Output,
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

    --task ner,pos trains both into one pipeline.
    Any setting of DIR/config.cfg can be given as --section.key VALUE, as in
    --components.ner.patience 3.
    """
    paths, overrides = split_overrides(files)
    if not paths or (len(paths) > 2 and dev is None):
        raise typer.BadParameter(
            f"expected TRAIN and at most one DEV, but got {len(paths)} files. To train on several, "
            "name the dev data with --dev, or put them in one folder."
        )
    if dev is None and len(paths) == 2:
        dev = Path(paths.pop())
    keywords.update(task=task, lang=lang, output=output, overrides=overrides)
    with flags.reporting(output):
        spacy_taskoov.train(paths, dev, **keywords)
