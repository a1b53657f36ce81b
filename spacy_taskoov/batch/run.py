"""One job. The parent alone reads and writes, so workers need no access to either place."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

from tqdm import tqdm

from spacy_taskoov.batch.adapting import adapted_job
from spacy_taskoov.batch.chunks import Chunk, Inputs
from spacy_taskoov.batch.job import TaggingJob
from spacy_taskoov.batch.pools import Pool, open_pool
from spacy_taskoov.batch.worker import describe, tag_chunk
from spacy_taskoov.corpora.files.folders import NOT_DATA
from spacy_taskoov.errors import TaskoovError

_AHEAD = 3  # Chunks in flight for each worker, so that none waits for the parent.


class Sink(Protocol):
    """Where the chunks' results go."""

    def claim(self, chunk: Chunk) -> str | None:
        """A name for the chunk's results, or None if they are already there."""

    def write(self, name: str, result: Any, /) -> None: ...


@dataclass
class Run:
    """Tags some inputs, and counts what became of them. `tell` gets each line for the user."""

    inputs: Inputs
    tell: Callable[[str], None]
    workers: int = 1
    scheduler: str | None = None
    adapt: bool = False
    shows_progress: bool = True  # On a terminal.

    def __post_init__(self) -> None:
        self.records = self.tokens = self.faults = 0
        self.written = self.skipped = 0  # Chunks.

    @contextmanager
    def started(self, job: TaggingJob) -> Iterator[None]:
        """Have the workers load the pipeline. This sets `job`, `pool` and `fingerprint`."""
        if self.scheduler and Path(job.model).exists():  # Its workers have other working folders.
            job = replace(job, model=str(Path(job.model).resolve()))
        with (
            adapted_job(job, self.inputs, self.adapt, self.scheduler, self.tell) as (job, chunks),
            open_pool(self.workers, self.scheduler, self.tell) as pool,
        ):
            self.job, self._chunks = job, chunks
            self.pool: Pool = pool
            loading = [pool.submit(describe, job) for _ in range(pool.start)]
            self.fingerprint, notes = pool.result(loading[0])
            for note in notes:
                self.tell(note)
            yield

    def tag(self, sink: Sink, work: Callable[[TaggingJob, bytes], Any] = tag_chunk) -> None:
        """Have `work` done on the chunks that the sink lacks, and hand it the results in order."""
        pending: deque[tuple[str, Future]] = deque()
        hidden = None if self.shows_progress else True
        with tqdm(unit=" tokens", unit_scale=True, leave=False, disable=hidden) as bar:

            def collect(keep: int) -> None:
                while pending and (len(pending) > keep or pending[0][1].done()):
                    name, future = pending.popleft()
                    result = self.pool.result(future)
                    self._count(result)
                    sink.write(name, result)
                    bar.update(result.tokens)

            for chunk in self._telling_formats(self._chunks):
                if (name := sink.claim(chunk)) is None:
                    self.skipped += 1
                else:
                    pending.append((name, self.pool.submit(work, self.job, chunk.payload)))
                    collect(_AHEAD * max(1, self.pool.size()))
            collect(0)

    def check_something_read(self) -> None:
        """Call this before a result takes the place of an earlier one."""
        if self.faults and not (self.records or self.skipped):
            raise TaskoovError("No record could be read. Check --format and --word-column.")

    def finish(self, *summary: str, faults_are: str = "above") -> None:
        """Say what was done, and fail if any of the input was left out."""
        findings, unfinished = self.inputs.findings, self.inputs.unfinished
        for line in (*findings.lines(), *summary):
            self.tell(line)
        if self.faults:
            self.tell(f"Faults in the input: {self.faults:,}, listed {faults_are}.")
        if unfinished:
            more = f" and {len(unfinished) - 1:,} more" if len(unfinished) > 1 else ""
            raise TaskoovError(f"{unfinished[0]}{more} could not be read to the end.")
        self.check_something_read()
        counts = {"record": self.faults, "file": findings.counts[NOT_DATA]}
        if left_out := [counted(count, noun) for noun, count in counts.items() if count]:
            raise TaskoovError(f"Left out {' and '.join(left_out)}. The rest is written.")

    def _count(self, result: Any) -> None:
        if result.fingerprint != self.fingerprint:
            raise TaskoovError(
                f"{self.job.name or self.job.model}: is not the same on every worker, or has "
                "changed since the job began. All need the same pipeline, spaCy and spacy-taskoov."
            )
        self.records += result.records
        self.tokens += result.tokens
        self.faults += len(result.faults)
        self.written += 1

    def _telling_formats(self, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
        """The chunks. What was detected is told before they are tagged."""
        told: set[str] = set()
        for chunk in chunks:
            for line in self.inputs.findings.description():
                if (start := line.partition("; and ")[0]) not in told:
                    told.add(start)
                    self.tell(line)
            yield chunk


def tell_above_progress(line: str) -> None:
    tqdm.write(line, sys.stderr)
    sys.stderr.flush()


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
