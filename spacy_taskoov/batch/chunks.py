"""The input cut into chunks. Where the cuts fall depends on each file alone."""

import json
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from spacy_taskoov.corpora import Findings, ReadOptions, Record
from spacy_taskoov.corpora.inputs import find_sources
from spacy_taskoov.corpora.reading import read_source
from spacy_taskoov.corpora.source import DAMAGE, Source
from spacy_taskoov.errors import TaskoovError

# A chunk ends at the first document boundary past this many characters. A document is cut between
# its records past twice as many.
CHUNK_CHARACTERS = 250_000
_OVERHEAD = 20  # What a record counts for besides its characters, so that empty ones add up.
_FIELDS = ("line", "words", "spaces", "text", "starts_document", "id", "document_id", "extra")


class Chunk(NamedTuple):
    source: str  # As the user named it.
    records: int
    faults: int
    number: int  # Within its file, from 0.
    payload: bytes  # All that decides the chunk's results, besides the pipeline. See `unpack`.


class Inputs:
    """The chunks of some files, folders and pipes. Faults travel in them, and stop nothing."""

    def __init__(self, paths: Sequence[Path], reading: ReadOptions) -> None:
        for path in paths:
            if str(path) != "-" and not path.exists():
                raise TaskoovError(f"{path}: there is no such file or folder.")
        self._paths, self._reading = paths, reading
        self.findings = Findings()
        self.unfinished: list[str] = []  # The files that could not be read to their end.

    def __iter__(self) -> Iterator[Chunk]:
        seen: set[Path] = set()
        for path in self._paths:
            for source in find_sources(path, self._reading, self.findings):
                if (file := source.path.resolve()) in seen:
                    source.note("Files named again, tagged once", None)
                    continue
                seen.add(file)
                for number, items in enumerate(_groups(self._items(source))):
                    faults, payload = (
                        sum(isinstance(i, str) for i in items),
                        _pack(source.name, items),
                    )
                    yield Chunk(source.name, len(items) - faults, faults, number, payload)

    def _items(self, source: Source) -> Iterator[Record | str]:
        """The records, and in place of each one that cannot be read, its fault."""
        faults: deque[TaskoovError] = deque()
        source.on_fault = faults.append
        try:
            for record in read_source(source):
                while faults:
                    yield str(faults.popleft())
                if DAMAGE in _characters(record):
                    yield f"{record.place}: holds a NUL, or bytes that are not {source.encoding}."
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


def _pack(source: str, items: list[Record | str]) -> bytes:
    rows = [[getattr(i, name) for name in _FIELDS] for i in items if isinstance(i, Record)]
    return json.dumps([source, rows, [item for item in items if isinstance(item, str)]]).encode()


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
