"""`taskoov extract`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import spacy_taskoov
from spacy_taskoov.cli.options import on_interrupt, switch, takes
from spacy_taskoov.cli.tag import TAGGING_FLAGS, ModelAndInputs, split_arguments


@takes(switch("--overwrite", "Replace FILE if it exists."), *TAGGING_FLAGS)
def extract(
    arguments: ModelAndInputs,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="A .csv, .xlsx or .html file.")
    ],
    **keywords: Any,
) -> None:
    """Make a table of the names in documents, or a page that also shows them in the text.

    Any setting of MODEL's config can be given as --section.key VALUE.
    """
    model, inputs, overrides = split_arguments(arguments)
    with on_interrupt(lambda: "Nothing was written."):
        spacy_taskoov.extract(model, inputs, output, overrides=overrides, **keywords)
