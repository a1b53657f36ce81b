"""`taskoov evaluate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import spacy_taskoov
from spacy_taskoov.cli.options import TASK_NAMES, GpuId, takes_keywords


@takes_keywords(gpu_id=(GpuId, -1))
def evaluate(
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help="A pipeline's folder, or an installed one.")
    ],
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A labelled file or folder.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE.json", help="Save the scores.")
    ] = None,
    report: Annotated[
        Path | None,
        typer.Option(metavar="FILE.html", help="Write a page that shows where the pipeline fails."),
    ] = None,
    task: Annotated[
        str | None, typer.Option(metavar=TASK_NAMES, help="Score only this task's component.")
    ] = None,
    raw: Annotated[
        bool,
        typer.Option("--raw", help="Give the pipeline whole documents as text, not gold tokens."),
    ] = False,
    **keywords: Any,
) -> None:
    """Score a pipeline overall, by label, and on in-vocabulary, OOV and unseen words."""
    keywords.update(task=task, raw=raw, output=output, report=report)
    result = spacy_taskoov.evaluate(model, file, **keywords)
    for reason in result.skipped:
        typer.echo(f"Not scored. {reason}", err=True)
    typer.echo(result)
    for path in filter(None, (output, report)):
        typer.echo(f"Wrote {path}.")
