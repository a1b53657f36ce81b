"""One span of a JSON record, in the spelling of any of the tools."""

from collections.abc import Iterator
from typing import Any

from spacy_taskoov.corpora.files.source import Source
from spacy_taskoov.corpora.findings import quote
from spacy_taskoov.corpora.formats.tagging import label_name
from spacy_taskoov.corpora.records import Span

_KEYS = (
    ("start", "start_offset", "startOffset", "start_char", "begin", "start_idx", "token_start"),
    ("end", "end_offset", "endOffset", "end_char", "end_idx", "token_end"),
    ("label", "labels", "hypertextlabels", "type", "entity_type", "tag", "entity_group", "entity"),
)
_PAIR_KEYS = ("span", "offsets", "offset", "pos", "position")


def is_span(value: Any) -> bool:
    start, end, _ = _parts(value)
    return start is not None and end is not None


def quoted_text(value: Any) -> tuple[int, str] | None:
    """A span's start and the text that it says it covers."""
    start, text = _parts(value)[0], _text(value)
    return None if start is None or text is None else (start, text)


def read_spans(source: Source, line: int, values: Any) -> Iterator[Span]:
    if not isinstance(values, list):
        raise source.error(line, f"expected a list of spans, but found {quote(values)}.")
    for value in values:
        start, end, labels = _parts(value)
        is_rejected = isinstance(value, dict) and value.get("answer", "accept") != "accept"
        if start is None or end is None:
            yield Span(-1, -1, None, _text(value))  # It is listed when it fits nowhere.
        elif labels in ([], "", None) or is_rejected:
            source.note("Spans that were rejected or have no label, left unlabelled", line)
            yield Span(start, end, None, _text(value))
        else:
            for label in labels if isinstance(labels, list) else [labels]:
                yield Span(start, end, _label(source, line, label), _text(value))


def _text(value: Any) -> str | None:
    text = value.get("text") if isinstance(value, dict) else None
    return text if text and isinstance(text, str) else None


def _parts(value: Any) -> tuple[int | None, int | None, Any]:
    if isinstance(value, dict):
        parts = [next((value[key] for key in keys if key in value), None) for keys in _KEYS]
        if parts[0] is None:
            pair: Any = next((value[k] for k in _PAIR_KEYS if isinstance(value.get(k), list)), [])
            pair = pair[0] if len(pair) == 1 and isinstance(pair[0], list) else pair
            parts[:2] = pair if len(pair) == 2 else (None, None)
        value = parts
    if not isinstance(value, list | tuple) or len(value) < 3:
        return None, None, None
    if isinstance(value[0], str) and type(value[2]) is int and _offset(value[0]) is None:
        return _offset(value[1]), value[2], value[0]  # The label comes first.
    return _offset(value[0]), _offset(value[1]), value[2]


def _offset(value: Any) -> int | None:
    """A table that passed through pandas or a spreadsheet has 3.0 or "3" for 3."""
    if type(value) is int:
        return value
    if isinstance(value, str) and len(value) < 12 and value.strip().isdecimal():
        return int(value)
    return int(value) if type(value) is float and value.is_integer() else None


def _label(source: Source, line: int, label: Any) -> str:
    if type(label) is int and source.options.labels is None:
        source.note("Spans whose label is a number, kept as its name (see --labels)", line)
    elif type(label) is int:
        label = label_name(source, str(label), line)
    name = str(label).strip() if type(label) in (int, str) else ""
    if not name or not name.isprintable():
        raise source.error(line, f"expected the name of a label, but found {quote(label)}.")
    return name
