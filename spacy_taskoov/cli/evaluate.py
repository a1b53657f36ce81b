"""`taskoov evaluate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import spacy_taskoov
from spacy_taskoov.cli.options import (
    TASK_NAMES,
    GpuId,
    OverwriteFile,
    Threshold,
    split_overrides,
    takes_keywords,
)


@takes_keywords(gpu_id=(GpuId, -1), threshold=(Threshold, None), overwrite=(OverwriteFile, False))
def evaluate(
    arguments: Annotated[
        list[str],
        typer.Argument(
            metavar="MODEL FILE", help="Any spaCy pipeline, then a labelled file or folder."
        ),
    ],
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
    """Score a pipeline overall, by label, and on in-vocabulary, OOV and unseen words.

    Any setting of MODEL's config can be given as --section.key VALUE, as in
    --components.ner.recall_bias 2.
    """
    names, overrides = split_overrides(arguments, trains=False)
    if len(names) != 2:
        raise typer.BadParameter(f"expected MODEL and one FILE, but got {len(names)} names.")
    model, file = names[0], Path(names[1])
    keywords.update(task=task, raw=raw, adapt=adapt, output=output, report=report)
    keywords.update(against=against, train=train, update_card=update_card, overrides=overrides)
    result = spacy_taskoov.evaluate(model, file, quiet=True, **keywords)
    for reason in result.skipped:
        typer.echo(f"Not scored. {reason}", err=True)
    typer.echo(result)
    for warning in result.warnings:
        typer.echo(f"Warning: {warning}", err=True)
    if update_card:
        typer.echo(f"Put the scores in the meta.json of {model}.")
    for path in filter(None, (output, report)):
        typer.echo(f"Wrote {path}.")
