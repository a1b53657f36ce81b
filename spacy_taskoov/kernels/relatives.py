"""Find the known words that start most like a given word, by binary search in a sorted list.

Words are code points that lie end to end; word i is `codes[edges[i] : edges[i + 1]]`.
"""

import numpy as np

from spacy_taskoov.kernels.jit import kernel

_LEAST_SHARED = 3
_CODE_BITS = 21


@kernel
def _head(codes: np.ndarray, start: int, stop: int) -> int:
    """A word's first three characters as one number, which sorts as they do."""
    head = 0
    for place in range(start, start + _LEAST_SHARED):
        head = (head << _CODE_BITS) + (int(codes[place]) + 1 if place < stop else 0)
    return head


@kernel
def _shared(
    codes: np.ndarray, start: int, stop: int, known: np.ndarray, first: int, last: int
) -> int:
    """How many characters `codes[start:stop]` and `known[first:last]` start with alike."""
    count, most = 0, min(stop - start, last - first)
    while count < most and codes[np.uint64(start + count)] == known[np.uint64(first + count)]:
        count += 1
    return count


@kernel
def index_words(codes: np.ndarray, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each of these sorted words: its head, and the last earlier word that it starts with."""
    heads, stems = np.empty(len(edges) - 1, np.int64), np.empty(len(edges) - 1, np.int64)
    for i in range(len(heads)):
        start, stop, stem = edges[i], edges[i + 1], i - 1
        shared = _shared(codes, start, stop, codes, edges[stem], start) if i else 0
        while stem >= 0 and edges[stem + 1] - edges[stem] > shared:
            stem = stems[stem]
        heads[i], stems[i] = _head(codes, start, stop), stem
    return heads, stems


@kernel
def find_relatives(
    codes: np.ndarray, edges: np.ndarray, own_rows: np.ndarray, known: tuple, found: np.ndarray
) -> None:
    """Find the known word that shares the longest start, and the longest one that is a start.

    Each goes into the [words, 2, 3] zeros of `found` as its row, the length shared and its own
    length. No word is its own relative. `known` is the sorted words' codes, edges, rows, heads and
    stems, and then each row's place among them, or -1 if it must be searched for.
    """
    known_codes, known_edges, known_rows, heads, stems, places = known
    for i, own in enumerate(own_rows):
        start, stop = edges[i], edges[i + 1]
        head, place, high = _head(codes, start, stop), 0, len(heads)
        if places[own] >= 0:  # A known word needs no search, unless it has lost a leading # or @.
            first, last = known_edges[places[own]], known_edges[places[own] + 1]
            if last - first == stop - start:
                place = high = places[own]
        while place < high:  # To the first known word that does not sort before this one.
            middle = (place + high) // 2
            is_before = heads[middle] < head
            if heads[middle] == head:
                first, last = known_edges[middle], known_edges[middle + 1]
                count = _shared(codes, start, stop, known_codes, first, last)
                is_before = start + count < stop and (
                    first + count == last or known_codes[first + count] < codes[start + count]
                )
            place, high = (middle + 1, high) if is_before else (place, middle)
        longest, length, stem = 0, 0, -1
        for j in range(max(place - 1, 0), min(place + 2, len(heads))):
            first, last = known_edges[j], known_edges[j + 1]
            count = _shared(codes, start, stop, known_codes, first, last)
            if known_rows[j] != own and (count, first - last) > (longest, -length):
                longest, length, stem = count, last - first, j
        if longest >= _LEAST_SHARED:
            found[i, 0, 0], found[i, 0, 1], found[i, 0, 2] = known_rows[stem], longest, length
        while stem >= 0:
            size = known_edges[stem + 1] - known_edges[stem]
            is_copy = size == stop - start and stem != place  # Clipped words can be equal.
            if _LEAST_SHARED <= size <= longest and known_rows[stem] != own and not is_copy:
                found[i, 1, 0], found[i, 1, 1], found[i, 1, 2] = known_rows[stem], size, size
                break
            stem = stems[stem]
