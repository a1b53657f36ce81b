"""A word's relatives: other forms of its stem, and the parts of a compound or hashtag."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from os.path import commonprefix

import numpy as np

from spacy_taskoov import kernels
from spacy_taskoov.text.words import clip, code_points

RELATIVES = 4
_LEAST_SHARED = 3


class Relatives:
    """A word has two by its start, and two by its end: the known word that shares the most with
    it there, and the longest known word that it starts or ends with. It is never its own.
    """

    def __init__(self, known: Sequence[str]) -> None:
        """`known` holds the normalized words of rows 1, 2, 3 and so on. "" is no relative."""
        words = ["", *clip(known)]
        self._arrays: list[np.ndarray] = []
        if not kernels.native:
            self._sides = _sorted(words), _sorted([word[::-1] for word in words])
            return
        lengths = np.fromiter(map(len, words), np.int64, len(words))
        rows, codes = lengths.nonzero()[0], code_points("".join(words))
        for step in (1, -1):  # Backwards, both the words and their letters are in reverse order.
            own_rows, own_codes = rows[::step].copy(), codes[::step].copy()
            heads, entries = np.empty(len(rows), np.int64), np.empty((len(rows), 4), np.int64)
            kernels.native.index_words(lengths[own_rows], own_rows, own_codes, heads, entries)
            self._arrays += heads, entries, own_codes

    def find(self, keys: list[str], rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The [words, RELATIVES] rows of normalized words' relatives, and how well each matches.

        A match is [3]: the shared characters as a share of the word, of the relative, and of 8.
        """
        relatives = np.zeros((len(keys), RELATIVES), np.int64)
        matches = np.zeros((len(keys), RELATIVES, 3), np.float32)
        if self._arrays:
            kernels.native.find_relatives(keys, rows, relatives, matches, *self._arrays)
            return relatives, matches
        for number, word in enumerate(clip(key.lstrip("#@") or key for key in keys)):
            for side, spelled in enumerate((word, word[::-1])):
                found = _two_relatives(spelled, rows[number], *self._sides[side])
                for slot, (row, shared, length) in enumerate(found, 2 * side):
                    relatives[number, slot] = row
                    matches[number, slot] = shared / len(word), shared / length, min(shared / 8, 1)
        return relatives, matches


def _sorted(words: list[str]) -> tuple[list[str], list[int]]:
    """The words that are not empty, and their rows."""
    rows = sorted(range(len(words)), key=words.__getitem__)[words.count("") :]
    return [words[row] for row in rows], rows


def _two_relatives(
    word: str, own_row: int, known: list[str], rows: list[int]
) -> Iterator[tuple[int, int, int]]:
    """The reference for one side. Each is a row, the length shared and the relative's length."""
    place = bisect_left(known, word)
    near = [i for i in range(max(place - 1, 0), min(place + 2, len(known))) if rows[i] != own_row]
    shared = {i: len(commonprefix([word, known[i]])) for i in near}
    best = max(near, key=lambda i: (shared[i], -len(known[i])), default=None)
    if best is None or shared[best] < _LEAST_SHARED:
        return
    yield rows[best], shared[best], len(known[best])
    for length in range(shared[best], _LEAST_SHARED - 1, -1):
        at = bisect_left(known, word[:length])
        if known[at] == word[:length] and rows[at] != own_row:
            yield rows[at], length, length
            return
