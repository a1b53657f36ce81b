"""Find the known words that start most like a given word, by binary search in a sorted list.

Words are code points that lie end to end; word i is `codes[edges[i] : edges[i + 1]]`.
"""

import numpy as np

from spacy_taskoov.kernels.jit import kernel

_LEAST_SHARED = 3


def heads(codes: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """[words]: the first three characters as one number, which sorts as they do."""
    places = edges[:-1, None] + np.arange(_LEAST_SHARED)
    firsts = np.where(
        places < edges[1:, None],
        np.append(codes, 0).astype(np.int64).take(places, mode="clip") + 1,
        0,
    )
    return firsts @ (1 << 21 * np.arange(_LEAST_SHARED))[::-1]


@kernel
def _shared(word: np.ndarray, size: int, codes: np.ndarray, start: int, stop: int) -> int:
    count = 0
    while count < size and start + count < stop and word[count] == codes[start + count]:
        count += 1
    return count


@kernel
def _place(
    word: np.ndarray, size: int, codes: np.ndarray, edges: np.ndarray, low: int, high: int
) -> int:
    """The first known word from `low` to `high` that does not sort before `word[:size]`."""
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
    lows: np.ndarray,
    highs: np.ndarray,
    known_codes: np.ndarray,
    known_edges: np.ndarray,
    known_rows: np.ndarray,
) -> np.ndarray:
    """[words, 2, 3]: the known word that shares the longest start, and the longest that is a start.

    Each is given as its row, the length shared, and its own length; or as zeros if there is none.
    No word is its own relative. The known words from `lows` to `highs` have the word's `heads`.
    """
    found = np.zeros((len(own_rows), 2, 3), np.int64)
    for i, own in enumerate(own_rows):
        word = codes[edges[i] : edges[i + 1]]
        low, high = lows[i], highs[i]
        place = _place(word, len(word), known_codes, known_edges, low, high)
        longest = length = row = 0
        for j in range(max(place - 1, low), min(place + 2, high)):
            start, stop = known_edges[j], known_edges[j + 1]
            count = _shared(word, len(word), known_codes, start, stop)
            if known_rows[j] != own and (count, start - stop) > (longest, -length):
                longest, length, row = count, stop - start, known_rows[j]
        if longest >= _LEAST_SHARED:
            found[i, 0, 0], found[i, 0, 1], found[i, 0, 2] = row, longest, length
        for size in range(longest, _LEAST_SHARED - 1, -1):
            j = _place(word, size, known_codes, known_edges, low, min(place + 1, high))
            if known_edges[j + 1] - known_edges[j] == size and known_rows[j] != own:
                found[i, 1, 0], found[i, 1, 1], found[i, 1, 2] = known_rows[j], size, size
                break
    return found
