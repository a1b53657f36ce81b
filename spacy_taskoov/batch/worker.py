"""What runs on a worker. spaCy is imported only there, so that the parent starts at once."""

import threading
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from spacy_taskoov.batch.job import TaggingJob

if TYPE_CHECKING:
    from spacy_taskoov.batch.engine import Engine

_LOCK = threading.Lock()  # A memory zone belongs to the whole pipeline, so threads take turns.


def call_engine(job: TaggingJob, method: str, *arguments: Any) -> Any:
    """Call a method of the job's `Engine`, which this process makes once."""
    with _LOCK:
        return getattr(_engine(job), method)(*arguments)


@lru_cache(maxsize=2)
def _engine(job: TaggingJob) -> "Engine":
    from spacy_taskoov.batch.engine import Engine

    return Engine(job)
