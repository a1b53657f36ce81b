"""One job. The parent alone reads and writes, so workers need no access to either place."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from tqdm import tqdm

from spacy_taskoov.batch.adapting import adapted_job
from spacy_taskoov.batch.chunks import Chunk, Inputs
from spacy_taskoov.batch.job import OUTPUT_FORMATS, Ranked, TaggingJob
from spacy_taskoov.batch.most_uncertain import MOST, MostUncertain
from spacy_taskoov.batch.pools import Pool, open_pool
from spacy_taskoov.batch.shards import ERRORS, Shards, Stream
from spacy_taskoov.batch.worker import describe, rank_chunk, tag_chunk, tag_records
from spacy_taskoov.corpora import ReadOptions
from spacy_taskoov.errors import TaskoovError, check_choice, check_integer
from spacy_taskoov.files import check_output_file, locked, replacing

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
    adapt: bool = False,
) -> None:
    """Tag into shards in `folder`, or to standard output. `tell` gets each line for the user."""
    _check_output(folder, job.to, paths)
    inputs = Inputs(paths, reading)
    if folder and folder.suffix in _FILE_SUFFIXES and not folder.exists():
        one_file = f" For one file, use > {folder} in place of --output." * (job.to != "spacy")
        tell(f"{folder} will be a folder, with a file for each part of the input.{one_file}")
    with (
        locked(folder) if folder else nullcontext(),
        adapted_job(_for_workers(job, scheduler), inputs, adapt, scheduler, tell) as (job, read),
        open_pool(workers, scheduler, tell) as pool,
    ):
        fingerprint = _load(job, pool, tell)
        sink = (
            Shards(folder, fingerprint, job.to, overwrite=overwrite) if folder else Stream(job.to)
        )
        hidden = None if folder else True  # None shows it on a terminal.
        with tqdm(unit=" tokens", unit_scale=True, leave=False, disable=hidden) as bar:
            chunks = _telling_formats(read, inputs, tell)
            totals = _tag_chunks(job, pool, chunks, sink, fingerprint, bar.update)
        totals.faults = max(totals.faults, sink.finish(inputs.unfinished, tell))
    _report(totals, inputs, folder, tell)


def tag_most_uncertain(
    job: TaggingJob,
    paths: Sequence[Path],
    reading: ReadOptions,
    output: Path | None,
    count: int,
    *,
    workers: int,
    scheduler: str | None,
    overwrite: bool,
    tell: Callable[[str], None],
    adapt: bool = False,
) -> None:
    """Write the `count` most uncertain records to a file, a folder or standard output."""
    check_integer("--most-uncertain", count, 1, MOST)
    is_file = output is not None and output.suffix in _FILE_SUFFIXES and not output.is_dir()
    check_choice("--to", job.to, OUTPUT_FORMATS)
    if not is_file:
        _check_output(output, job.to, paths)
    if output:
        output = output if is_file else output / f"most-uncertain.{OUTPUT_FORMATS[job.to]}"
        check_output_file(output, paths)
        if output.is_file() and not overwrite:
            raise TaskoovError(f"{output} already exists. Pass --overwrite to replace it.")
    inputs, sink, job = Inputs(paths, reading), _Selection(count), _for_workers(job, scheduler)
    with (
        adapted_job(job, inputs, adapt, scheduler, tell) as (job, read),
        open_pool(workers, scheduler, tell) as pool,
    ):
        fingerprint = _load(job, pool, tell)
        with tqdm(unit=" tokens", unit_scale=True, leave=False, disable=None) as bar:
            chunks = _telling_formats(read, inputs, tell)
            totals = _tag_chunks(job, pool, chunks, sink, fingerprint, bar.update)
        records = [
            replace(r, starts_document=True, extra={**(r.extra or {}), "uncertainty": round(u, 4)})
            for u, _, r in sink.chosen()
        ]
        data = pool.result(pool.submit(tag_records, job, records)).data
    with replacing(output) if output else nullcontext(sys.stdout.buffer) as stream:
        stream.write(data)
    _report(totals, inputs, None, tell)
    fewer = ", as the others are near-duplicates or empty" * (
        len(records) < min(count, totals.records)
    )
    tell(f"Kept the {len(records):,} most uncertain{f' in {output}' * bool(output)}{fewer}.")


class _Selection(MostUncertain):
    """Takes ranked chunks in the place of a folder or a stream."""

    def claim(self, chunk: Chunk) -> str | None:
        return chunk.source

    def write(self, name: str, ranked: Ranked) -> None:
        self.add(ranked.candidates)
        sys.stderr.writelines(f"{fault}\n" for fault in ranked.faults)


def _for_workers(job: TaggingJob, scheduler: str | None) -> TaggingJob:
    """A cluster's workers have working folders of their own."""
    is_remote = scheduler and Path(job.model).exists()
    return replace(job, model=str(Path(job.model).resolve())) if is_remote else job


def _load(job: TaggingJob, pool: Pool, tell: Callable[[str], None]) -> str:
    """Have the workers load the pipeline, and return its fingerprint."""
    loading = [pool.submit(describe, job) for _ in range(pool.start)]
    fingerprint, notes = pool.result(loading[0])
    for note in notes:
        tell(note)
    return fingerprint


def _telling_formats(
    chunks: Iterable[Chunk], inputs: Inputs, tell: Callable[[str], None]
) -> Iterator[Chunk]:
    """The chunks. What was detected is told before they are tagged."""
    told: set[str] = set()
    for chunk in chunks:
        for line in inputs.findings.description():
            if (start := line.partition("; and ")[0]) not in told:
                told.add(start)
                tell(line)
        yield chunk


def _tag_chunks(
    job: TaggingJob,
    pool: Pool,
    chunks: Iterable[Chunk],
    sink: Shards | Stream | _Selection,
    fingerprint: str,
    progress: Callable[[int], object],
) -> Totals:
    """Tag the chunks that the sink lacks. `progress` is told each finished chunk's tokens."""
    totals = Totals()
    pending: deque[tuple[str, Future]] = deque()
    work = rank_chunk if isinstance(sink, _Selection) else tag_chunk

    def collect(keep: int) -> None:
        while pending and (len(pending) > keep or pending[0][1].done()):
            name, future = pending.popleft()
            tagged = pool.result(future)
            if tagged.fingerprint != fingerprint:
                raise TaskoovError(
                    f"{job.name or job.model}: is not the same on every worker, or has changed "
                    "since the job began. All need the same pipeline, spaCy and spacy-taskoov."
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
            pending.append((name, pool.submit(work, job, chunk.payload)))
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
