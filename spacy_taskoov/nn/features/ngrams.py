"""A bag of a word's character n-grams."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from spacy_taskoov.nn.features.base import WordFeature, table
from spacy_taskoov.text.vocabulary import Spellings


class NgramBag(WordFeature):
    """The sum or mean of the vectors of a word's character n-grams."""

    def __init__(self, *, ngrams: int, width: int, dropout: float, mode: str) -> None:
        super().__init__()
        self.table = table(ngrams + 1, width, 0.02)  # With a spare row, it is never empty.
        self.width, self.dropout, self.mode = width, dropout, mode

    def forward(self, spellings: Spellings) -> Tensor:
        """[words, width]"""
        ngrams, offsets, scale = spellings.ngrams, spellings.ngram_offsets, 1.0
        if self.training and self.dropout:
            kept = torch.rand(len(ngrams)).numpy() >= self.dropout
            ngrams, offsets = ngrams[kept], np.append(0, kept.cumsum())[offsets]
            scale = 1 / (1 - self.dropout) if self.mode == "sum" else 1.0
        ids, starts = (torch.as_tensor(a, device=self.table.device) for a in (ngrams, offsets))
        vectors = self.table if self.training else self.table.detach()  # Detached is faster.
        return embedding_bag(ids, vectors, starts, mode=self.mode, sparse=True) * scale
