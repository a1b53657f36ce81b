"""Hashes of names' keys, and finding hashes in a sorted array."""

from functools import reduce

import numpy as np

from spacy_taskoov import kernels

_BASE, _MODULUS = 0x9E3779B97F4A7C15, 1 << 64


def key_hashes(keys: list[str]) -> np.ndarray:
    """[keys, 2]: each key's hash and its factor. They are stored, so they must never change.

    The hash of `a + b` is hash(a) * factor(b) + hash(b), and only "" has the factor 1.
    """
    hashes = np.empty((len(keys), 2), np.int64)
    if kernels.native:
        kernels.native.hash_keys(keys, hashes)
        return hashes
    for own, key in zip(hashes.view(np.uint64), keys, strict=True):
        own[0] = reduce(lambda total, char: (total + ord(char) + 1) * _BASE % _MODULUS, key, 0)
        own[1] = pow(_BASE, len(key), _MODULUS)
    return hashes


def find_hashes(wanted: np.ndarray, ascending: np.ndarray) -> np.ndarray:
    """The place of each wanted hash among the ascending ones, or -1."""
    places = np.full(len(wanted), -1)
    if kernels.native:
        kernels.native.find_hashes(np.ascontiguousarray(wanted), ascending, places)
    elif len(ascending):
        nearest = ascending.searchsorted(wanted)
        np.copyto(places, nearest, where=ascending.take(nearest, mode="clip") == wanted)
    return places
