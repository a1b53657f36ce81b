"""Find the known words that start most like a given word, by binary search in a sorted list.

Words are code points that lie end to end; word i is `codes[edges[i] : edges[i + 1]]`.
"""

import numpy as np

from spacy_taskoov.kernels.jit import kernel

_LEAST_SHARED = 3


@kernel
def _shared(word: np.ndarray, size: int, codes: np.ndarray, start: int, stop: int) -> int:
    count = 0
    while count < size and start + count < stop and word[count] == codes[start + count]:
        count += 1
    return count


@kernel
def _place(word: np.ndarray, size: int, codes: np.ndarray, edges: np.ndarray) -> int:
    """The first known word that does not sort before `word[:size]`."""
    low, high = 0, len(edges) - 1
    while low < high:
        middle = (low + high) // 2
        start, stop = edges[middle], edges[middle + 1]
        count = _shared(word, size, codes, start, stop)
        if count < size and (start + count == stop or codes[start + count] < word[count]):
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def find_relatives(
    codes: np.ndarray,
    edges: np.ndarray,
    own_rows: np.ndarray,
    known_codes: np.ndarray,
    known_edges: np.ndarray,
    known_rows: np.ndarray,
) -> np.ndarray:
    """[words, 2, 3]: the known word that shares the longest start, and the longest that is a start.

    Each is given as its row, the length shared, and its own length; or as zeros if there is none.
    No word is its own relative.
    """
    found = np.zeros((len(own_rows), 2, 3), np.int64)
    for i, own in enumerate(own_rows):
        word = codes[edges[i] : edges[i + 1]]
        place = _place(word, len(word), known_codes, known_edges)
        longest = length = row = 0
        for j in range(max(place - 1, 0), min(place + 2, len(known_rows))):
            start, stop = known_edges[j], known_edges[j + 1]
            count = _shared(word, len(word), known_codes, start, stop)
            if known_rows[j] != own and (count, start - stop) > (longest, -length):
                longest, length, row = count, stop - start, known_rows[j]
        if longest >= _LEAST_SHARED:
            found[i, 0, 0], found[i, 0, 1], found[i, 0, 2] = row, longest, length
        for size in range(longest, _LEAST_SHARED - 1, -1):
            j = _place(word, size, known_codes, known_edges)
            if known_edges[j + 1] - known_edges[j] == size and known_rows[j] != own:
                found[i, 1, 0], found[i, 1, 1], found[i, 1, 2] = known_rows[j], size, size
                break
    return found
