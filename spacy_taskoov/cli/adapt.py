"""`taskoov adapt`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import spacy_taskoov
from spacy_taskoov.cli.options import NAMES, READING_TEXT, OurModel, takes
from spacy_taskoov.cli.training_options import OVERWRITE_MODEL, print_saved


@takes(*NAMES, OVERWRITE_MODEL, *READING_TEXT)
def adapt(
    model: OurModel,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="The new pipeline's folder.")
    ],
    text: Annotated[
        list[Path] | None,
        typer.Argument(metavar="TEXT...", help="Files, folders, or - for standard input."),
    ] = None,
    **keywords: Any,
) -> None:
    """Read new text into a pipeline's memory, or add names to its lists, and save a new one."""
    spacy_taskoov.adapt(model, text or None, output=output, **keywords)
    print_saved(output)
