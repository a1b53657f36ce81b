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


def prediction_panels(weights: np.ndarray) -> np.ndarray:
    """`panels`, each followed by its rounded copy. See c/products.h.

    A row of inputs is scaled to a norm of 2**15, and a column of weights to less than 2**16, so no
    sum passes 2**31. A result is off by about 1e-5 of the product of the two norms.
    """
    *outer, depth, columns = weights.shape
    weights = weights.astype(np.float32, order="C")
    largest = np.abs(weights).max(axis=-2, keepdims=True, initial=1e-30)
    units = np.maximum(largest / 32_000, np.linalg.norm(weights, axis=-2, keepdims=True) / 60_000)
    whole, pairs = np.rint(weights / units), np.zeros((*outer, (depth + 1) // 2, columns, 2), "i2")
    pairs[..., 0], pairs[..., : depth // 2, :, 1] = whole[..., ::2, :], whole[..., 1::2, :]
    return panels(np.concatenate([weights, pairs.view(np.float32)[..., 0], units], axis=-2))


class Linear:
    """inputs @ weights + bias, for [inputs, outputs] weights."""

    def __init__(self, weights: np.ndarray, bias: np.ndarray | None = None) -> None:
        self.width = weights.shape[1]
        self._weights = prediction_panels(weights)
        self._bias = padded(np.zeros(self.width) if bias is None else bias)

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        out = np.empty((len(inputs), len(self._bias)), np.float32)
        self.write_to(out, np.arange(len(inputs)), inputs)
        return np.ascontiguousarray(out[:, : self.width])

    def write_to(self, out: np.ndarray, rows: np.ndarray, inputs: np.ndarray) -> None:
        """out[rows] = inputs @ weights + bias"""
        kernels.native.multiply(inputs, self._weights, self._bias, out, rows)

    def add_to(self, out: np.ndarray, rows: np.ndarray, inputs: np.ndarray) -> None:
        """out[rows] += inputs @ weights"""
        kernels.native.multiply(inputs, self._weights, NO_BIAS, out, rows)
