"""The one record type that every reader yields."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, NamedTuple


class Entity(NamedTuple):
    """A stretch from `start` up to `end`. A label of None means that its labels are unknown."""

    start: int
    end: int
    label: str | None

    def trimmed(self, text: str) -> "Entity":
        """This stretch of the text's characters, without the whitespace at its edges."""
        start, end, label = self
        while start < end and text[start].isspace():
            start += 1
        while start < end and text[end - 1].isspace():
            end -= 1
        return Entity(start, end, label)


class Span(NamedTuple):
    """A span with the file's own offsets. `text` is what it should cover, if the file says."""

    start: int
    end: int
    label: str | None
    text: str | None = None


class TokenRest(str):
    """A word of scored data that a span has cut off the token before it.

    The pipeline is given the whole token, so that the span counts as missed.
    """


class Standoff(NamedTuple):
    """Labels that a file keeps apart from its text. `align/copies.py` turns them into entities."""

    spans: list[Span]
    complete: bool = True  # Is the text outside the spans known to hold no entity?
    revision: str = ""  # If set, only the highest among the copies with one id is read.
    is_review: bool = False  # It then replaces the copies that it reviewed.
    is_prelabelled: bool = False  # Did `tag` label the text before the annotators did?
    predicted: str | None = None  # If so, its spans as it noted them: `0-3:PER 12-15:LOC`.
    unit: str = "characters"  # What the format's offsets usually count.
    inclusive: bool = False  # Do its spans of tokens usually include their end?


@dataclass(slots=True)
class Record:
    """A sentence of a tokenized file, or one text of a file that gives character offsets.

    source, line: where it starts. In a workbook `line` is the row, in a DocBin the Doc's number.
    words: None when the file gives only `text`.
    spaces: whether a space follows each word; None when the file does not say.
    text: the raw text, in formats that are built on one.
    entities: counted in characters when `text` is set, otherwise in words.
    tags: one part-of-speech tag a word, None where it is unknown.
    upos: whether the tags are the file's Universal POS column.
    starts_document: False when it goes on from the record before it.
    id, document_id: the input's own ids.
    extra: its other fields, such as `id`, `meta` and `_input_hash`. With labels, no lists.
    lines: the line of each word, in formats that have one word a line.
    standoff: set by a reader in place of `entities`, and None again when `read_corpus` yields it.
    offset: the code point of its file at which the text starts, in plain text.
    left_out: why the text is not learned from, such as that nobody has labelled it yet.
    """

    source: str
    line: int
    words: list[str] | None = None
    spaces: list[bool] | None = None
    text: str | None = None
    entities: list[Entity] = field(default_factory=list)
    tags: list[str | None] | None = None
    upos: bool = False
    starts_document: bool = True
    id: str | int | None = None
    document_id: str | int | None = None
    extra: dict[str, Any] | None = None
    lines: list[int] | None = None
    standoff: Standoff | None = None
    offset: int | None = None
    left_out: str | None = None

    @property
    def place(self) -> str:
        where = f"{self.source}, line {self.line}"
        return where if self.id is None else f"{where} (id {self.id})"


def add_unknown(entities: list[Entity], position: int) -> None:
    """Mark the token after the last entity as unknown, joining it to an unknown stretch."""
    joins = entities and entities[-1].end == position and entities[-1].label is None
    entities.append(Entity(entities.pop().start if joins else position, position + 1, None))


def word_starts(words: Iterable[str], text: str) -> list[int] | None:
    """Where each word starts, or None unless the text is just these words and whitespace."""
    starts, position = [], 0
    for word in words:
        start = text.find(word, position)
        if start < 0 or text[position:start].strip():
            return None
        starts.append(start)
        position = start + len(word)
    return None if text[position:].strip() else starts


def cut(record: Record, starts: Iterable[int]) -> Iterator[Record]:
    """Split a tokenized record before each of the given words, but never inside an entity."""
    words = record.words or []
    inside = {i for e in record.entities if e.label is not None for i in range(e.start + 1, e.end)}
    bounds = [0, *(i for i in starts if 0 < i < len(words) and i not in inside), len(words)]
    if len(bounds) == 2:
        yield record
        return
    waiting = record.entities[::-1]
    for start, end in pairwise(bounds):
        entities, carried = [], []
        while waiting and waiting[-1].start < end:
            entity = waiting.pop()
            first, last = entity.start - start, min(entity.end, end) - start
            entities.append(Entity(first, last, entity.label))
            if entity.end > end:
                carried.append(entity._replace(start=end))
        waiting += carried
        yield replace(
            record,
            words=words[start:end],
            spaces=record.spaces and record.spaces[start:end],
            tags=record.tags and record.tags[start:end],
            entities=entities,
            line=record.lines[start] if record.lines else record.line,
            lines=record.lines and record.lines[start:end],
            starts_document=record.starts_document and start == 0,
        )
