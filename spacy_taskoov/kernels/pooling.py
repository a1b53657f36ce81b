"""The inner loop of the pooled memory: add a vector to a word's aggregate, then read it."""

import numpy as np

from spacy_taskoov.kernels.jit import kernel

MEAN, MIN, MAX = range(3)
CONTINUE, FRESH = -2, -1


@kernel
def add_and_pool(
    mode: int,
    fading: float,
    vectors: np.ndarray,
    rows: np.ndarray,
    origins: np.ndarray,
    table: tuple[np.ndarray, np.ndarray, np.ndarray, int],
    base: tuple[np.ndarray, np.ndarray, np.ndarray, int],
) -> np.ndarray:
    """Fold `vectors` [tokens, width] into `table`, in order, and return each aggregate on the way.

    A table is (values [rows, width], weights [rows], stamps [rows], clock). A stamp is the clock
    at the row's last mention, and the clock counts tokens. Token i goes into `rows[i]`, which first
    becomes a copy of the base's row `origins[i]`, or is emptied (FRESH), or is kept (CONTINUE).
    Earlier mentions keep exp(-fading * tokens since) of their weight.
    """
    values, weights, stamps, clock = table
    base_values, base_weights, base_stamps, base_clock = base
    pooled = np.empty_like(vectors)
    for i in range(len(rows)):
        row, origin, new, out = rows[i], origins[i], vectors[i], pooled[i]
        now = clock + i + 1
        if origin == CONTINUE:
            old, weight, age = values[row], weights[row], now - stamps[row]
        elif origin == FRESH:
            old, weight, age = new, 0.0, 0
        else:
            old, weight = base_values[origin], base_weights[origin]
            age = now + base_clock - base_stamps[origin]
        kept = np.exp(-fading * age)
        weight = weight * kept + 1.0
        _combine(mode, old, new, np.float32(1.0 / weight), np.float32(1.0 - kept), out)
        stored = values[row]
        for j in range(len(out)):
            stored[j] = out[j]
        weights[row], stamps[row] = weight, now
    return pooled


@kernel
def _combine(
    mode: int, old: np.ndarray, new: np.ndarray, share: float, faded: float, out: np.ndarray
) -> None:
    """A mean moves by the new vector's `share`. An extreme first relaxes towards it by `faded`."""
    if mode == MEAN:
        for j in range(len(out)):
            out[j] = old[j] + share * (new[j] - old[j])
    elif mode == MIN:
        for j in range(len(out)):
            out[j] = min(new[j], old[j] + faded * (new[j] - old[j]))
    else:
        for j in range(len(out)):
            out[j] = max(new[j], old[j] + faded * (new[j] - old[j]))
