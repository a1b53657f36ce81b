"""One job. The parent alone reads and writes, so workers need no access to either place."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from tqdm import tqdm

from spacy_taskoov.batch.chunks import Chunk, Inputs
from spacy_taskoov.batch.job import OUTPUT_FORMATS, Tagged, TaggingJob
from spacy_taskoov.batch.pools import Pool, open_pool
from spacy_taskoov.batch.shards import ERRORS, Shards, Stream
from spacy_taskoov.batch.worker import describe, tag_chunk
from spacy_taskoov.corpora import ReadOptions
from spacy_taskoov.errors import TaskoovError, check_choice
from spacy_taskoov.files import locked

_AHEAD = 3  # Chunks in flight for each worker, so that none waits for the parent.
_FILE_SUFFIXES = (".jsonl", ".json", ".conll", ".conllu", ".spacy", ".txt", ".tsv", ".csv")


@dataclass
class Totals:
    records: int = 0
    tokens: int = 0
    faults: int = 0
    written: int = 0  # Chunks, as is the next.
    skipped: int = 0


def tag_files(
    job: TaggingJob,
    paths: Sequence[Path],
    reading: ReadOptions,
    folder: Path | None,
    *,
    workers: int,
    scheduler: str | None,
    overwrite: bool,
    tell: Callable[[str], None],
) -> None:
    """Tag into shards in `folder`, or to standard output. `tell` gets each line for the user."""
    _check_output(folder, job.to, paths)
    inputs = Inputs(paths, reading)
    if folder and folder.suffix in _FILE_SUFFIXES and not folder.exists():
        one_file = f" For one file, use > {folder} in place of --output." * (job.to != "spacy")
        tell(f"{folder} will be a folder, with a file for each part of the input.{one_file}")
    if scheduler and Path(job.model).exists():  # The workers have working folders of their own.
        job = replace(job, model=str(Path(job.model).resolve()))
    with locked(folder) if folder else nullcontext(), open_pool(workers, scheduler, tell) as pool:
        loading = [pool.submit(describe, job) for _ in range(pool.start)]
        fingerprint, notes = pool.result(loading[0])
        for note in notes:
            tell(note)
        sink = Shards(folder, fingerprint, job.to, overwrite=overwrite) if folder else Stream()
        hidden = None if folder else True  # None shows it on a terminal.
        with tqdm(unit=" tokens", unit_scale=True, leave=False, disable=hidden) as bar:
            chunks = _telling_formats(inputs, tell)
            totals = _tag_chunks(job, pool, chunks, sink, fingerprint, bar.update)
        totals.faults = max(totals.faults, sink.finish(inputs.unfinished, tell))
    _report(totals, inputs, folder, tell)


def _telling_formats(inputs: Inputs, tell: Callable[[str], None]) -> Iterator[Chunk]:
    """The chunks. What was detected is told before they are tagged."""
    told: set[str] = set()
    for chunk in inputs:
        for line in inputs.findings.description():
            if (start := line.partition("; and ")[0]) not in told:
                told.add(start)
                tell(line)
        yield chunk


def _tag_chunks(
    job: TaggingJob,
    pool: Pool,
    chunks: Iterable[Chunk],
    sink: Shards | Stream,
    fingerprint: str,
    progress: Callable[[int], object],
) -> Totals:
    """Tag the chunks that the sink lacks. `progress` is told each finished chunk's tokens."""
    totals = Totals()
    pending: deque[tuple[str, Future[Tagged]]] = deque()

    def collect(keep: int) -> None:
        while pending and (len(pending) > keep or pending[0][1].done()):
            name, future = pending.popleft()
            tagged = pool.result(future)
            if tagged.fingerprint != fingerprint:
                raise TaskoovError(
                    f"{job.model}: is not the same on every worker, or has changed since the job "
                    "began. All need the same pipeline, spaCy and spacy-taskoov."
                )
            sink.write(name, tagged)
            totals.records += tagged.records
            totals.tokens += tagged.tokens
            totals.faults += len(tagged.faults)
            totals.written += 1
            progress(tagged.tokens)

    for chunk in chunks:
        if (name := sink.claim(chunk)) is None:
            totals.skipped += 1
        else:
            pending.append((name, pool.submit(tag_chunk, job, chunk.payload)))
            collect(_AHEAD * max(1, pool.size()))
    collect(0)
    return totals


def _check_output(folder: Path | None, to: str, inputs: Sequence[Path]) -> None:
    check_choice("--to", to, OUTPUT_FORMATS)
    if folder is None:
        if to == "spacy":
            raise TaskoovError("--to spacy writes one file a shard, so it needs --output DIR.")
    elif folder.exists() and not folder.is_dir():
        raise TaskoovError(f"{folder}: is a file; expected a folder for the shards.")
    elif any(folder.resolve().is_relative_to(path.resolve()) for path in inputs):
        raise TaskoovError(f"{folder}: would join the input. Write it somewhere else.")


def _report(
    totals: Totals, inputs: Inputs, folder: Path | None, tell: Callable[[str], None]
) -> None:
    for line in inputs.findings.lines():
        tell(line)
    where = f" into {totals.written:,} shards in {folder}" if folder else ""
    tell(f"Tagged {totals.records:,} records ({totals.tokens:,} tokens){where}.")
    if totals.skipped:
        tell(f"Shards that were already finished: {totals.skipped:,}.")
    if totals.faults:
        listed = f"in {folder / ERRORS}" if folder else "above"
        tell(f"Faults in the input: {totals.faults:,}, listed {listed}.")
    if inputs.unfinished:
        more = f" and {len(inputs.unfinished) - 1:,} more" * (len(inputs.unfinished) > 1)
        raise TaskoovError(f"{inputs.unfinished[0]}{more} could not be read to the end.")
    if totals.faults and not (totals.records or totals.skipped):
        raise TaskoovError("No record could be read. Check --format and --word-column.")
