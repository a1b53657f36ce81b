"""The two kinds of feature.

A feature's weights are saved and trained with the network, and any other data goes in a `State`.
When training meets new words or labels, the feature is built again, and each old weight is copied
into the start of the new one with the same name.
"""

import torch
from torch import Tensor, nn

from spacy_taskoov.runtime.batch import Batch
from spacy_taskoov.text.vocabulary import Spellings


class WordFeature(nn.Module):
    """Depends on the word alone, so it is computed once for each distinct word of a batch."""

    width: int

    def forward(self, spellings: Spellings) -> Tensor:
        """[words, width]"""
        raise NotImplementedError


class TokenFeature(nn.Module):
    """Depends on the token's place in the text, as a match of several words does."""

    width: int

    def forward(self, batch: Batch) -> Tensor:
        """[tokens, width]"""
        raise NotImplementedError


def table(size: int, width: int, scale: float) -> nn.Parameter:
    """A [size, width] embedding table with this standard deviation."""
    return nn.Parameter(torch.randn(size, width) * scale)
