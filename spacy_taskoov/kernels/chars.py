"""The character CNN at prediction, as sums of table rows."""

import numpy as np

from spacy_taskoov.kernels.jit import kernel


@kernel
def pooled_responses(windows: np.ndarray, offsets: np.ndarray, taps: np.ndarray) -> np.ndarray:
    """[words, filters]: each filter's greatest response over a word's [characters, 5] windows.

    `taps` is [5, alphabet, filters]: what a character adds from each place in a window.
    """
    pooled = np.full((len(offsets), taps.shape[2]), -np.inf, np.float32)
    for word, start in enumerate(offsets):
        best = pooled[word]
        for at in range(start, offsets[word + 1] if word + 1 < len(offsets) else len(windows)):
            a, b, c = taps[0, windows[at, 0]], taps[1, windows[at, 1]], taps[2, windows[at, 2]]
            d, e = taps[3, windows[at, 3]], taps[4, windows[at, 4]]
            for j in range(len(best)):
                response = a[j] + b[j] + c[j] + d[j] + e[j]
                best[j] = response if response > best[j] else best[j]
    return pooled
