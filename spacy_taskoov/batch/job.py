"""What the parent process and the workers send each other. Nothing here imports spaCy."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple
from uuid import uuid4

OUTPUT_FORMATS = ("jsonl", "conll", "spacy")


@dataclass(frozen=True)
class TaggingJob:
    """`set_up` runs on each worker before the pipeline is loaded. `id` keeps a cluster from
    using the pipeline that an earlier job loaded from the same folder.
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
