"""The one F1, for counts or for arrays of counts."""

import numpy as np
from numpy.typing import ArrayLike


def f1(correct: ArrayLike, predicted: ArrayLike, gold: ArrayLike) -> np.ndarray:
    """2 * correct / (predicted + gold), or 0 where there is nothing to count."""
    return np.multiply(2, correct) / np.maximum(np.add(predicted, gold), 1)
