"""`taskoov adapt`."""

from pathlib import Path
from typing import Annotated

import typer

import spacy_taskoov
from spacy_taskoov.cli.options import NameColumn, NameFiles, reads_text
from spacy_taskoov.cli.training_options import Overwrite, print_saved
from spacy_taskoov.corpora import ReadOptions


@reads_text
def adapt(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A trained pipeline of ours.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="The new pipeline's folder.")
    ],
    reading: ReadOptions,
    text: Annotated[
        list[Path] | None,
        typer.Argument(metavar="TEXT...", help="Files, folders, or - for standard input."),
    ] = None,
    names: NameFiles = None,
    name_column: NameColumn = None,
    overwrite: Overwrite = False,
) -> None:
    """Read new text into a pipeline's memory, or add names to its lists, and save a new one."""
    flags = {name: getattr(reading, name) for name in ("format", "word_column", "encoding")}
    spacy_taskoov.adapt(
        model,
        text or None,
        names=names,
        name_column=name_column,
        output=output,
        overwrite=overwrite,
        **flags,
    )
    print_saved(output)
