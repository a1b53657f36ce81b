"""Look character n-grams up by a 64-bit hash of their code points, with no Python per n-gram."""

import numpy as np

from spacy_taskoov.kernels.jit import kernel

_EMPTY = -1


@kernel
def _extend(key: np.uint64, code: np.uint32) -> np.uint64:
    mixed = (key + np.uint64(code) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    return mixed ^ (mixed >> np.uint64(29))


@kernel
def _slot(key: np.uint64, keys: np.ndarray, rows: np.ndarray) -> np.int64:
    """Where the key is, or the empty slot where it would go. The size is a power of two."""
    slot = np.int64(key & np.uint64(len(keys) - 1))
    while rows[slot] != _EMPTY and keys[slot] != key:
        slot = (slot + 1) & (len(keys) - 1)
    return slot


@kernel
def index_ngrams(codes: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A hash table, as its keys and rows, of n-grams that lie end to end in `codes`."""
    size = 1
    while size <= 2 * len(lengths):
        size *= 2
    keys = np.zeros(size, np.uint64)
    rows = np.full(size, _EMPTY, np.int32)
    start = 0
    for row, length in enumerate(lengths):
        key = np.uint64(0)
        for position in range(start, start + length):
            key = _extend(key, codes[position])
        slot = _slot(key, keys, rows)
        keys[slot], rows[slot] = key, row
        start += length
    return keys, rows


@kernel
def find_ngrams(
    codes: np.ndarray, lengths: np.ndarray, longest: int, keys: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the listed n-grams in words that lie end to end, and each word's offset."""
    found = np.empty(len(codes) * longest, np.int64)
    offsets = np.empty(len(lengths), np.int64)
    count = start = 0
    for word, length in enumerate(lengths):
        offsets[word] = count
        for first in range(start, start + length):
            key = np.uint64(0)
            for position in range(first, min(first + longest, start + length)):
                key = _extend(key, codes[position])
                row = rows[_slot(key, keys, rows)]
                if row != _EMPTY:
                    found[count] = row
                    count += 1
        start += length
    return found[:count], offsets
