"""`taskoov extract`."""

from pathlib import Path
from typing import Annotated

import typer

from spacy_taskoov.cli.options import GpuId, Threshold, reads_text
from spacy_taskoov.cli.tag import Adapt, ModelAndInputs, Workers, split_arguments
from spacy_taskoov.corpora import ReadOptions


@reads_text
def extract(
    arguments: ModelAndInputs,
    reading: ReadOptions,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="A .csv, .xlsx or .html file.")
    ],
    adapt: Adapt = False,
    threshold: Threshold = None,
    workers: Workers = 1,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace FILE if it exists.")
    ] = False,
    gpu_id: GpuId = -1,
) -> None:
    """Make a table of the names in documents, or a page that also shows them in the text.

    Any setting of MODEL's config can be given as --section.key VALUE.
    """
    from spacy_taskoov.batch import extraction

    model, inputs, overrides = split_arguments(arguments)
    try:
        extraction.extract(
            model,
            inputs,
            output,
            threshold=threshold,
            adapt=adapt,
            workers=workers,
            overwrite=overwrite,
            gpu_id=gpu_id,
            overrides=overrides,
            format=reading.format,
            word_column=reading.word_column,
            encoding=reading.encoding,
            unit=reading.unit,
        )
    except KeyboardInterrupt:
        typer.echo("\nStopped. Nothing was written.", err=True)
        raise typer.Exit(130) from None
