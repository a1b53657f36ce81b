"""The layout rules of a new network: all of them, apart from those that its labels contradict."""

from collections import Counter

import numpy as np
from spacy.attrs import ORTH

from spacy_taskoov.models.tokens import DocTokens
from spacy_taskoov.text.layout import BOUNDARIES, HIDDEN, Layout, token_kind
from spacy_taskoov.text.schemes import Spans

_LEAST = 2  # One label alone may be a slip.
_LABELLED_SHARE = 0.1  # Of the tokens of one kind.
_CROSSING_SHARE = 0.01  # Of all spans.


def fit_layout(tokens: DocTokens, spans: Spans) -> Layout:
    """`tokens` hides only whitespace, and `spans` are the gold labels of its kept tokens.

    Markup that is often labelled, such as `[1]` as a citation, stays visible. A boundary goes if
    spans cross it more often than it parts two of them, as in addresses over several lines.
    """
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
    return Layout((HIDDEN | BOUNDARIES) - dropped)
