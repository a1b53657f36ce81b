"""A bounded store of everything that a network computes from one word alone."""

import threading
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from spacy_taskoov.nn.network import Network

CAPACITY = 32_768  # Words. Each takes about 3 kB with the default sizes.
_MAX_CHARACTERS = 64 * CAPACITY
_BLOCK = 512  # Words computed at once, so that their characters stay in the processor's cache.


class WordRows(NamedTuple):
    counts: Tensor  # [words]
    vectors: Tensor  # [words, word width]
    spelling: Tensor  # [words, spelling width]
    forms: Tensor  # [words, form width]
    projected: Tensor  # [words, first layer's width]: the word's share of the encoder's input.


class WordCache:
    """Holds one set of weights' results. It starts anew when full, as common words soon return."""

    def __init__(self, network: Network) -> None:
        self._network = network
        chars = network.teacher.spelling.chars
        self._folded = chars.folded() if chars else None
        self._slots: dict[str, int] = {}
        self._characters = 0
        self._tables: WordRows | None = None
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._slots)

    def look_up(self, words: Sequence[str]) -> tuple[WordRows, np.ndarray]:
        """Tables, and the [words] rows of these distinct words. A row is never written again."""
        if len(words) > CAPACITY:
            return self._compute(words), np.arange(len(words))
        with self._lock:
            if len(self._slots) + len(words) > CAPACITY or self._characters > _MAX_CHARACTERS:
                self._slots, self._characters, self._tables = {}, 0, None
            new = [word for word in words if word not in self._slots]
            for start in range(0, len(new), _BLOCK):
                self._add(new[start : start + _BLOCK])
            assert self._tables is not None
            return self._tables, np.fromiter(map(self._slots.__getitem__, words), int, len(words))

    def _add(self, words: Sequence[str]) -> None:
        computed, first = self._compute(words), len(self._slots)
        if self._tables is None:
            self._tables = WordRows(*(t.new_empty(CAPACITY, *t.shape[1:]) for t in computed))
        for table, part in zip(self._tables, computed, strict=True):
            table[first : first + len(words)] = part
        self._slots.update(zip(words, range(first, first + len(words)), strict=True))
        self._characters += sum(map(len, words))

    def _compute(self, words: Sequence[str]) -> WordRows:
        teacher, oov = self._network.teacher, self._network.oov
        spellings = self._network.vocabulary.spell(words)
        vectors = teacher.word_vectors(spellings, np.arange(len(words)))
        spelling = teacher.spelling(spellings, self._folded)
        forms = oov.spell(spellings, spelling) if oov else spelling[:, :0]
        inputs, layer = torch.cat([vectors, spelling], dim=1), teacher.encoder.project
        projected = torch.addmm(layer.bias, inputs, layer.weight[:, : inputs.shape[1]].T)
        return WordRows(torch.from_numpy(spellings.counts), vectors, spelling, forms, projected)
