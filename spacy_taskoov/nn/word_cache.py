"""A bounded store of everything that a network computes from one word alone."""

import threading
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from spacy_taskoov.nn.batch import is_compiled
from spacy_taskoov.nn.network import Network, WordRows

CAPACITY = 32_768  # Words. Each takes about 2 kB with the default sizes.
_MAX_CHARACTERS = 64 * CAPACITY
_BLOCK = 512  # Words computed at once, so that their characters stay in the processor's cache.


class WordCache:
    """The WordRows of one set of weights. When full it is emptied, as common words soon return."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._frozen = [feature.frozen() for feature in network.teacher.word_features.values()]  # type: ignore[operator]
        self._slots: dict[str, int] = {}
        self._characters = self._shift_below = 0
        self._tables: WordRows | None = None
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._slots)

    def look_up(self, words: Sequence[str], replace_below: int) -> tuple[WordRows, np.ndarray]:
        """Tables, and the [words] rows of these distinct words. A row is never written again."""
        oov = self._network.oov
        shift_below = replace_below if oov and oov.gives_shifts else 0
        if len(words) > CAPACITY:
            return self._compute(words, shift_below), np.arange(len(words))
        with self._lock:
            is_full = len(self._slots) + len(words) > CAPACITY or self._characters > _MAX_CHARACTERS
            if is_full or shift_below != self._shift_below:
                self._shift_below = shift_below
                self._slots, self._characters, self._tables = {}, 0, None
            new = [word for word in words if word not in self._slots]
            for start in range(0, len(new), _BLOCK):
                self._add(new[start : start + _BLOCK])
            assert self._tables is not None
            return self._tables, np.fromiter(map(self._slots.__getitem__, words), int, len(words))

    def _add(self, words: Sequence[str]) -> None:
        computed, first = self._compute(words, self._shift_below), len(self._slots)
        if self._tables is None:
            self._tables = WordRows(*map(_empty_table, computed))
        for table, part in zip(self._tables, computed, strict=True):
            if part.numel():
                table[first : first + len(words)] = part
        self._slots.update(zip(words, range(first, first + len(words)), strict=True))
        self._characters += sum(map(len, words))

    def _compute(self, words: Sequence[str], shift_below: int) -> WordRows:
        spellings = self._network.vocabulary.spell(words)
        return self._network.cached_rows(spellings, self._frozen, shift_below)


def _empty_table(like: Tensor) -> Tensor:
    """numpy asks the system for large memory pages, which fill and read faster than torch's."""
    shape = CAPACITY, *like.shape[1:]
    if is_compiled(like):
        return torch.from_numpy(np.empty(shape, np.float32))
    return like.new_empty(shape)
