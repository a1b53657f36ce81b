"""One job. The parent alone reads and writes, so workers need no access to either place."""

from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from dataclasses import dataclass

from spacy_taskoov.batch.chunks import Chunk
from spacy_taskoov.batch.pools import Pool
from spacy_taskoov.batch.shards import Shards, Stream
from spacy_taskoov.batch.worker import Description, Job, Tagged, describe, tag_chunk
from spacy_taskoov.errors import TaskoovError

_AHEAD = 3  # Chunks in flight for each worker, so that none waits for the parent.


@dataclass
class Totals:
    records: int = 0
    tokens: int = 0
    faults: int = 0
    written: int = 0  # Chunks, as is the next.
    skipped: int = 0


def start(job: Job, pool: Pool) -> Description:
    """Have the workers load the pipeline, side by side."""
    futures = [pool.submit(describe, job) for _ in range(pool.start)]
    return futures[0].result()


def tag_chunks(
    job: Job,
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
            tagged = future.result()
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
    totals.faults = max(totals.faults, sink.finish())
    return totals
