"""`taskoov distill`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from spacy_taskoov.cli.options import TASK_NAMES, flag, split_overrides, takes
from spacy_taskoov.cli.training_options import RUN_FLAGS, Output, reporting


@takes(
    flag("--dev", Path, "FILE", "Gold dev data; else all of --train is learned."),
    flag("--task", str, TASK_NAMES, "Needed only if MODEL does several."),
    flag("--lang", str, "CODE", "The language, if it is not MODEL's."),
    flag("--threshold", float, "P", "The least score of a label to learn.", 0.0, min=0, max=1),
    *RUN_FLAGS,
)
def distill(
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="MODEL TEXT...",
            help="Any spaCy pipeline that sets entities or tags, then files or folders of text.",
        ),
    ],
    train: Annotated[Path, typer.Option(metavar="FILE", help="The gold training data.")],
    output: Output,
    **keywords: Any,
) -> None:
    """Have a slow pipeline label raw text, and train a fast one on that and the gold data.

    Settings are given as for train, with --section.key VALUE.
    """
    from spacy_taskoov.training import distillation

    names, overrides = split_overrides(files)
    if len(names) < 2:
        raise typer.BadParameter("expected MODEL and at least one TEXT.")
    model, *texts = names
    with reporting(output):
        distillation.distill(model, texts, train, output=output, overrides=overrides, **keywords)
