"""Training on some sentences in one case, so that a model does not lean on capitals alone."""

from dataclasses import replace

import numpy as np
import torch

from spacy_taskoov.runtime.batch import Batch

_UPPER_SHARE = 0.2  # Of the recased sequences. The others are lower-cased.


def recased(batch: Batch, share: float) -> Batch:
    """The batch with a random share of its sequences in lower or upper case."""
    if not share:
        return batch
    draws = np.repeat(torch.rand(len(batch.lengths)).numpy(), batch.lengths)
    changes = (draws < share).astype(np.int64) + (draws < share * _UPPER_SHARE)
    if not changes.any():
        return batch
    uses, index = np.unique(batch.index * 3 + changes, return_inverse=True)
    spell = (str, str.lower, str.upper)
    spelled = [spell[use % 3](batch.words[use // 3]) for use in uses.tolist()]
    places = {word: place for place, word in enumerate(dict.fromkeys(spelled))}
    return replace(batch, words=list(places), index=np.array([places[w] for w in spelled])[index])
