"""A pretrained transformer's input table, used as a fixed feature of each word."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, one_hot

from spacy_taskoov.nn.features.base import WordFeature
from spacy_taskoov.nn.materials import State
from spacy_taskoov.text.vocabulary import Spellings

_LONGEST_WORD = 60
_COUNT_CLASSES = 6


class PieceTable(State):
    """meta["tokenizer"] is `tokenizers` JSON, and arrays["table"] is [subwords, width] float16."""

    def __init__(self, meta: dict[str, Any], arrays: dict[str, Tensor]) -> None:
        from tokenizers import Tokenizer

        super().__init__(meta, arrays)
        self.table = arrays["table"]
        self.width = self.table.shape[1] + _COUNT_CLASSES
        self._splitter = Tokenizer.from_str(meta["tokenizer"])
        self._splitter.no_padding()
        self._splitter.no_truncation()

    def features(self, words: Sequence[str]) -> Tensor:
        """[words, width]: the mean of each word's subword rows, and how many there are."""
        # The space tells byte-level tokenizers that a word starts here.
        texts = [" " + (word.lstrip("#@") or word)[:_LONGEST_WORD] for word in words]
        pieces = self._splitter.encode(texts, is_pretokenized=True, add_special_tokens=False)
        flat, owners = torch.from_numpy(np.array([pieces.ids, pieces.word_ids], np.int64))
        counts = owners.bincount(minlength=len(words))
        found = self.table.index_select(0, flat).float()
        means = embedding_bag(torch.arange(len(flat)), found, counts.cumsum(0) - counts)
        return torch.cat([means, one_hot(counts.clamp(1, _COUNT_CLASSES) - 1, _COUNT_CLASSES)], 1)


class PieceFeature(WordFeature):
    """A linear map of `PieceTable.features`."""

    def __init__(self, *, pieces: PieceTable, width: int) -> None:
        super().__init__()
        self.pieces, self.width = pieces, width
        self.linear = nn.Linear(pieces.width, width)

    def forward(self, spellings: Spellings) -> Tensor:
        return self.linear(self.pieces.features(spellings.words).to(self.linear.weight.device))
