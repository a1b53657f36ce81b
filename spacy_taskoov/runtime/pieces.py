"""A pretrained transformer's input table, used as a fixed feature of each word."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from spacy_taskoov.runtime.materials import State

PIECES = "pieces"  # The name of its State.

_LONGEST_WORD = 60
_COUNT_CLASSES = 6


class PieceTable(State):
    """meta["tokenizer"] is `tokenizers` JSON, and arrays["table"] is [subwords, width] float16."""

    def __init__(self, meta: dict[str, Any], arrays: dict[str, Any]) -> None:
        from tokenizers import Tokenizer

        super().__init__(meta, arrays)
        self.table = np.asarray(arrays["table"])
        self.width = self.table.shape[1] + _COUNT_CLASSES
        self._splitter = Tokenizer.from_str(meta["tokenizer"])
        self._splitter.no_padding()
        self._splitter.no_truncation()

    def features(self, words: Sequence[str]) -> np.ndarray:
        """[words, width]: the mean of each word's subword rows, and how many there are."""
        # The space tells byte-level tokenizers that a word starts here.
        texts = [" " + (word.lstrip("#@") or word)[:_LONGEST_WORD] for word in words]
        pieces = self._splitter.encode(texts, is_pretokenized=True, add_special_tokens=False)
        ids, owners = np.array([pieces.ids, pieces.word_ids], np.int64)
        counts = np.bincount(owners, minlength=len(words))
        found, starts = self.table[ids].astype(np.float32), counts.cumsum() - counts
        sums = np.zeros((len(words), found.shape[1]), np.float32)
        for place in range(counts.max(initial=0)):
            longer = (counts > place).nonzero()[0]
            sums[longer] += found[starts[longer] + place]
        sums /= np.maximum(counts, 1, dtype=np.float32)[:, None]
        classes = np.minimum(counts, _COUNT_CLASSES).clip(1)[:, None] == 1 + np.arange(
            _COUNT_CLASSES
        )
        return np.concatenate([sums, classes], axis=1)
