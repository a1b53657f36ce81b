"""`taskoov evaluate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import spacy_taskoov
from spacy_taskoov.cli import options
from spacy_taskoov.cli.options import flag, switch


@options.takes(
    flag("--against", str, "OTHER", "Another pipeline, to compare MODEL with."),
    flag("--train", Path, "FILE", "The training data, which says which words are rare."),
    flag("--output -o", Path, "FILE.json", "Save the scores."),
    flag("--report", Path, "FILE.html", "Write a page that shows where the pipeline fails."),
    flag("--task", str, options.TASK_NAMES, "Score only this task's component."),
    switch("--raw", "Give the pipeline whole documents as text, not gold tokens."),
    switch("--adapt", "Have MODEL read the file's words first, unlabelled."),
    switch("--update-card", "Put the scores in MODEL's meta.json."),
    switch("--overwrite", "Replace a file that this command did not write."),
    options.THRESHOLD,
    options.GPU_ID,
    *options.READING_LABELS,
)
def evaluate(
    arguments: Annotated[
        list[str],
        typer.Argument(
            metavar="MODEL FILE", help="Any spaCy pipeline, then a labelled file or folder."
        ),
    ],
    **keywords: Any,
) -> None:
    """Score a pipeline overall, by label, and on in-vocabulary, OOV and unseen words.

    Any setting of MODEL's config can be given as --section.key VALUE, as in
    --components.ner.recall_bias 2.
    """
    names, overrides = options.split_overrides(arguments, trains=False)
    if len(names) != 2:
        raise typer.BadParameter(f"expected MODEL and one FILE, but got {len(names)} names.")
    model, file = names[0], Path(names[1])
    result = spacy_taskoov.evaluate(model, file, overrides=overrides, quiet=True, **keywords)
    for reason in result.skipped:
        typer.echo(f"Not scored. {reason}", err=True)
    typer.echo(result)
    for warning in result.warnings:
        typer.echo(f"Warning: {warning}", err=True)
    if keywords["update_card"]:
        typer.echo(f"Put the scores in the meta.json of {model}.")
    for path in filter(None, (keywords["output"], keywords["report"])):
        typer.echo(f"Wrote {path}.")
