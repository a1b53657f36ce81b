"""The store of pooled vectors by word, for `pooled_memory`."""

import hashlib
import math
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from spacy_taskoov.errors import check_choice, check_integer, check_number
from spacy_taskoov.kernels.pooling import CONTINUE, FRESH, add_and_pool
from spacy_taskoov.text.identity import word_hash

POOLINGS = ("mean", "min", "max")
_LONGEST_WORD = 100

State = tuple[dict[str, Any], dict[str, np.ndarray]]  # What is stored as JSON, and as arrays.


@dataclass(frozen=True)
class Settings:
    pooling: str = "mean"
    max_words: int = 100_000
    half_life: float | None = None

    def __post_init__(self) -> None:
        check_choice("pooling", self.pooling, POOLINGS)
        check_integer("max_words", self.max_words, 1)
        if self.half_life is not None:
            check_number("half_life", self.half_life, 1)


@dataclass
class _RestorePoint:
    size: int
    clock: int
    # Rows as they were before their first change: (rows, words, values, weights, stamps).
    changed: list[tuple[Any, ...]] = field(default_factory=list)


class Table:
    """Aggregates by the hash of the exact text. At the cap, the word mentioned longest ago leaves.

    Everything, eviction included, happens token by token, so it cannot matter how a stream of
    words is cut into calls.
    """

    def __init__(self, width: int, settings: Settings) -> None:
        self.width = width
        self.settings = settings
        self._clock = 0
        self._rows: OrderedDict[int, int] = OrderedDict()  # Least recently mentioned first.
        self._words: list[int] = []  # Each row's hash.
        self._values = np.zeros((0, width), np.float32)
        self._weights = np.zeros(0, np.float64)
        self._stamps = np.zeros(0, np.int64)
        self._point: _RestorePoint | None = None

    def __len__(self) -> int:
        return len(self._words)

    def get(self, word: str) -> tuple[float, np.ndarray] | None:
        """The weight of a word's mentions and its aggregate [width], as of its last mention."""
        row = self._rows.get(word_key(word))
        return None if row is None else (float(self._weights[row]), self._values[row].copy())

    def add(
        self, words: Sequence[str], vectors: np.ndarray, base: "Table | None" = None
    ) -> np.ndarray:
        """Add `vectors` [words, width], and return each word's aggregate just after its turn.

        A word that is new here starts from its aggregate in `base`, which is only read.
        """
        rows, origins, arrivals = self._place(words, {} if base is None else base._rows)
        self._save_rows(rows)
        self._words.extend([0] * (len(self._rows) - len(self._words)))
        for row, word in arrivals.items():
            self._words[row] = word
        self._reserve(len(self._words))
        return self._fold(vectors, rows, origins, self if base is None else base)

    def peek(self, words: Sequence[str], vectors: np.ndarray) -> np.ndarray:
        """Pool each of `vectors` [words, width] with its word's aggregate, and keep nothing."""
        origins = np.array([self._rows.get(word_key(word), FRESH) for word in words], np.int64)
        scratch = Table(self.width, self.settings)
        scratch._reserve(1)
        return scratch._fold(vectors, np.zeros_like(origins), origins, self)

    def mark(self) -> None:
        """Set the restore point. Keeping it costs at most one copy of each existing row."""
        self._point = _RestorePoint(len(self), self._clock)

    def roll_back(self) -> None:
        """Undo everything since `mark`, evictions included."""
        point, self._point = self._point, None
        if point is None or point.clock == self._clock:
            return
        for rows, words, values, weights, stamps in point.changed:
            self._values[rows], self._weights[rows], self._stamps[rows] = values, weights, stamps
            for row, word in zip(rows.tolist(), words, strict=True):
                self._words[row] = word
        del self._words[point.size :]
        self._clock = point.clock
        self._index()

    def overwrite(self, newer: "Table") -> None:
        """Take the aggregates of `newer`, and keep those of the words that it lacks."""
        old = [row for word, row in self._rows.items() if word not in newer._rows]
        new = list(newer._rows.values())
        self._fill(
            [self._words[row] for row in old] + list(newer._rows),
            np.concatenate([self._values[old], newer._values[new]]),
            np.concatenate([self._weights[old], newer._weights[new]]),
            np.concatenate([self._stamps[old], newer._stamps[new] + self._clock]),
        )
        self._clock += newer._clock

    def state(self, *, in_order: bool = True) -> State:
        """Unless `in_order`, nothing tells which word came after which. Fading needs the order."""
        rows = list(self._rows.values())
        stamps = self._stamps
        if not in_order and self.settings.half_life is None:
            rows.sort(key=self._words.__getitem__)
            stamps = np.full_like(stamps, self._clock)
        meta = {"clock": self._clock, "pooling": self.settings.pooling}
        arrays: dict[str, np.ndarray] = {
            "words": np.array(self._words, np.int64),
            "values": self._values,
            "weights": self._weights,
            "stamps": stamps,
        }
        return meta, {name: array[rows] for name, array in arrays.items()}

    @classmethod
    def from_state(
        cls, meta: Mapping[str, Any], arrays: Mapping[str, np.ndarray], settings: Settings
    ) -> "Table":
        table = cls(arrays["values"].shape[1], settings)
        table._fill(arrays["words"].tolist(), arrays["values"], arrays["weights"], arrays["stamps"])
        table._clock = meta["clock"]
        return table

    def _place(
        self, words: Sequence[str], base_rows: Mapping[int, int]
    ) -> tuple[np.ndarray, np.ndarray, dict[int, int]]:
        """Each token's row and origin, and the word that each newly taken row ends up with."""
        index, cap = self._rows, self.settings.max_words
        rows, origins, arrivals = [], [], {}
        for word in map(word_key, words):
            row = index.get(word)
            if row is None:
                row = len(index) if len(index) < cap else index.popitem(last=False)[1]
                index[word], arrivals[row] = row, word
                origins.append(base_rows.get(word, FRESH))
            else:
                index.move_to_end(word)
                origins.append(CONTINUE)
            rows.append(row)
        return np.array(rows, np.int64), np.array(origins, np.int64), arrivals

    def _fold(
        self, vectors: np.ndarray, rows: np.ndarray, origins: np.ndarray, base: "Table"
    ) -> np.ndarray:
        half_life = self.settings.half_life
        pooled = add_and_pool(
            POOLINGS.index(self.settings.pooling),
            0.0 if half_life is None else math.log(2) / half_life,
            np.require(vectors, np.float32, ["C", "W"]).reshape(len(rows), self.width),
            rows,
            origins,
            (self._values, self._weights, self._stamps, self._clock),
            (base._values, base._weights, base._stamps, base._clock),
        )
        self._clock += len(rows)
        return pooled

    def _save_rows(self, rows: np.ndarray) -> None:
        if self._point is None:
            return
        rows = rows[rows < self._point.size]
        rows = np.unique(rows[self._stamps[rows] <= self._point.clock])
        if len(rows):
            words = [self._words[row] for row in rows.tolist()]
            saved = rows, words, self._values[rows], self._weights[rows], self._stamps[rows]
            self._point.changed.append(saved)

    def _reserve(self, size: int) -> None:
        if size > len(self._values):
            capacity = min(max(size, 2 * len(self._values)), self.settings.max_words)
            self._values = _grown(self._values, capacity)
            self._weights = _grown(self._weights, capacity)
            self._stamps = _grown(self._stamps, capacity)

    def _fill(self, words: list[int], *arrays: np.ndarray) -> None:
        """Replace the contents by these words, oldest first, and their values, weights, stamps."""
        newest = slice(-self.settings.max_words, None)
        self._words = words[newest]
        self._values, self._weights, self._stamps = (array[newest].copy() for array in arrays)
        self._point = None
        self._index()

    def _index(self) -> None:
        order = np.argsort(self._stamps[: len(self)], kind="stable").tolist()
        self._rows = OrderedDict((self._words[row], row) for row in order)


def _grown(array: np.ndarray, rows: int) -> np.ndarray:
    grown = np.zeros((rows, *array.shape[1:]), array.dtype)
    grown[: len(array)] = array
    return grown


def word_key(word: str) -> int:
    """A word's hash. Format 1 stored a digest of a long word, so that is what is hashed."""
    if len(word) > _LONGEST_WORD:
        word = "\0" + hashlib.blake2b(word.encode(), digest_size=16).hexdigest()
    return word_hash(word)
