"""`taskoov crossval`."""

from typing import Annotated, Any

import typer

import spacy_taskoov
from spacy_taskoov.cli import training_options as flags
from spacy_taskoov.cli.options import Lang, Task, split_overrides
from spacy_taskoov.files import BEST


@flags.takes_run_options
def crossval(
    files: Annotated[list[str], typer.Argument(metavar="FILE", help="A labelled file or folder.")],
    task: Task,
    output: flags.Output,
    folds: Annotated[int, typer.Option(metavar="N", help="How many parts to cut FILE into.")] = 5,
    workers: Annotated[
        int | None, typer.Option(metavar="N", help="Folds at a time; by default one for each core.")
    ] = None,
    lang: Lang = "xx",
    **keywords: Any,
) -> None:
    """Score a model on all of FILE by cross-validation, and find the labels that may be wrong.

    Run it again to go on where it stopped. With --refit it also leaves DIR/model-best, trained on
    all of FILE. Settings are given as for train, with --section.key VALUE.
    """
    paths, overrides = split_overrides(files)
    if len(paths) != 1:
        raise typer.BadParameter(
            f"expected one FILE, but got {len(paths)}. A folder can hold more."
        )
    keywords.update(folds=folds, workers=workers, lang=lang, output=output, overrides=overrides)
    try:
        result = spacy_taskoov.crossval(paths[0], task=task, **keywords)
    except KeyboardInterrupt:
        typer.echo("\nStopped. The same command goes on from the folds that are done.", err=True)
        raise typer.Exit(130) from None
    typer.echo(f"\n{result}")
    typer.echo(f"Wrote scores.json, suspects.jsonl and report.html in {output}.")
    typer.echo(f"Next, open {output / 'report.html'} and check the labels that it suspects.")
    if result.nlp:
        flags.print_saved(output / BEST)
