"""Which fields of a JSON record hold its text, its tokens and its labels."""

from collections.abc import Iterable
from typing import Any

from spacy_taskoov.corpora.formats.columns import NAMES, header_key
from spacy_taskoov.corpora.formats.json_spans import is_span
from spacy_taskoov.corpora.formats.schemes import is_entity_tag
from spacy_taskoov.corpora.options import ReadOptions
from spacy_taskoov.corpora.records import Record

Fields = dict[str, Any]

# Names as `header_key` spells them; the earlier name wins.
TEXT_FIELDS = ("text", "content", "sentence", "body", "data", "document", "fulltext", "tweet")
TOKEN_FIELDS = ("tokens", "words", "token", "word", "sentence", "text")
DOCUMENT_FIELDS = ("documentid", "docid")
ID_FIELDS = ("id", "uid", "sentenceid", "sentid", *DOCUMENT_FIELDS)
_SPAN_FIELDS = ("spans", "entities", "ents", "label", "labels", "annotations", "ner")
_SCALARS = frozenset({str, int, float, type(None)})


def by_key(fields: Fields) -> Fields:
    return {key: value for name, value in fields.items() if (key := header_key(name))}


def first_field(fields: Fields, names: Iterable[str], kind: Any = object) -> Any:
    values = (fields.get(name) for name in names)
    return next((v for v in values if v is not None and isinstance(v, kind)), None)


def are_tags(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and _SCALARS.issuperset(map(type, value))


def label_field(fields: Fields, record: Record, options: ReadOptions) -> str:
    """The key of the record's tags or spans, or "" if it has neither.

    Beside a raw text, a list of names may be its categories, so spans come first.
    """
    if options.column is not None:
        return header_key(str(options.column))
    tags = [name for name in NAMES[str(options.task)] if are_tags(fields.get(name))]
    if record.words is None and options.target and options.target.labels_spans:
        tags = [name for name in tags if any(is_entity_tag(str(tag)) for tag in fields[name])]
    lists = {n: v for n, v in fields.items() if isinstance(v, list) and not are_tags(v)}
    spans = [name for name in _SPAN_FIELDS if lists.get(name)]
    spans += (
        name
        for name, values in lists.items()
        if values and is_span(values[0]) and name not in (*TOKEN_FIELDS, "sents", "sentences")
    )
    empty = [name for name in (*_SPAN_FIELDS, *NAMES[str(options.task)]) if lists.get(name) == []]
    ranked = spans + empty + tags if record.words is None else tags + spans + empty
    return next(iter(ranked), "")
