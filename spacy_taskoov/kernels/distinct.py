"""Numbering the distinct values of an array, without sorting it."""

import numpy as np

from spacy_taskoov import kernels


def distinct(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The place where each distinct int64 first occurs, ascending, and each value's number."""
    if kernels.native:
        firsts, numbers = np.empty((2, len(values)), np.int64)
        count = kernels.native.number_distinct(np.ascontiguousarray(values), firsts, numbers)
        return firsts[: int(count)], numbers
    _, firsts, numbers = np.unique(values, return_index=True, return_inverse=True)
    return np.sort(firsts), firsts.argsort().argsort()[numbers]
