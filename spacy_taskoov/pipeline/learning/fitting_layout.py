"""The layout rules of a new network: all of them, apart from those that its labels contradict."""

from collections import Counter
from itertools import compress

import numpy as np
from spacy.attrs import ORTH

from spacy_taskoov.models.tokens import DocTokens
from spacy_taskoov.text.layout import BOUNDARIES, HIDDEN, Layout, token_kind
from spacy_taskoov.text.schemes import BiluoScheme, Scheme, Spans
from spacy_taskoov.text.stand_ins import stand_in

_LEAST = 2  # One label alone may be a slip.
_LABELLED_SHARE = 0.1  # Of the tokens of one kind.
_CROSSING_SHARE = 0.01  # Of all spans.
_KNOWN_COUNT, _KNOWN_SHARE = 20, 0.001  # A mark needs both to be learned. Of all tokens.
_KNOWN_IN_SPANS = 5  # With fewer, as from one `Yahoo!`, every name would take the mark in.


def fit_layout(tokens: DocTokens, tags: np.ndarray, scheme: Scheme) -> Layout:
    """`tokens` hides only whitespace, and `tags` are the gold labels of its kept tokens.

    Markup that is often labelled, such as `[1]` as a citation, stays visible. A boundary goes if
    spans cross it more often than it parts two of them, as in addresses over several lines.
    """
    spans = scheme.spans(tags)
    texts = [doc.vocab.strings[key] for doc in tokens.docs for key in doc.to_array(ORTH).tolist()]
    kinds = np.array([token_kind(text) for text in texts], object)
    firsts, lasts = tokens.kept[spans.starts], tokens.kept[spans.stops - 1]
    present, labelled = Counter(kinds), Counter(kinds[np.union1d(firsts, lasts)])
    dropped = {
        kind
        for kind, count in labelled.items()
        if count >= max(_LEAST, _LABELLED_SHARE * present[kind])
    }

    breaks = np.flatnonzero(DocTokens(tokens.docs).breaks)
    open_spans = np.searchsorted(np.sort(firsts), breaks) - np.searchsorted(np.sort(lasts), breaks)
    crossed = Counter(kinds[breaks[open_spans > 0]])
    parting = Counter(kinds[breaks[np.isin(breaks - 1, lasts) & np.isin(breaks + 1, firsts)]])
    least = max(_LEAST, _CROSSING_SHARE * len(firsts))
    dropped |= {kind for kind, count in crossed.items() if count >= least and count > parting[kind]}
    marks = _known_marks(tokens, spans) if isinstance(scheme, BiluoScheme) else None
    return Layout((HIDDEN | BOUNDARIES) - dropped, known_marks=marks)


def _known_marks(tokens: DocTokens, spans: Spans) -> frozenset[str]:
    """The marks that are common, or often part of a span. A single quote has to open the span."""
    steps = np.zeros(len(tokens.index) + 1, np.int64)
    np.add.at(steps, spans.starts, 1)
    np.add.at(steps, spans.stops, -1)
    present, inside, first = (
        np.bincount(index, minlength=len(tokens.words))
        for index in (
            tokens.index,
            tokens.index[steps.cumsum()[:-1] > 0],
            tokens.index[spans.starts],
        )
    )
    is_quote = np.array([word == "'" for word in tokens.words], bool)
    in_spans = inside >= np.maximum(_KNOWN_IN_SPANS, _LABELLED_SHARE * present)
    is_common = present >= max(_KNOWN_COUNT, _KNOWN_SHARE * len(tokens.index))
    known = compress(tokens.words, is_common | np.where(is_quote, first >= _LEAST, in_spans))
    return frozenset(word for word in known if word == "'" or stand_in(word))
