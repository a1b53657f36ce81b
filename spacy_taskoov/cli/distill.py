"""`taskoov distill`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from spacy_taskoov.cli import training_options as flags
from spacy_taskoov.cli.options import TASK_NAMES, split_overrides


@flags.takes_run_options
def distill(
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="MODEL TEXT...",
            help="Any spaCy pipeline that sets entities or tags, then files or folders of text.",
        ),
    ],
    train: Annotated[Path, typer.Option(metavar="FILE", help="The gold training data.")],
    output: flags.Output,
    dev: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Gold dev data; else all of --train is learned."),
    ] = None,
    task: Annotated[
        str | None, typer.Option(metavar=TASK_NAMES, help="Needed only if MODEL does several.")
    ] = None,
    lang: Annotated[
        str | None, typer.Option(metavar="CODE", help="The language, if it is not MODEL's.")
    ] = None,
    threshold: Annotated[
        float, typer.Option(min=0, max=1, metavar="P", help="The least score of a label to learn.")
    ] = 0.0,
    **keywords: Any,
) -> None:
    """Have a slow pipeline label raw text, and train a fast one on that and the gold data.

    Settings are given as for train, with --section.key VALUE.
    """
    from spacy_taskoov.training import distillation

    names, overrides = split_overrides(files)
    if len(names) < 2:
        raise typer.BadParameter("expected MODEL and at least one TEXT.")
    keywords.update(task=task, lang=lang, threshold=threshold, overrides=overrides)
    with flags.reporting(output):
        distillation.distill(names[0], names[1:], train, dev, output=output, **keywords)
