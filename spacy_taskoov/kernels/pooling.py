"""The inner loop of the pooled memory: add a vector to a word's aggregate, then read it."""

import numpy as np

from spacy_taskoov import kernels

MEAN, MIN, MAX = range(3)
CONTINUE, FRESH = -2, -1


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
    pooled = np.empty_like(vectors)
    if kernels.native:
        kernels.native.add_and_pool(vectors, rows, origins, mode, fading, *table, *base, pooled)
        return pooled
    values, weights, stamps, clock = table
    base_values, base_weights, base_stamps, base_clock = base
    for i, (row, origin, new) in enumerate(zip(rows, origins, vectors, strict=True)):
        now = clock + i + 1
        if origin == CONTINUE:
            old, weight, age = values[row], weights[row], now - stamps[row]
        elif origin == FRESH:
            old, weight, age = new, 0.0, 0
        else:
            old, weight = base_values[origin], base_weights[origin]
            age = now + base_clock - base_stamps[origin]
        kept = np.exp(-fading * age)
        weights[row], stamps[row] = weight * kept + 1, now
        # A mean moves by the new vector's share. An extreme first relaxes towards it as it fades.
        moved = old + (1 / weights[row] if mode == MEAN else 1 - kept) * (new - old)
        if mode != MEAN:
            moved = np.minimum(moved, new) if mode == MIN else np.maximum(moved, new)
        values[row] = pooled[i] = moved
    return pooled
