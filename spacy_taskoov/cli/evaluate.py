"""`taskoov evaluate`."""

import warnings
from pathlib import Path
from typing import Annotated, Any

import typer

import spacy_taskoov
from spacy_taskoov.cli.options import TASK_NAMES, GpuId, takes_keywords


@takes_keywords(gpu_id=(GpuId, -1))
def evaluate(
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help="Any spaCy pipeline: a folder or a name.")
    ],
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A labelled file or folder.")],
    against: Annotated[
        str | None, typer.Option(metavar="OTHER", help="Another pipeline, to compare MODEL with.")
    ] = None,
    train: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The training data, which says which words are rare."),
    ] = None,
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
    adapt: Annotated[
        bool, typer.Option("--adapt", help="Have MODEL read the file's words first, unlabelled.")
    ] = False,
    update_card: Annotated[
        bool, typer.Option("--update-card", help="Put the scores in MODEL's meta.json.")
    ] = False,
    **keywords: Any,
) -> None:
    """Score a pipeline overall, by label, and on in-vocabulary, OOV and unseen words."""
    keywords.update(task=task, raw=raw, adapt=adapt, output=output, report=report)
    keywords.update(against=against, train=train, update_card=update_card)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*test sentences")  # Printed plainly below.
        result = spacy_taskoov.evaluate(model, file, **keywords)
    for reason in result.skipped:
        typer.echo(f"Not scored. {reason}", err=True)
    typer.echo(result)
    for warning in result.warnings:
        typer.echo(f"Warning: {warning}", err=True)
    if update_card:
        typer.echo(f"Put the scores in the meta.json of {model}.")
    for path in filter(None, (output, report)):
        typer.echo(f"Wrote {path}.")
