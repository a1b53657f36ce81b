"""One span of a JSON record, in the spelling of any of the tools."""

from collections.abc import Iterator
from typing import Any

from spacy_taskoov.corpora.findings import quote
from spacy_taskoov.corpora.formats.offsets import Span
from spacy_taskoov.corpora.formats.tagging import label_name
from spacy_taskoov.corpora.source import Source

_KEYS = (
    ("start", "start_offset", "startOffset", "start_char", "begin"),
    ("end", "end_offset", "endOffset", "end_char"),
    ("label", "labels", "type", "tag", "entity_group", "entity"),
)


def is_span(value: Any) -> bool:
    start, end, _ = _parts(value)
    return start is not None and end is not None


def read_spans(source: Source, line: int, values: Any) -> Iterator[Span]:
    if not isinstance(values, list):
        raise source.error(line, f"expected a list of spans, but found {quote(values)}.")
    for value in values:
        start, end, labels = _parts(value)
        if start is None or end is None or labels is None:
            raise source.error(
                line, f"expected a span with a start, an end and a label, but found {quote(value)}."
            )
        fields = value if isinstance(value, dict) else {}
        text = fields["text"] if isinstance(fields.get("text"), str) and fields["text"] else None
        if fields.get("answer", "accept") != "accept" or labels in ([], ""):
            source.note("Spans that were rejected or have no label, left unlabelled", line)
            yield Span(start, end, None, text)
            continue
        for label in labels if isinstance(labels, list) else [labels]:
            yield Span(start, end, _label(source, line, label), text)


def _parts(value: Any) -> tuple[int | None, int | None, Any]:
    if isinstance(value, dict):
        value = [next((value[key] for key in keys if key in value), None) for keys in _KEYS]
    if not isinstance(value, list) or len(value) < 3:
        return None, None, None
    return _offset(value[0]), _offset(value[1]), value[2]


def _offset(value: Any) -> int | None:
    """A table that passed through pandas or a spreadsheet has 3.0 or "3" for 3."""
    if isinstance(value, str) and len(value) < 12 and value.strip().isdecimal():
        return int(value)
    whole = type(value) is int or (type(value) is float and value.is_integer())
    return int(value) if whole else None


def _label(source: Source, line: int, label: Any) -> str:
    if type(label) is int and source.options.labels is None:
        source.note("Spans whose label is a number, kept as its name (see --labels)", line)
    elif type(label) is int:
        label = label_name(source, str(label), line)
    if (
        type(label) not in (int, str)
        or not str(label).strip().isprintable()
        or not str(label).strip()
    ):
        raise source.error(line, f"expected the name of a label, but found {quote(label)}.")
    return str(label).strip()
