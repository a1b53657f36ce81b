"""What runs on a worker. spaCy is imported only there, so that the parent starts at once."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple
from uuid import uuid4

if TYPE_CHECKING:
    from spacy_taskoov.batch.engine import Engine

OUTPUT_FORMATS = ("jsonl", "conll", "spacy")

_LOCK = threading.Lock()  # A memory zone belongs to the whole pipeline, so threads take turns.


@dataclass(frozen=True)
class Job:
    """`set_up` runs on each worker before the pipeline is loaded. `id` keeps a cluster from
    serving the pipeline that an earlier job loaded from the same folder.
    """

    model: str
    to: str
    set_up: Callable[[], None] | None = field(default=None, compare=False)
    id: str = field(default_factory=lambda: uuid4().hex)


class Description(NamedTuple):
    fingerprint: str  # Of the pipeline's files, the libraries' versions and the output format.
    notes: list[str]


class Tagged(NamedTuple):
    data: bytes
    faults: list[str]
    records: int
    tokens: int
    fingerprint: str


def describe(job: Job) -> Description:
    with _LOCK:
        return _engine(job).description


def tag_chunk(job: Job, payload: bytes) -> Tagged:
    with _LOCK:
        return _engine(job).tag(payload)


@lru_cache(maxsize=2)
def _engine(job: Job) -> "Engine":
    from spacy_taskoov.batch.engine import Engine

    if job.set_up:
        job.set_up()
    return Engine(job.model, job.to)
