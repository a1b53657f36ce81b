"""Document context: a rare word leans to the label that its other mentions in the Doc suggest."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from spacy_taskoov.nn.batch import Batch, rows
from spacy_taskoov.text.schemes import Scheme

_FLOOR = 0.02  # Added to a probability, so that no one mention can rule a label out.


def pool_mentions(
    emissions: Tensor, rare: np.ndarray, batch: Batch, scheme: Scheme, weight: float
) -> Tensor:
    """Add weight * sum(log P(label) at the word's other mentions) / mentions to [tokens, tags].

    If spans nest, only the first level's tags change: what holds a name differs between mentions.
    """
    if not weight or batch.docs is None:
        return emissions
    tokens = np.flatnonzero(rare)
    keys = batch.docs[tokens] * len(batch.words) + batch.index[tokens]
    _, groups, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    repeated = sizes[groups] > 1
    if not repeated.any():
        return emissions
    tokens, groups, device = tokens[repeated], groups[repeated], emissions.device
    kinds = torch.as_tensor(scheme.kinds(), device=device)
    by_tag = rows(emissions, tokens)[:, : scheme.size].softmax(dim=1)
    votes = torch.zeros_like(by_tag).index_add_(1, kinds, by_tag)[:, kinds].add_(_FLOOR).log_()
    totals = votes.new_zeros(len(sizes), scheme.size)
    totals.index_add_(0, torch.as_tensor(groups, device=device), votes)
    others = (rows(totals, groups) - votes) / torch.as_tensor(sizes[groups, None], device=device)
    others = pad(others, (0, emissions.shape[1] - scheme.size))
    return emissions.index_add(0, torch.as_tensor(tokens, device=device), others, alpha=weight)
