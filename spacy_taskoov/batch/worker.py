"""What runs on a worker. spaCy is imported only there, so that the parent starts at once."""

import threading
from functools import lru_cache
from typing import TYPE_CHECKING

from spacy_taskoov.batch.job import Description, Ranked, Tagged, TaggingJob
from spacy_taskoov.corpora import Record

if TYPE_CHECKING:
    from spacy_taskoov.batch.engine import Engine

_LOCK = threading.Lock()  # A memory zone belongs to the whole pipeline, so threads take turns.


def describe(job: TaggingJob) -> Description:
    with _LOCK:
        return _engine(job).description


def tag_chunk(job: TaggingJob, payload: bytes) -> Tagged:
    with _LOCK:
        return _engine(job).tag(payload)


def rank_chunk(job: TaggingJob, payload: bytes) -> Ranked:
    with _LOCK:
        return _engine(job).rank(payload)


def tag_records(job: TaggingJob, records: list[Record]) -> Tagged:
    with _LOCK:
        return _engine(job).tag_records(records, [])


@lru_cache(maxsize=2)
def _engine(job: TaggingJob) -> "Engine":
    from spacy_taskoov.batch.engine import Engine

    return Engine(job)
