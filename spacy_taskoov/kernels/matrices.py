"""Matrices as the compiled kernels take them."""

import math
from typing import Any

import numpy as np

from spacy_taskoov import kernels

PANEL = 16  # Columns that are stored together.
NO_BIAS = np.zeros(0, np.float32)

_BOUNDARY = 64  # Bytes. A vector that crosses a cache line takes twice as long to load.


def aligned_empty(shape: tuple[int, ...], dtype: Any = np.float32) -> np.ndarray:
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = np.empty(size + _BOUNDARY, np.uint8)
    return np.ndarray(shape, dtype, room, -room.ctypes.data % _BOUNDARY)


def aligned_copy(array: np.ndarray) -> np.ndarray:
    copy = aligned_empty(array.shape, array.dtype)
    copy[...] = array
    return copy


def padded(array: np.ndarray, axis: int = -1) -> np.ndarray:
    """A float32 copy with zeros added along an axis, up to a multiple of PANEL."""
    shape = list(array.shape)
    shape[axis] += -shape[axis] % PANEL
    copy = aligned_empty(tuple(shape))
    copy[...] = 0
    copy[tuple(map(slice, array.shape))] = array
    return copy


def panels(weights: np.ndarray) -> np.ndarray:
    """[..., depth, columns] weights as [..., columns / PANEL, depth, PANEL]."""
    *outer, columns = weights.shape
    whole = padded(weights) if columns % PANEL else weights
    return aligned_copy(whole.reshape(*outer, -(-columns // PANEL), PANEL).swapaxes(-2, -3))


class Linear:
    """inputs @ weights + bias, for [inputs, outputs] weights."""

    def __init__(self, weights: np.ndarray, bias: np.ndarray | None = None) -> None:
        self.width = weights.shape[1]
        self._weights = panels(weights)
        self._bias = padded(np.zeros(self.width) if bias is None else bias)

    def __call__(self, inputs: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        if out is None:
            out = np.empty((len(inputs), len(self._bias)), np.float32)
        kernels.native.multiply(inputs, self._weights, self._bias, out, np.arange(len(inputs)))
        return np.ascontiguousarray(out[:, : self.width])

    def add_to(self, out: np.ndarray, rows: np.ndarray, inputs: np.ndarray) -> None:
        """out[rows] += inputs @ weights"""
        kernels.native.multiply(inputs, self._weights, NO_BIAS, out, rows)
