"""How often training gave each word each tag and each case, and which words are spelled alike."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from spacy_taskoov.text.words import CLIPPED_LENGTH, clip, code_points

LOWER, UPPER, CASELESS = range(3)
FIRST_TAG = 3  # A word's counts are by case, then by tag id.
RELATIVES = 4
COUNT_BANDS, CASE_BANDS = 8, 6  # Counts are told apart as 0, 1, 2-3, 4-7 and so on.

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

    @cached_property
    def by_row(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Where each row starts among the cells, and each cell's column and count."""
        rows, columns = np.divmod(self.cells, _STRIDE)
        return np.append(0, np.bincount(rows, minlength=1).cumsum()), columns, self.counts


class Relatives:
    """Finds a word's relatives: other forms of its stem, and the parts of a compound or hashtag."""

    def __init__(self, known: Sequence[str]) -> None:
        """`known` holds the normalized words of rows 1, 2, 3 and so on. "" is no relative."""
        words = clip(known)
        self._by_start, self._by_end = _sorted_words(words), _sorted_words([w[::-1] for w in words])

    def find(self, keys: Sequence[str], rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The [words, RELATIVES] rows of normalized words' relatives, and how well each matches.

        A match is [3]: the shared characters as a share of the word, of the relative, and of 8.
        """
        from spacy_taskoov.kernels.relatives import find_relatives

        codes, edges = _end_to_end(clip([key.lstrip("#@") or key for key in keys]))
        by_start, by_end = np.zeros((2, len(rows), 2, 3), np.int64)
        find_relatives(codes, edges, rows, self._by_start, by_start)
        mirrored = codes[::-1].copy(), edges[-1] - edges[::-1], rows[::-1].copy()
        find_relatives(*mirrored, self._by_end, by_end)
        relatives, shared, sizes = np.hstack([by_start, by_end[::-1]]).transpose(2, 0, 1)
        wholes = np.diff(edges)[:, None], np.maximum(sizes, 1), np.maximum(shared, 8)
        return relatives, np.stack([shared / whole for whole in wholes], axis=2, dtype=np.float32)


def _sorted_words(words: Sequence[str]) -> tuple[np.ndarray, ...]:
    """The words as `find_relatives` takes them."""
    from spacy_taskoov.kernels.relatives import index_words

    order = sorted((i for i, word in enumerate(words) if word), key=words.__getitem__)
    codes, edges = _end_to_end([words[i] for i in order])
    rows, places = np.array(order, np.int64) + 1, np.full(len(words) + 1, -1)
    places[rows] = np.where(np.diff(edges) < CLIPPED_LENGTH, np.arange(len(order)), -1)
    return codes, edges, rows, *index_words(codes, edges), places


def _end_to_end(words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    return code_points("".join(words)).copy(), np.cumsum([0, *map(len, words)])
