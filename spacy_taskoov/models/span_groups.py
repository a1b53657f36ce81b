"""Gold spans in `doc.spans`, with the stretches whose labels are unknown.

The group `KEY` holds the spans. A second group, `KEY_unlabelled`, may hold stretches that nobody
has checked: a span may lie there that the first group lacks. A Doc without `KEY` is all unchecked.
"""

from bisect import bisect_right
from collections.abc import Iterable, Sequence

from spacy.tokens import Doc, Span

Row = tuple[int, int, str | None]  # A range of tokens and its label, or None if it is unknown.


def unlabelled_key(key: str) -> str:
    return f"{key}_unlabelled"


def read_spans(doc: Doc, key: str) -> list[Row]:
    """Each distinct span and unknown stretch, in the order of their starts."""
    if key not in doc.spans:
        return [(0, len(doc), None)] if len(doc) else []
    rows = [(span.start, span.end, span.label_ or None) for span in doc.spans[key]]
    rows += [(span.start, span.end, None) for span in doc.spans.get(unlabelled_key(key), ())]
    return sorted((row for row in dict.fromkeys(rows) if row[0] < row[1]), key=lambda row: row[0])


def write_spans(doc: Doc, key: str, rows: Iterable[Row]) -> Doc:
    spans = [Span(doc, start, stop, label or "") for start, stop, label in rows]
    doc.spans[key] = [span for span in spans if span.label]
    if unknown := [span for span in spans if not span.label]:
        doc.spans[unlabelled_key(key)] = unknown
    return doc


def copy_spans(source: Doc, pieces: Sequence[Doc], bounds: Sequence[int] = (0,)) -> None:
    """Give the source's span groups to the Docs that copy its tokens from each of `bounds` on.

    A span that does not fit in one piece becomes an unknown stretch in each that it touches.
    """
    for key in source.spans.keys() - map(unlabelled_key, source.spans):
        rows: list[list[Row]] = [[] for _ in pieces]
        for start, stop, label in read_spans(source, key):
            first, last = (bisect_right(bounds, i, hi=len(pieces)) - 1 for i in (start, stop - 1))
            for number in range(first, last + 1):
                offset = bounds[number]
                place = max(start - offset, 0), min(stop - offset, len(pieces[number]))
                rows[number].append((*place, label if first == last else None))
        for piece, own in zip(pieces, rows, strict=True):
            write_spans(piece, key, own)
