"""A bounded store of what depends on one word alone."""

from collections.abc import Callable, Sequence
from itertools import repeat

import numpy as np

from spacy_taskoov.runtime.locks import ForkSafeLock

CAPACITY = 32_768  # Words. A network's row takes 2 kB with the default sizes.
_MAX_CHARACTERS = 64 * CAPACITY
_BLOCK = 480  # Words computed at once, so that their features stay in the processor's cache.

Tables = tuple[np.ndarray, ...]


class WordCache:
    """Tables with a row for each word. When full it is emptied, as common words soon return.

    `make_tables(rows)` gives empty tables, and `fill(words, *tables)` writes the words' rows.
    """

    def __init__(self, make_tables: Callable[[int], Tables], fill: Callable[..., None]) -> None:
        self._make_tables, self._fill = make_tables, fill
        self._slots: dict[str, int] = {}
        self._rows = self._characters = 0
        self._tables = make_tables(CAPACITY)
        self._lock = ForkSafeLock()

    def look_up(self, words: Sequence[str]) -> tuple[Tables, np.ndarray]:
        """The tables, and the [words] rows of these words. A row never changes."""
        with self._lock:
            slots = np.fromiter(map(self._slots.get, words, repeat(-1)), np.int64, len(words))
            new = (slots < 0).nonzero()[0]
            if not len(new):
                return self._tables, slots
            first = self._rows
            if first + len(new) > len(self._tables[0]) or self._characters > _MAX_CHARACTERS:
                # Other threads may still be reading the old tables.
                self._slots, self._rows, self._characters = {}, 0, 0
                self._tables = self._make_tables(max(CAPACITY, len(words)))
                first, new = 0, np.arange(len(words))
            self._add([words[place] for place in new.tolist()], first)
            slots[new] = np.arange(first, first + len(new))
            return self._tables, slots

    def _add(self, words: list[str], first: int) -> None:
        for start in range(0, len(words), _BLOCK):
            block = words[start : start + _BLOCK]
            rows = slice(first + start, first + start + len(block))
            self._fill(block, *(table[rows] for table in self._tables))
        self._rows = first + len(words)  # A word that is given twice takes two.
        self._slots.update(zip(words, range(first, first + len(words)), strict=True))
        self._characters += sum(map(len, words))
