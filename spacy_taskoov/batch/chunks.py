"""The input cut into chunks. Where the cuts fall depends on each file alone."""

import json
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from spacy_taskoov.corpora import Findings, ReadOptions, Record
from spacy_taskoov.corpora.files.inputs import find_sources
from spacy_taskoov.corpora.files.source import DAMAGE, Source
from spacy_taskoov.corpora.reading import read_source
from spacy_taskoov.errors import TaskoovError

# A chunk ends at the first document boundary past this many characters. A document is cut between
# its records past twice as many.
CHUNK_CHARACTERS = 250_000
_OVERHEAD = 20  # What a record counts for besides its characters, so that empty ones add up.
_FIELDS = (
    "line",
    "words",
    "spaces",
    "text",
    "starts_document",
    "id",
    "document_id",
    "extra",
    "offset",
)


class Chunk(NamedTuple):
    source: str  # As the user named it.
    records: int
    faults: int
    characters: int
    number: int  # Within its file, from 0.
    payload: bytes  # All that decides the chunk's results, besides the pipeline. See `unpack`.


class Inputs:
    """The chunks of some files, folders and pipes. Faults travel in them, and stop nothing."""

    def __init__(self, paths: Sequence[Path], reading: ReadOptions) -> None:
        for path in paths:
            if str(path) != "-" and not path.exists():
                raise TaskoovError(f"{path}: there is no such file or folder.")
        self.paths, self._reading = paths, reading
        self.findings = Findings()
        self.unfinished: list[str] = []  # The files that could not be read to their end.
        self._kept: list[Chunk] | None = None

    def check_outside(self, output: Path) -> None:
        """Refuse an output that this run, or the next, would read."""
        if any(output.resolve().is_relative_to(path.resolve()) for path in self.paths):
            raise TaskoovError(f"{output}: would join the input. Write it somewhere else.")

    def read_ahead(self, characters: int, too_large: str) -> None:
        """Read all of the input now, so that more characters than these are refused at once."""
        self._kept = []
        for chunk in self._chunks():
            self._kept.append(chunk)
            characters -= chunk.characters
            if characters < 0:
                raise TaskoovError(too_large)

    def __iter__(self) -> Iterator[Chunk]:
        return self._chunks() if self._kept is None else iter(self._kept)

    def _chunks(self) -> Iterator[Chunk]:
        seen: set[Path] = set()
        for path in self.paths:
            for source in find_sources(path, self._reading, self.findings):
                if (file := source.path.resolve()) in seen:
                    source.note("Files named again, tagged once", None)
                    continue
                seen.add(file)
                for number, items in enumerate(_groups(self._items(source))):
                    records = [item for item in items if isinstance(item, Record)]
                    faults = [item for item in items if isinstance(item, str)]
                    counts = len(records), len(faults), sum(len(_characters(r)) for r in records)
                    yield Chunk(source.name, *counts, number, _pack(source.name, records, faults))

    def _items(self, source: Source) -> Iterator[Record | str]:
        """The records, and in place of each one that cannot be read, its fault."""
        faults: deque[TaskoovError] = deque()
        source.on_fault = faults.append
        try:
            for record in read_source(source):
                while faults:
                    yield str(faults.popleft())
                if DAMAGE in _characters(record):
                    yield f"{record.place}: holds bytes that are not {source.encoding}."
                else:
                    yield record
        except (TaskoovError, OSError) as error:
            faults.append(TaskoovError(f"{error} The rest of the file was not read."))
            self.unfinished.append(source.name)
        yield from map(str, faults)


def unpack(payload: bytes) -> tuple[list[Record], list[str]]:
    """A chunk's records and faults."""
    source, rows, faults = json.loads(payload)
    return [Record(source, **dict(zip(_FIELDS, row, strict=True))) for row in rows], faults


def _pack(source: str, records: list[Record], faults: list[str]) -> bytes:
    rows = [[getattr(record, name) for name in _FIELDS] for record in records]
    return json.dumps([source, rows, faults], default=str).encode()


def _groups(items: Iterator[Record | str]) -> Iterator[list[Record | str]]:
    """At least one group, so that an emptied file replaces its earlier results."""
    group: list[Record | str] = []
    size = 0
    for item in items:
        between_documents = isinstance(item, Record) and item.starts_document
        if size >= CHUNK_CHARACTERS * (1 if between_documents else 2):
            yield group
            group, size = [], 0
        group.append(item)
        size += _OVERHEAD + len(item if isinstance(item, str) else _characters(item))
    yield group


def _characters(record: Record) -> str:
    return " ".join(record.words or ()) if record.text is None else record.text
