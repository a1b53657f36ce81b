"""The character CNN as sums of table rows.

`windows` is [characters, 5], and `offsets` gives each word's first. `taps` is
[5, alphabet, filters]: what a character adds to each filter from each place in a window.
"""

import numpy as np

from spacy_taskoov.kernels.jit import kernel
from spacy_taskoov.kernels.vectors import LANES, if_greater, load, splat, store


@kernel
def pooled_responses(windows: np.ndarray, offsets: np.ndarray, taps: np.ndarray) -> tuple:
    """Both [words, filters]: each filter's greatest response, and which of the word's windows
    gave it. `filters` is a multiple of 16.
    """
    _, alphabet, filters = taps.shape
    pooled = np.empty((len(offsets), filters), np.float32)
    places = np.empty_like(pooled)
    for word, start in enumerate(offsets):
        stop = offsets[word + 1] if word + 1 < len(offsets) else len(windows)
        for j in range(0, filters, LANES):
            best, place = splat(-np.inf), splat(0)
            for at in range(start, stop):
                response = load(taps, windows[at, 0] * filters + j)
                for tap in range(1, 5):
                    response = response + load(
                        taps, (tap * alphabet + windows[at, tap]) * filters + j
                    )
                place = if_greater(response, best, splat(at - start), place)
                best = if_greater(response, best, response, best)
            store(pooled, word * filters + j, best)
            store(places, word * filters + j, place)
    return pooled, places


@kernel
def tap_gradients(
    windows: np.ndarray,
    offsets: np.ndarray,
    places: np.ndarray,
    d_pooled: np.ndarray,
    alphabet: int,
) -> np.ndarray:
    """The gradient of `taps`, given the `places` that `pooled_responses` chose."""
    d_taps = np.zeros((5, alphabet, places.shape[1]), np.float32)
    for word, start in enumerate(offsets):
        for j in range(places.shape[1]):
            at = start + int(places[word, j])
            for tap in range(5):
                d_taps[tap, windows[at, tap], j] += d_pooled[word, j]
    return d_taps
