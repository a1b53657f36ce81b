"""A bounded store of what depends on one word alone."""

from collections.abc import Callable, Sequence
from itertools import repeat
from weakref import ref

import numpy as np

from spacy_taskoov.runtime.locks import ForkSafeLock

CAPACITY = 20_480  # Words. A network's row takes 2 kB with the default sizes.
_MAX_CHARACTERS = 64 * CAPACITY
_BLOCK = 2048  # Words computed at once.

Tables = tuple[np.ndarray, ...]


class WordCache:
    """Tables with a row for each word. When they are full, the words unused for longest go.

    `make_tables(size)` gives empty tables, and `fill(words, rows, *tables)` writes the words' rows.
    """

    def __init__(self, make_tables: Callable[[int], Tables], fill: Callable[..., None]) -> None:
        self._make_tables, self._fill = make_tables, fill
        self._lock = ForkSafeLock()
        self._start_anew(CAPACITY)

    def _start_anew(self, size: int) -> None:
        """With new tables, since other threads may still be reading the old ones."""
        self._rows: dict[str, int] = {}
        self._readers: list[ref[np.ndarray]] = []
        self._turn = self._characters = 0
        self._tables, self._free = self._make_tables(size), np.arange(size)
        self._words, self._last_turns = np.full(size, "", object), np.zeros(size, np.int64)

    def look_up(self, words: Sequence[str]) -> tuple[Tables, np.ndarray]:
        """The tables, and an array of these words' rows.

        Keep that array while you read the tables: until it is freed, no thread changes those rows.
        """
        with self._lock:
            rows = np.fromiter(map(self._rows.get, words, repeat(-1)), np.int64, len(words))
            self._readers = [reader for reader in self._readers if reader() is not None]
            self._readers.append(ref(rows))
            self._turn += 1
            new = (rows < 0).nonzero()[0]
            if len(new) > len(self._free):
                self._drop_oldest(max(len(new), CAPACITY // 8))
            if len(new) > len(self._free) or (len(new) and self._characters > _MAX_CHARACTERS):
                self._start_anew(max(CAPACITY, len(words)))
                return self.look_up(words)
            for start in range(0, len(new), _BLOCK):
                places = new[start : start + _BLOCK]
                rows[places] = self._add([words[place] for place in places.tolist()], self._fill)
            self._last_turns[rows] = self._turn
            return self._tables, rows

    def take_over(self, other: "WordCache", is_valid: Callable[[Tables], np.ndarray]) -> None:
        """Start with those rows of another cache that `is_valid(tables)` marks."""

        def copy(words: list[str], rows: np.ndarray, *tables: np.ndarray) -> None:
            for table, source in zip(tables, other._tables, strict=True):
                table[rows] = source[kept]

        with other._lock:
            kept = np.fromiter(other._rows.values(), np.int64)
            kept = kept[is_valid(other._tables)[kept]][: len(self._free) // 2]
            self._add(other._words[kept].tolist(), copy)

    def _add(self, words: list[str], fill: Callable[..., None]) -> np.ndarray:
        """A word that is given twice takes two rows."""
        rows, self._free = self._free[: len(words)], self._free[len(words) :]
        fill(words, rows, *self._tables)
        self._words[rows] = np.array(words, object)
        self._rows.update(zip(words, rows.tolist(), strict=True))
        self._characters += sum(map(len, words))
        return rows

    def _drop_oldest(self, count: int) -> None:
        """Free up to that many rows, with those that are free already."""
        for reader in self._readers:
            if (rows := reader()) is not None:
                self._last_turns[rows[rows >= 0]] = self._turn
        count = min(count, len(self._words))
        oldest = np.sort(self._last_turns.argpartition(count - 1)[:count])
        oldest = oldest[self._last_turns[oldest] < self._turn]
        for word in self._words[oldest].tolist():
            self._rows.pop(word, None)
            self._characters -= len(word)
        self._words[oldest], self._last_turns[oldest], self._free = "", 0, oldest
