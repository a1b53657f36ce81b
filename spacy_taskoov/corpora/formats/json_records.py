"""JSON records: a text with spans, or tokens with tags, under the names that the tools use."""

import math
import re
from collections.abc import Iterable, Iterator
from typing import Any

from spacy_taskoov.corpora.findings import quote
from spacy_taskoov.corpora.formats.columns import header_key
from spacy_taskoov.corpora.formats.json_fields import (
    DOCUMENT_FIELDS,
    ID_FIELDS,
    TEXT_FIELDS,
    TOKEN_FIELDS,
    Fields,
    are_tags,
    by_key,
    first_field,
    label_field,
)
from spacy_taskoov.corpora.formats.json_spans import is_span, read_spans
from spacy_taskoov.corpora.formats.json_values import json_values
from spacy_taskoov.corpora.formats.label_studio import flatten_task, is_task
from spacy_taskoov.corpora.formats.offsets import set_spans
from spacy_taskoov.corpora.formats.tagging import TagReader, check_sentence_length
from spacy_taskoov.corpora.records import Entity, Record, word_starts
from spacy_taskoov.corpora.source import Source
from spacy_taskoov.errors import TaskoovError

_SURROGATE = re.compile("[\ud800-\udfff]")


def read_json(source: Source) -> Iterator[Record]:
    return read_objects(source, json_values(source))


def read_objects(source: Source, values: Iterable[tuple[int, Any]]) -> Iterator[Record]:
    reader, document = _Reader(source), None
    for line, value in values:
        for item in _items(value):
            try:
                record = reader.read(line, item)
            except TaskoovError as error:
                source.reject(error)
                continue
            if record:
                record.starts_document = document is None or record.document_id != document
                document = record.document_id
                yield record
    reader.finish()


def _items(value: Any) -> list[Any]:
    """The value itself, or the records of a wrapper such as `{"data": [...]}`."""
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return value
    if isinstance(value, dict) and not is_task(value):
        lists = [v for v in value.values() if isinstance(v, list) and any(map(_is_record, v[:5]))]
        if len(lists) == 1 and not _has_text(by_key(value)):
            return lists[0]
    return [value]


def _has_text(fields: Fields) -> bool:
    return first_field(fields, TEXT_FIELDS, str) is not None or not fields.keys().isdisjoint(
        TOKEN_FIELDS
    )


def _is_record(value: Any) -> bool:
    return _is_pair(value) or (isinstance(value, dict) and not is_span(value))


def _is_pair(value: Any) -> bool:
    return isinstance(value, list) and list(map(type, value)) in ([str, dict], [str, list])


def _id(fields: Fields, names: Iterable[str]) -> str | int | None:
    """pandas writes 7 as 7.0, and no id as NaN, once a column has a gap."""
    value = first_field(fields, names, str | int | float)
    if isinstance(value, float):
        return None if math.isnan(value) else int(value) if value.is_integer() else str(value)
    return value


class _Reader:
    def __init__(self, source: Source) -> None:
        self.source, self.options = source, source.options
        self.tags = TagReader(source, ())
        self.has_labels = False
        self.first: tuple[int, list[str]] | None = None

    def read(self, line: int, value: Any) -> Record | None:
        given = self._fields(line, value)
        if given is None:
            return None
        self.first = self.first or (line, list(given))
        fields = by_key(given)
        record = Record(self.source.name, line, id=_id(fields, ID_FIELDS))
        record.document_id = _id(fields, DOCUMENT_FIELDS)
        self._set_text(record, fields, given)
        if self.options.task is None:
            return record
        if (answer := fields.get("answer")) in ("reject", "ignore"):
            self.source.findings.note(f"Records answered {answer!r}, left out", record.place)
            return None
        name = label_field(fields, record, self.options)
        labels = fields.get(name)
        self.has_labels |= name in fields
        if name in fields:
            self.source.findings.detect("fields", f"labels in {quote(name)}")
        if record.text is None or are_tags(labels):
            return self._with_tags(record, name, labels)
        return self._with_spans(record, labels, self._is_complete(record, fields, labels))

    def finish(self) -> None:
        self.tags.finish()
        if self.options.task is not None and self.first and not self.has_labels:
            raise self.source.error(
                self.first[0],
                f"no record has spans or tags for --task {self.options.task}; this one has the "
                f"fields {quote(self.first[1])}. Name the labels' field with --column.",
            )

    def _fields(self, line: int, value: Any) -> Fields | None:
        if value is None:
            self.source.note("Empty records skipped", line)
            return None
        if isinstance(value, str):
            return {"text": value}
        if _is_pair(value):
            text, labels = value
            return (labels if isinstance(labels, dict) else {"entities": labels}) | {"text": text}
        if not isinstance(value, dict):
            raise self.source.error(line, f"expected a JSON object, but found {quote(value)}.")
        return flatten_task(self.source, line, value) if is_task(value) else value

    def _set_text(self, record: Record, fields: Fields, given: Fields) -> None:
        """A record keeps both its text and its tokens only if they agree."""
        asked = self.options.word_column
        names = None if asked is None else [header_key(str(asked))]
        text = first_field(fields, names or TEXT_FIELDS, str)
        tokens = first_field(fields, names or TOKEN_FIELDS, list)
        if text is None and not tokens and (tokens == [] or fields.get("text", "") is None):
            text = ""
        if text is None and tokens is None:
            raise self.source.error(
                record.line,
                f"has no text or tokens among its fields {quote(list(given))}. Name their field "
                "with --word-column.",
            )
        record.text = None if text is None else self._clean(record, text)
        if tokens or text is None:
            check_sentence_length(self.source, record.line, len(tokens))
            record.words = [self._word(record, token) for token in tokens]
            if self.options.task is None:
                record.words = [word for word in record.words if word] or None
                if record.words is None:
                    record.text = record.text or ""
                elif not _agree(record):
                    record.text = None

    def _word(self, record: Record, token: Any) -> str:
        if isinstance(token, dict):
            start, end = token.get("start"), token.get("end")
            placed = record.text and type(start) is int and type(end) is int
            token = token.get("text", (record.text or "")[start:end] if placed else token)
        if type(token) not in (str, int):
            raise self.source.error(record.line, f"expected a word, but found {quote(token)}.")
        return self._clean(record, str(token))

    def _clean(self, record: Record, text: str) -> str:
        if text.isascii() or not _SURROGATE.search(text):
            return text
        self.source.note("Halves of emoji, replaced with U+FFFD", record.line)
        return _SURROGATE.sub("\ufffd", text)

    def _with_tags(self, record: Record, name: str, labels: Any) -> Record | None:
        words = (record.text or "").split() if record.words is None else record.words
        record.text, line = None, record.line
        if labels is None:
            self.source.findings.note("Records with no tags, left unlabelled", record.place)
            labels = [None] * len(words)
        if labels != [] and not are_tags(labels):
            raise self.source.error(line, f"expected one tag a token, but found {quote(labels)}.")
        if len(labels) != len(words):
            raise self.source.error(
                line, f"has {len(words):,} tokens but {len(labels):,} tags: {quote(words)}"
            )
        tags = [self._tag(record, label) for label in labels]
        for word, tag in zip(words, tags, strict=True):
            if not word:
                self.source.note("Empty tokens skipped", line, f"tagged {quote(tag)}")
        tags = [tag for word, tag in zip(words, tags, strict=True) if word]
        record.words = [word for word in words if word]
        self.tags.label(record, tags, [line] * len(tags))
        if record.tags and self.options.column is None and any(tag[:2] == "B-" for tag in tags):
            raise self.source.error(line, "has entity tags. Use --task ner, or name a --column.")
        record.upos = record.tags is not None and name == "upos"
        return record if record.words else None

    def _tag(self, record: Record, label: Any) -> str:
        if label is None or isinstance(label, str):
            return self._clean(record, label or "").strip()
        if self.options.labels is None:
            raise self.source.error(
                record.line, f"the tag {label} is a number. Give the tags' names with --labels."
            )
        return str(label)

    def _is_complete(self, record: Record, fields: Fields, labels: Any) -> bool:
        """Whether the text outside the spans is known to hold no entity."""
        if self.options.blanks == "outside":
            return True
        if fields.get("viewid") in ("ner", "spans") and not fields.get("nomissing"):
            kind = "Yes-or-no answers, the rest of whose text is left unlabelled (see --blanks)"
        elif labels is None and fields.keys().isdisjoint(("answer", "annotationid", "annotator")):
            kind = "Records with no field of spans, left unlabelled (see --blanks)"
        else:
            return True
        self.source.findings.note(kind, record.place)
        return False

    def _with_spans(self, record: Record, labels: Any, complete: bool) -> Record:
        if record.words is not None and not _agree(record):
            self.source.findings.note("Tokens that do not spell their text, ignored", record.place)
            record.words = None
        spans = list(read_spans(self.source, record.line, [] if labels is None else labels))
        set_spans(self.source, record, spans)
        if not complete:
            record.entities.append(Entity(0, len(record.text or ""), None))
        return record


def _agree(record: Record) -> bool:
    return word_starts(record.words or [], record.text or "") is not None
