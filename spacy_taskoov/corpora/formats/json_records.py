"""Records with named fields, from JSON or a table: a text with spans, or tokens with tags."""

import math
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from spacy_taskoov.corpora import limits
from spacy_taskoov.corpora.align.scripts import join_words
from spacy_taskoov.corpora.files.source import Source
from spacy_taskoov.corpora.findings import quote
from spacy_taskoov.corpora.formats import label_studio
from spacy_taskoov.corpora.formats.json_fields import (
    TEXT_FIELDS,
    TOKEN_FIELDS,
    FieldChoice,
    Fields,
    KeyedFields,
    are_tags,
    first_field,
)
from spacy_taskoov.corpora.formats.json_objects import find_objects
from spacy_taskoov.corpora.formats.json_spans import read_spans
from spacy_taskoov.corpora.formats.json_values import json_values
from spacy_taskoov.corpora.formats.tagging import TagReader, check_sentence_length
from spacy_taskoov.corpora.headers import header_key
from spacy_taskoov.corpora.records import Record, Standoff, word_starts
from spacy_taskoov.errors import TaskoovError

_DOCUMENT_FIELDS = ("documentid", "docid")
_ID_FIELDS = ("id", "uid", "sentenceid", "sentid", *_DOCUMENT_FIELDS)
_SURROGATE = re.compile("[\ud800-\udfff]")
_SAMPLE_RECORDS = 100


def read_json(source: Source) -> Iterator[Record]:
    return read_objects(source, json_values(source))


def read_objects(source: Source, values: Iterable[tuple[int, Any]]) -> Iterator[Record]:
    """`values` are what JSON could hold, each with its line."""
    objects = find_objects(source, values)
    head = _first_objects(objects)
    choice = FieldChoice(source, [fields for _, fields in head if isinstance(fields, KeyedFields)])
    has_text = not {*TEXT_FIELDS, *TOKEN_FIELDS}.isdisjoint(choice.keys)
    if {"pattern", "paragraphs"} & set(choice.keys) and not has_text:
        raise choice.no_labels(head[0][0])
    reader, document = _Reader(source, choice, head), None
    for line, fields in chain(head, objects):
        try:
            if isinstance(fields, TaskoovError):
                raise fields
            record = reader.read(line, fields)
        except TaskoovError as error:
            source.reject(error)
            continue
        if record:
            record.starts_document = document is None or record.document_id != document
            document = record.document_id
            yield record
    reader.tags.finish()
    if head and source.options.task and choice.label is None:
        raise choice.no_labels(head[0][0])
    choice.report()


def _first_objects(objects: Iterator[tuple[int, Any]]) -> list[tuple[int, Any]]:
    head, size = [], 0
    for item in objects:
        head.append(item)
        values = item[1].values() if isinstance(item[1], dict) else ()
        size += sum(len(value) for value in values if isinstance(value, str | list))
        if len(head) == _SAMPLE_RECORDS or size > limits.SAMPLE_CHARACTERS:
            break
    return head


def _id(fields: Fields, names: Iterable[str]) -> str | int | None:
    """pandas writes 7 as 7.0, and no id as NaN, once a column has a gap."""
    value = first_field(fields, names, (str, int, float))
    if isinstance(value, float):
        return None if math.isnan(value) else int(value) if value.is_integer() else str(value)
    return None if value == "" else value


def _is_yes_or_no(fields: Fields) -> bool:
    return fields.get("viewid") in ("ner", "spans") and not fields.get("nomissing")


def _reason_to_leave_out(fields: Fields, tool: str) -> str | None:
    if tool in ("", "Prodigy") and (answer := fields.get("answer")) in ("reject", "ignore"):
        return f"Records answered {answer!r}, left out"
    if (
        tool == "Label Studio"
        and "annotationid" in fields
        and _id(fields, ["annotationid"]) is None
    ):
        return "Tasks that were skipped or never annotated, left out"
    return None


class _Reader:
    def __init__(self, source: Source, choice: FieldChoice, head: list[tuple[int, Any]]) -> None:
        self.source, self.options, self.choice = source, source.options, choice
        lists = (fields.get(choice.label) for _, fields in head if isinstance(fields, dict))
        sample = chain.from_iterable(tags for tags in lists if isinstance(tags, list))
        self.tags = TagReader(source, (tag for tag in sample if isinstance(tag, str)))

    def read(self, line: int, fields: KeyedFields) -> Record | None:
        record = Record(self.source.name, line, id=_id(fields, _ID_FIELDS))
        record.document_id = _id(fields, _DOCUMENT_FIELDS)
        self._set_text(record, fields)
        record.extra = self._other_fields(record, fields)
        if self.options.task is None:
            return record
        self.choice.update(line, fields)
        labels = fields.get(self.choice.label or "")
        record.left_out = _reason_to_leave_out(fields, self.choice.tool)
        if record.left_out:
            return self._with_spans(record, fields, [])
        if self.choice.kind == "spans":
            return self._with_spans(record, fields, None if labels == "" else labels)
        if isinstance(labels, str):
            labels = labels.split() or None
        has_tags = self.choice.kind or record.text is None
        if are_tags(labels) or (labels is None and has_tags) or (labels == [] and self.choice.kind):
            return self._with_tags(record, labels)
        return self._with_spans(record, fields, labels)

    def _other_fields(self, record: Record, fields: KeyedFields) -> Fields:
        """All but the text and its tokens; and where labels are read, no labels and no lists."""
        text = next((n for n in self.choice.text_fields if isinstance(fields.get(n), str)), None)
        used = (text, self.choice.label)
        others = [(n, value) for n, value in fields.given.items() if header_key(n) not in used]
        if self.options.task is None:
            return {name: value for name, value in others if not value or value != record.words}
        return {name: value for name, value in others if type(value) is not list}

    def _set_text(self, record: Record, fields: KeyedFields) -> None:
        """A record keeps both its text and its tokens only if they agree."""
        text = first_field(fields, self.choice.text_fields, str)
        tokens = first_field(fields, self.choice.token_fields, list)
        if text is None and not tokens and (tokens == [] or fields.get("text", "") is None):
            text = ""
        if text is None and tokens is None:
            if self.options.task and self.choice.label is None:
                raise self.choice.no_labels(record.line)
            raise self.source.error(
                record.line,
                f"has no text or tokens among its fields {quote(list(fields.given))}. Name their "
                "field with --word-column.",
            )
        record.text = None if text is None else self._clean(record, text)
        if tokens or text is None:
            check_sentence_length(self.source, record.line, len(tokens))
            record.words = [self._word(record, token) for token in tokens]
            if self.options.task is None:
                record.words = [word for word in record.words if word] or None
                if record.words is None:
                    record.text = record.text or ""
                elif word_starts(record.words, record.text or "") is None:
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

    def _with_tags(self, record: Record, labels: Any) -> Record | None:
        words, text, line = record.words, record.text or "", record.line
        if words is None:
            words = text.split()
            if len(labels or ()) == len(text) != len(words):  # A tag for each character.
                words = [character.strip() for character in text]
        if labels is None:
            self.source.note("Records with no tags, left unlabelled", line)
            labels = [None] * len(words)
        if len(labels) != len(words):
            raise self.source.error(
                line, f"has {len(words):,} tokens but {len(labels):,} tags: {quote(words)}"
            )
        record.text, record.words = None, words
        self.tags.label(record, [self._tag(record, tag) for tag in labels], [line] * len(words))
        record.upos = record.tags is not None and self.choice.label == "upos"
        return record if record.words else None

    def _tag(self, record: Record, label: Any) -> str:
        if label is None or isinstance(label, str):
            return self._clean(record, label or "").strip()
        if self.options.labels is None:
            raise self.source.error(
                record.line, f"the tag {label} is a number. Give the tags' names with --labels."
            )
        return str(label)

    def _with_spans(self, record: Record, fields: Fields, labels: Any) -> Record:
        tool, unit = self.choice.tool, "characters"
        if record.text is None:
            record.text, unit = join_words(record.words or []), "tokens"
        is_answered = fields.get("answer") != "ignore" and not _is_yes_or_no(fields)
        is_prelabelled = tool == "doccano" and fields.get("predictedby") == "taskoov"
        record.standoff = Standoff(
            list(read_spans(self.source, record.line, [] if labels is None else labels)),
            complete=self._is_complete(record, fields, labels),
            revision=label_studio.revision(fields) if tool == "Label Studio" else "",
            unit="utf-16" if tool in ("doccano", "Label Studio") else unit,
            is_review=is_answered and "versions" in fields,
            is_prelabelled=is_prelabelled,
            predicted=first_field(fields, ["predicted"], str) if is_prelabelled else None,
            inclusive="tokenizedtext" in fields,
        )
        return record

    def _is_complete(self, record: Record, fields: Fields, labels: Any) -> bool:
        """Whether the text outside the spans is known to hold no entity."""
        if self.options.blanks == "outside" or record.left_out:
            return True
        if _is_yes_or_no(fields):
            what = "a yes-or-no answer, which says nothing of the rest of its text"
        elif labels is None and fields.keys().isdisjoint(("answer", "annotationid", "annotator")):
            what = "a record with no field of spans"
        else:
            return True
        self.source.leave_unlabelled(what, record.line)
        return False
