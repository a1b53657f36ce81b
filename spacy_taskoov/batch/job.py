"""What the parent process and the workers send each other. Nothing here imports spaCy."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from uuid import uuid4

# Each format of `--to`, and the suffix of its files.
OUTPUT_FORMATS = {
    "jsonl": "jsonl",
    "conll": "conll",
    "spacy": "spacy",
    "prodigy": "jsonl",
    "label-studio": "json",
    "doccano": "jsonl",
}
NAMES = "names"  # In place of a format, for `extract`.


def with_fields(
    given: dict[str, Any], ours: dict[str, Any], taken: Container[str] = ()
) -> dict[str, Any]:
    """Our fields and the input's. A name that clashes or is `taken` gets `input_` before it."""
    fields = dict(ours)
    for name, value in given.items():
        if name in taken or ours.get(name, value) != value:
            name = f"input_{name}"
            while name in given:
                name = f"input_{name}"
        fields.setdefault(name, value)
    return fields


@dataclass(frozen=True)
class TaggingJob:
    """`id` keeps a cluster from using the pipeline that an earlier job loaded from that folder."""

    model: str
    to: str
    gpu_id: int = -1
    threshold: float | None = None
    overrides: Mapping[str, Any] = field(default_factory=dict, hash=False)
    name: str = ""  # What messages call the model, if `model` is a temporary copy.
    id: str = field(default_factory=lambda: uuid4().hex)

    @property
    def title(self) -> str:
        return self.name or self.model


class Tagged(NamedTuple):
    """What a worker made of one chunk."""

    data: Any  # The bytes of the output format, or what the job's parent process adds up.
    faults: list[str]
    records: int
    tokens: int
    fingerprint: str  # Of the pipeline's files, the versions, the settings and the output format.
