"""`taskoov tag`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from tqdm import tqdm

from spacy_taskoov.batch.job import OUTPUT_FORMATS, TaggingJob
from spacy_taskoov.batch.run import tag_files, tag_most_uncertain
from spacy_taskoov.cli.options import GpuId, reads_text
from spacy_taskoov.corpora import ReadOptions


@reads_text
def tag(
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help="Any spaCy pipeline that sets entities or tags.")
    ],
    inputs: Annotated[
        list[Path],
        typer.Argument(metavar="INPUT...", help="Files, folders, or - for standard input."),
    ],
    reading: ReadOptions,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="DIR", help="For shards; else standard output."),
    ] = None,
    to: Annotated[
        str, typer.Option(metavar="|".join(OUTPUT_FORMATS), help="The results' format.")
    ] = "jsonl",
    most_uncertain: Annotated[
        int | None,
        typer.Option(metavar="N", help="Keep only the N records that are most worth labelling."),
    ] = None,
    adapt: Annotated[
        bool, typer.Option("--adapt", help="Read all of the input into the memory first.")
    ] = False,
    workers: Annotated[
        int, typer.Option(min=1, max=1024, metavar="N", help="Local processes, one core each.")
    ] = 1,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace shards of another model or older input.")
    ] = False,
    gpu_id: GpuId = -1,
) -> None:
    """Label text with a pipeline. Run the same command again to go on with an unfinished job."""
    folder = None if str(output) == "-" else output
    job = TaggingJob(model, to, gpu_id)
    shared: dict[str, Any] = {"workers": workers, "scheduler": scheduler, "overwrite": overwrite}
    shared["adapt"] = adapt
    try:
        if most_uncertain is None:
            tag_files(job, inputs, reading, folder, tell=_tell, **shared)
        else:
            tag_most_uncertain(job, inputs, reading, folder, most_uncertain, tell=_tell, **shared)
    except KeyboardInterrupt:
        kept = f"Finished shards are kept in {folder}. Run the same command again to go on."
        kept = kept if folder else "Only a job with --output can go on."
        typer.echo(f"\nStopped. {'Nothing was written.' if most_uncertain else kept}", err=True)
        raise typer.Exit(130) from None


def _tell(line: str) -> None:
    with tqdm.external_write_mode(sys.stderr):  # Above the progress bar, if there is one.
        typer.echo(line, err=True)
