"""Document context: a rare word leans to the label that its other mentions in the Doc suggest."""

import numpy as np

from spacy_taskoov.runtime.batch import Batch
from spacy_taskoov.text.schemes import Scheme

_FLOOR = 0.02  # Added to a probability, so that no one mention can rule a label out.


def pool_mentions(
    emissions: np.ndarray, rare: np.ndarray, batch: Batch, scheme: Scheme, weight: float
) -> None:
    """Add weight * sum(log P(label) at the word's other mentions) / mentions to [tokens, tags].

    If spans nest, only the first level's tags change: what holds a name differs between mentions.
    """
    if not weight or batch.docs is None:
        return
    tokens = rare.nonzero()[0]
    keys = batch.docs[tokens] * len(batch.words) + batch.index[tokens]
    order = keys.argsort(kind="stable")
    keys = keys[order]
    is_repeat = keys[1:] == keys[:-1]
    if not is_repeat.any():
        return
    has_earlier, has_later = np.append(False, is_repeat), np.append(is_repeat, False)
    tokens = tokens[order][has_earlier | has_later]
    firsts = np.flatnonzero(~has_earlier[has_earlier | has_later])  # Of each word's mentions.
    sizes = np.diff(firsts, append=len(tokens))
    scores, kinds = emissions[tokens, : scheme.size], scheme.kinds()
    by_tag = np.exp(scores - scores.max(axis=1, keepdims=True))
    by_label = np.add.reduceat(by_tag, np.unique(kinds, return_index=True)[1], axis=1)
    votes = np.log(by_label / by_label.sum(axis=1, keepdims=True) + _FLOOR)
    others = np.add.reduceat(votes, firsts).repeat(sizes, axis=0) - votes
    emissions[tokens, : scheme.size] += (weight * others / sizes.repeat(sizes)[:, None])[:, kinds]
