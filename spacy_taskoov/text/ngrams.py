"""A word's character n-grams, and finding those that a model has rows for."""

from collections.abc import Sequence

import numpy as np

from spacy_taskoov import kernels
from spacy_taskoov.text.words import CLIPPED_LENGTH, clip


def ngrams_of(key: str, longest: int) -> list[str]:
    """By start, and then by length. Two control characters mark the word's ends."""
    text = f"\x02{key}\x03"
    starts, sizes = range(len(text)), range(1, longest + 1)
    return [text[i : i + n] for i in starts for n in sizes if i + n <= len(text)]


class NgramIndex:
    def __init__(self, ngrams: Sequence[str]) -> None:
        self._longest = max(map(len, ngrams), default=0)
        self._table = self._rows = None
        if kernels.native:
            self._table = np.full((2 << len(ngrams).bit_length(), 2), -1, np.int64)
            kernels.native.index_ngrams(list(ngrams), self._table)
        else:
            self._rows = {gram: row for row, gram in enumerate(ngrams)}

    def find(self, keys: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """The rows of these words' listed n-grams, end to end, and each word's offset there."""
        offsets = np.empty(len(keys), np.int64)
        if self._rows is None:
            rows = np.empty(len(keys) * (CLIPPED_LENGTH + 2) * self._longest, np.int64)
            count = kernels.native.find_ngrams(keys, self._table, self._longest, rows, offsets)
            return rows[: int(count)], offsets
        found: list[int] = []
        for number, key in enumerate(clip(keys)):
            offsets[number] = len(found)
            found += (self._rows[g] for g in ngrams_of(key, self._longest) if g in self._rows)
        return np.array(found, np.int64), offsets
