"""How often training gave each word each tag and each case."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from spacy_taskoov.text.relatives import RELATIVES

LOWER, UPPER, CASELESS = range(3)
FIRST_TAG = 3  # A word's counts are by case, then by tag id.
COUNT_BANDS, CASE_BANDS = 8, 6  # Counts are told apart as 0, 1, 2-3, 4-7 and so on.
FIXED_INPUTS = COUNT_BANDS + 2 * CASE_BANDS + 3 * RELATIVES  # The feature's, but those by tag.

_STRIDE = 1 << 16  # A cell is stored as row * _STRIDE + column, so stored networks depend on this.


def cases(words: Sequence[str]) -> np.ndarray:
    firsts = [word[0] for word in words]
    found = [LOWER if c.islower() else UPPER if c.isupper() else CASELESS for c in firsts]
    return np.array(found, np.int64)


@dataclass(frozen=True)
class LabelCounts:
    """A sparse table of counts, with a row for each word of the vocabulary."""

    cells: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))  # Ascending.
    counts: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))

    def added(self, rows: np.ndarray, columns: np.ndarray, counts: np.ndarray) -> "LabelCounts":
        cells, index = np.unique(
            np.append(self.cells, rows * _STRIDE + columns), return_inverse=True
        )
        totals = np.bincount(index, np.append(self.counts, counts), len(cells))
        return LabelCounts(cells, totals.astype(np.int64))

    def check(self, rows: int) -> None:
        """Refuse stored counts that cannot be those of so many words."""
        edges = np.concatenate([[-1], self.cells, [rows * _STRIDE]])
        is_typed = self.cells.dtype == self.counts.dtype == np.int64
        if not is_typed or (edges[1:] <= edges[:-1]).any() or (self.counts < 0).any():
            raise ValueError("the label counts do not fit the vocabulary")

    def with_stride(self, stored: int) -> "LabelCounts":
        """These counts, whose cells were numbered with another stride."""
        rows, columns = np.divmod(self.cells, stored)
        return LabelCounts(rows * _STRIDE + columns, self.counts)

    def reordered(self, order: np.ndarray) -> "LabelCounts":
        """These counts, with the row `order[i]` as the row i."""
        rows, columns = np.divmod(self.cells, _STRIDE)
        return LabelCounts().added(np.argsort(order)[rows], columns, self.counts)

    def entries(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each cell of these rows: its row's place in `rows`, its column and its count."""
        edges, columns, counts = self.by_row
        starts, sizes = edges[rows], edges[rows + 1] - edges[rows]
        owners = np.repeat(np.arange(len(rows)), sizes)
        cells = np.arange(len(owners)) + (starts + sizes - sizes.cumsum())[owners]
        return owners, columns[cells], counts[cells].astype(np.float32)

    def by_case(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The row, case and count of each cell that counts a case."""
        rows, columns = np.divmod(self.cells, _STRIDE)
        is_case = columns < FIRST_TAG
        return rows[is_case], columns[is_case], self.counts[is_case]

    @cached_property
    def by_row(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Where each row starts among the cells, and each cell's column and count."""
        rows, columns = np.divmod(self.cells, _STRIDE)
        return np.append(0, np.bincount(rows, minlength=1).cumsum()), columns, self.counts
