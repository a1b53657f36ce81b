"""`taskoov tag`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from spacy_taskoov.batch.chunks import Inputs
from spacy_taskoov.batch.job import OUTPUT_FORMATS, TaggingJob
from spacy_taskoov.batch.run import Run, tell_above_progress
from spacy_taskoov.batch.tagging import is_file, tag_all, tag_most_uncertain, usual_format
from spacy_taskoov.cli.options import GpuId, Threshold, reads_text, split_overrides
from spacy_taskoov.corpora import ReadOptions

ModelAndInputs = Annotated[
    list[str],
    typer.Argument(
        metavar="MODEL INPUT...",
        help="Any spaCy pipeline, then files, folders, or - for standard input.",
    ),
]
Adapt = Annotated[
    bool, typer.Option("--adapt", help="Read all of the input into the memory first.")
]
Workers = Annotated[
    int, typer.Option(min=1, max=1024, metavar="N", help="Local processes, one core each.")
]


@reads_text
def tag(
    arguments: ModelAndInputs,
    reading: ReadOptions,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE|DIR",
            help="A file such as out.jsonl, or a folder for shards; else standard output.",
        ),
    ] = None,
    to: Annotated[
        str | None,
        typer.Option(
            metavar="|".join(OUTPUT_FORMATS), help="The results' format, if not jsonl or FILE's."
        ),
    ] = None,
    most_uncertain: Annotated[
        int | None,
        typer.Option(metavar="N", help="Keep only the N records that are most worth labelling."),
    ] = None,
    adapt: Adapt = False,
    threshold: Threshold = None,
    workers: Workers = 1,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    overwrite: Annotated[
        bool,
        typer.Option(
            "--overwrite", help="Replace FILE, or shards of another model or older input."
        ),
    ] = False,
    gpu_id: GpuId = -1,
) -> None:
    """Label text with a pipeline. A job into a folder goes on if it is run again.

    Any setting of MODEL's config can be given as --section.key VALUE, as in
    --components.ner.recall_bias 2.
    """
    model, inputs, overrides = split_arguments(arguments)
    output = None if str(output) == "-" else output
    settings = json.dumps(overrides, sort_keys=True)
    job = TaggingJob(model, to or usual_format(output), gpu_id, threshold, settings)
    run = Run(Inputs(inputs, reading), tell_above_progress, workers, scheduler, adapt)
    if overwrite and not output:
        run.tell("Warning: --overwrite has no effect without --output.")
    try:
        if most_uncertain is None:
            tag_all(job, run, output, overwrite=overwrite)
        else:
            tag_most_uncertain(job, run, output, most_uncertain, overwrite=overwrite)
    except KeyboardInterrupt:
        if most_uncertain or (output and is_file(output)):
            state = "Nothing was written."
        elif output:
            state = f"Finished shards are kept in {output}. Run the same command again to go on."
        else:
            state = "Only a job with --output DIR can go on."
        typer.echo(f"\nStopped. {state}", err=True)
        raise typer.Exit(130) from None


def split_arguments(arguments: list[str]) -> tuple[str, list[Path], dict[str, Any]]:
    """The model, the inputs, and the settings of the model's config."""
    names, overrides = split_overrides(arguments, trains=False)
    if len(names) < 2:
        raise typer.BadParameter("expected MODEL and at least one INPUT.")
    return names[0], list(map(Path, names[1:])), overrides
