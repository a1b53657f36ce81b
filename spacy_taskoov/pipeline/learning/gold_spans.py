"""Gold spans that may overlap, on the predicted Docs' tokens."""

from collections.abc import Iterator, Sequence

import numpy as np
from spacy.attrs import SENT_START
from spacy.tokens import Span
from spacy.training import Example

from spacy_taskoov.models.span_groups import Row, read_spans
from spacy_taskoov.models.tokens import DocTokens, same_tokens
from spacy_taskoov.pipeline.learning.gold import Gold
from spacy_taskoov.text.layout import Layout
from spacy_taskoov.text.nesting import NestedScheme, assign_levels
from spacy_taskoov.text.schemes import FREE, Spans


def read_gold_spans(examples: Sequence[Example], key: str, *, layout: Layout) -> Gold:
    """`values` is [spans, 4]: start and stop among the kept tokens, place in `labels`, and level.

    An unknown stretch has FREE as its label.
    """
    tokens = DocTokens([example.predicted for example in examples], layout=layout)
    rows: list[Row] = []
    sentence_starts = [np.zeros(0, bool)]
    for example, offset in zip(examples, tokens.offsets.tolist(), strict=False):
        own = read_spans(example.reference, key)
        if same_tokens(example.predicted, example.reference):
            sentence_starts.append(example.reference.to_array(SENT_START) == 1)
        elif len(example.predicted):
            sentence_starts.append(np.array([*map(bool, example.get_aligned_sent_starts())]))
            own = list(_aligned(example, own))
        rows += [(offset + start, offset + stop, label) for start, stop, label in own]
    ranges = np.searchsorted(tokens.kept, [row[:2] for row in rows]).tolist()
    # Sorted by label, so that two labels on one span always take their levels in the same order.
    labels = [label or "" for _, _, label in rows]
    found = sorted({(label, a, b) for label, (a, b) in zip(labels, ranges, strict=True) if a < b})
    known = [row for row in found if row[0]]
    places = {label: i for i, label in enumerate(dict.fromkeys(row[0] for row in known))}
    levels = assign_levels([row[1:] for row in known])
    values = [(a, b, FREE, 0) for label, a, b in found if not label]
    values += [(a, b, places[name], n) for (name, a, b), n in zip(known, levels, strict=True)]
    table = np.array(values, np.int64).reshape(-1, 4)
    return Gold(tokens, table, np.concatenate(sentence_starts), list(places))


def levels_needed(gold: Gold) -> int:
    return int(gold.values[:, 3].max(initial=0)) + 1


def nested_tags(gold: Gold, scheme: NestedScheme) -> np.ndarray:
    """[kept tokens, levels]: tag ids, or FREE."""
    starts, stops, labels, levels = gold.values.T
    ids = np.array([*(scheme.places.get(label, FREE) for label in gold.labels), FREE])
    return scheme.tags(Spans(starts, stops, ids[labels], levels), len(gold.tokens.kept))


def _aligned(example: Example, rows: list[Row]) -> Iterator[Row]:
    """A span that cuts through a predicted token makes the tokens that it touches unknown."""
    alignment = example.alignment.y2x
    for start, stop, label in rows:
        if len(places := alignment[start:stop]):
            span = example.predicted[int(places.min()) : int(places.max()) + 1]
            fits = _letters(span) == _letters(example.reference[start:stop])
            yield span.start, span.end, label if fits else None


def _letters(span: Span) -> int:
    return len("".join(span.text.split()))
