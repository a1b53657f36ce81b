"""One job. The parent alone reads and writes, so workers need no access to either place."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tqdm import tqdm

from spacy_taskoov.batch.chunks import Chunk, Inputs
from spacy_taskoov.batch.job import Tagged, TaggingJob
from spacy_taskoov.batch.pools import open_pool
from spacy_taskoov.batch.worker import call_engine
from spacy_taskoov.corpora import Record
from spacy_taskoov.corpora.files.folders import NOT_DATA
from spacy_taskoov.errors import TaskoovError

_AHEAD = 3  # Chunks in flight for each worker, so that none waits for the parent.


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
        """Have the workers load the pipeline. This sets `fingerprint`."""
        if self.scheduler and self.adapt:
            raise TaskoovError(
                "--adapt keeps its pipeline on this machine, where a cluster cannot load it. Run "
                "taskoov adapt first, and tag with the pipeline that it saves."
            )
        if self.scheduler and Path(job.model).exists():  # Its workers have other working folders.
            job = replace(job, model=str(Path(job.model).resolve()))
        self._job = job
        self._chunks: Iterable[Chunk] = self.inputs
        with ExitStack() as stack:
            if self.adapt:
                from spacy_taskoov.batch.adapting import adapted_job

                folder = Path(stack.enter_context(TemporaryDirectory(prefix="taskoov-")))
                self._job, self._chunks = adapted_job(job, self.inputs, folder, self.tell)
            self._pool = stack.enter_context(open_pool(self.workers, self.scheduler, self.tell))
            loading = [self._submit("describe") for _ in range(self.workers)]
            self.fingerprint, notes = self._pool.result(loading[0])
            for note in notes:
                self.tell(note)
            yield

    def results(self, method: str) -> Iterator[tuple[str, Any]]:
        """Each chunk's source, and its data from this method of `Engine`. Faults are told."""
        for source, tagged in self.named_results(method, lambda chunk: chunk.source):
            yield source, tagged.data
            for fault in tagged.faults:
                self.tell(fault)

    def named_results(
        self, method: str, name_of: Callable[[Chunk], str | None]
    ) -> Iterator[tuple[str, Tagged]]:
        """Each chunk's name and result, in order. A chunk that gets no name is skipped."""
        pending: deque[tuple[str, Future]] = deque()
        hidden = None if self.shows_progress else True
        with tqdm(unit=" tokens", unit_scale=True, leave=False, disable=hidden) as bar:

            def collect(keep: int) -> Iterator[tuple[str, Tagged]]:
                while pending and (len(pending) > keep or pending[0][1].done()):
                    name, future = pending.popleft()
                    tagged = self._pool.result(future)
                    self._count(tagged)
                    yield name, tagged
                    bar.update(tagged.tokens)

            for chunk in self._telling_formats(self._chunks):
                if (name := name_of(chunk)) is None:
                    self.skipped += 1
                else:
                    pending.append((name, self._submit(method, chunk.payload)))
                    yield from collect(_AHEAD * max(1, self._pool.size()))
            yield from collect(0)

    def tag_records(self, records: list[Record]) -> bytes:
        """For records that have been counted already."""
        return self._pool.result(self._submit("tag_records", records, [])).data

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

    def _submit(self, method: str, *arguments: Any) -> Future:
        return self._pool.submit(call_engine, self._job, method, *arguments)

    def _count(self, result: Tagged) -> None:
        if result.fingerprint != self.fingerprint:
            raise TaskoovError(
                f"{self._job.title}: is not the same on every worker, or has "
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
