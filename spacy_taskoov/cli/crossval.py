"""`taskoov crossval`."""

from typing import Annotated, Any

import typer

import spacy_taskoov
from spacy_taskoov.cli.options import Lang, Task, flag, on_interrupt, split_overrides, takes
from spacy_taskoov.cli.training_options import RUN_FLAGS, Output, print_saved
from spacy_taskoov.files import BEST


@takes(
    flag("--folds", int, "N", "How many parts to cut FILE into.", 5),
    flag("--workers", int, "N", "Folds at a time; by default one for each core."),
    *RUN_FLAGS,
)
def crossval(
    files: Annotated[list[str], typer.Argument(metavar="FILE", help="A labelled file or folder.")],
    task: Task,
    output: Output,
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
    keywords.update(task=task, lang=lang, output=output, overrides=overrides)
    with on_interrupt(lambda: "The same command goes on from the folds that are done."):
        result = spacy_taskoov.crossval(paths[0], **keywords)
    typer.echo(f"\n{result}")
    typer.echo(f"Wrote scores.json, suspects.jsonl and report.html in {output}.")
    typer.echo(f"Next, open {output / 'report.html'} and check the labels that it suspects.")
    if result.nlp:
        print_saved(output / BEST)
