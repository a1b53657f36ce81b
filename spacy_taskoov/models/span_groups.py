"""Gold spans in `doc.spans`, with the stretches whose labels are unknown.

The group `KEY` holds the spans. A second group, `KEY_unlabelled`, may hold stretches that nobody
has checked: a span may lie there that the first group lacks. A Doc without `KEY` is all unchecked.
"""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import repeat

import numpy as np
from spacy.tokens import Doc, Span

Row = tuple[int, int, str | None]  # A range of tokens and its label, or None if it is unknown.


def unlabelled_key(key: str) -> str:
    return f"{key}_unlabelled"


def label_keys(doc: Doc) -> list[str]:
    """The keys of the Doc's groups, but for those that hold another group's unknown stretches."""
    return sorted(doc.spans.keys() - map(unlabelled_key, doc.spans))


def read_spans(doc: Doc, key: str) -> list[Row]:
    """Each distinct span and unknown stretch, in the order of their starts."""
    if key not in doc.spans:
        return [(0, len(doc), None)] if len(doc) else []
    rows = [(span.start, span.end, span.label_ or None) for span in doc.spans[key]]
    rows += [(span.start, span.end, None) for span in doc.spans.get(unlabelled_key(key), ())]
    return sorted((row for row in dict.fromkeys(rows) if row[0] < row[1]), key=lambda row: row[0])


def covered(rows: Iterable[Row], tokens: int, *, known: bool) -> np.ndarray:
    """[tokens]: does the token lie in a span, or with `known=False`, in an unknown stretch?"""
    flags = np.zeros(tokens, bool)
    for start, stop, label in rows:
        if (label is not None) == known:
            flags[start:stop] = True
    return flags


def unknown_stretches(flags: np.ndarray) -> list[Row]:
    """The runs of tokens whose flag is set."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
    return [(start, stop, None) for start, stop in edges.tolist()]


def scored_spans(doc: Doc, key: str) -> list[tuple[Span, float | None]]:
    """A group's spans with the scores that a span categorizer left, if they still fit it."""
    group = doc.spans.get(key)
    if not group:
        return []
    scores = np.ravel(group.attrs.get("scores", ())).tolist()
    return list(zip(group, scores if len(scores) == len(group) else repeat(None), strict=False))


def write_spans(doc: Doc, key: str, rows: Iterable[Row]) -> Doc:
    spans = [Span(doc, start, stop, label or "") for start, stop, label in rows]
    doc.spans[key] = [span for span in spans if span.label]
    if unknown := [span for span in spans if not span.label]:
        doc.spans[unlabelled_key(key)] = unknown
    return doc


def rename_spans(doc: Doc, key: str) -> None:
    """Move the one group that a reader has made to another key."""
    for old in set(label_keys(doc)) - {key}:
        rows = read_spans(doc, old)
        doc.spans.clear()
        write_spans(doc, key, rows)


def copy_spans(source: Doc, pieces: Sequence[Doc], bounds: Sequence[int] = (0,)) -> None:
    """Give the source's span groups to the Docs that copy its tokens from each of `bounds` on.

    A span that does not fit in one piece becomes an unknown stretch in each that it touches.
    """
    for key in label_keys(source):
        rows: list[list[Row]] = [[] for _ in pieces]
        for start, stop, label in read_spans(source, key):
            first, last = (bisect_right(bounds, i, hi=len(pieces)) - 1 for i in (start, stop - 1))
            for number in range(first, last + 1):
                offset = bounds[number]
                place = max(start - offset, 0), min(stop - offset, len(pieces[number]))
                rows[number].append((*place, label if first == last else None))
        for piece, own in zip(pieces, rows, strict=True):
            write_spans(piece, key, own)
