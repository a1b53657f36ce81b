"""`taskoov tag`."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from tqdm import tqdm

from spacy_taskoov.batch.job import OUTPUT_FORMATS, TaggingJob
from spacy_taskoov.batch.run import tag_files, tag_most_uncertain
from spacy_taskoov.cli.options import GpuId, Threshold, reads_text, split_overrides
from spacy_taskoov.corpora import ReadOptions


@reads_text
def tag(
    arguments: Annotated[
        list[str],
        typer.Argument(
            metavar="MODEL INPUT...",
            help="Any spaCy pipeline, then files, folders, or - for standard input.",
        ),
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
    threshold: Threshold = None,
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
    """Label text with a pipeline. Run the same command again to go on with an unfinished job.

    Any setting of MODEL's config can be given as --section.key VALUE, as in
    --components.ner.recall_bias 2.
    """
    names, overrides = split_overrides(arguments, trains=False)
    if len(names) < 2:
        raise typer.BadParameter("expected MODEL and at least one INPUT.")
    inputs = list(map(Path, names[1:]))
    folder = None if str(output) == "-" else output
    job = TaggingJob(names[0], to, gpu_id, threshold, json.dumps(overrides, sort_keys=True))
    if overwrite and not folder:
        _tell("Warning: --overwrite has no effect without --output.")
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
