"""`taskoov tag`."""

from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from tqdm import tqdm

from spacy_taskoov.batch import pools
from spacy_taskoov.batch.chunks import Inputs
from spacy_taskoov.batch.run import Totals, start, tag_chunks
from spacy_taskoov.batch.shards import ERRORS, Shards, Stream
from spacy_taskoov.batch.worker import OUTPUT_FORMATS, Job
from spacy_taskoov.cli.options import GpuId, reads_text, use_gpu
from spacy_taskoov.corpora import ReadOptions
from spacy_taskoov.errors import TaskoovError, check_choice

_tell = partial(typer.echo, err=True)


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
    _check_output(folder, to, inputs)
    chunks = Inputs(inputs, reading)
    if scheduler and Path(model).exists():
        model = str(Path(model).resolve())  # The workers have working folders of their own.
    job = Job(model, to, partial(use_gpu, gpu_id))
    with _pool(workers, scheduler) as pool:
        fingerprint, notes = start(job, pool)
        for note in notes:
            _tell(note)
        sink = Shards(folder, fingerprint, to, overwrite=overwrite) if folder else Stream()
        hidden = None if folder else True  # None shows it on a terminal.
        with tqdm(unit=" tokens", unit_scale=True, leave=False, disable=hidden) as bar:
            totals = tag_chunks(job, pool, chunks, sink, fingerprint, bar.update)
    _report(totals, chunks, folder)


def _check_output(folder: Path | None, to: str, inputs: list[Path]) -> None:
    check_choice("--to", to, OUTPUT_FORMATS)
    if folder is None:
        if to == "spacy":
            raise TaskoovError("--to spacy writes one file a shard, so it needs --output DIR.")
    elif folder.exists() and not folder.is_dir():
        raise TaskoovError(f"{folder}: is a file; expected a folder for the shards.")
    elif any(folder.resolve().is_relative_to(path.resolve()) for path in inputs):
        raise TaskoovError(f"{folder}: would join the input. Write it somewhere else.")


def _pool(workers: int, scheduler: str | None) -> AbstractContextManager[pools.Pool]:
    if scheduler is None:
        return pools.this_process() if workers == 1 else pools.local_workers(workers)
    if workers > 1:
        raise TaskoovError(
            "Give --workers or --scheduler, not both: a cluster has its own workers."
        )
    return pools.cluster(scheduler, _tell)


def _report(totals: Totals, inputs: Inputs, folder: Path | None) -> None:
    for line in (*inputs.findings.description(), *inputs.findings.lines()):
        _tell(line)
    where = f" into {totals.written:,} shards in {folder}" if folder else ""
    _tell(f"Tagged {totals.records:,} records ({totals.tokens:,} tokens){where}.")
    if totals.skipped:
        _tell(f"Shards that were already finished: {totals.skipped:,}.")
    if totals.faults:
        listed = f"in {folder / ERRORS}" if folder else "above"
        _tell(f"Faults in the input: {totals.faults:,}, listed {listed}.")
    if inputs.unfinished:
        more = f" and {len(inputs.unfinished) - 1:,} more" * (len(inputs.unfinished) > 1)
        raise TaskoovError(f"{inputs.unfinished[0]}{more} could not be read to the end.")
    if totals.faults and not (totals.records or totals.skipped):
        raise TaskoovError("No record could be read. Check --format and --word-column.")
