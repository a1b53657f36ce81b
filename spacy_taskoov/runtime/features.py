"""The features of nn/features/ for prediction, from their stored arrays.

Each function returns another, which gives the [words, width] feature of some Spellings.
"""

from collections.abc import Callable

import numpy as np

from spacy_taskoov import kernels
from spacy_taskoov.kernels.matrices import Linear, padded
from spacy_taskoov.runtime.materials import Materials
from spacy_taskoov.runtime.pieces import PIECES, PieceTable
from spacy_taskoov.text.vocabulary import CHAR_REACH, Spellings

Arrays = dict[str, np.ndarray]
Feature = Callable[[Spellings], np.ndarray]


def _shapes(arrays: Arrays, materials: Materials) -> Feature:
    table = arrays["table"]
    return lambda spellings: table.take(spellings.shapes, axis=0)


def _characters(arrays: Arrays, materials: Materials) -> Feature:
    table, bias = arrays["table"], np.append(arrays["narrow.bias"], arrays["wide.bias"])
    width = table.shape[1]
    narrow = np.pad(arrays["narrow.weight"], ((0, 0), (width, width)))
    filters = np.vstack([narrow, arrays["wide.weight"]]).reshape(-1, 2 * CHAR_REACH + 1, width)
    taps = padded(np.stack([Linear(tap.T)(table) for tap in filters.swapaxes(0, 1)]))

    def convolve(spellings: Spellings) -> np.ndarray:
        pooled = np.empty((len(spellings.ids), taps.shape[2]), np.float32)
        characters = spellings.char_offsets, spellings.chars
        kernels.native.pool_characters(*characters, taps, pooled, pooled[:0])
        return np.tanh(pooled[:, : len(bias)] + bias)

    return convolve


def _ngrams(arrays: Arrays, materials: Materials) -> Feature:
    table = arrays["table"]

    def add_up(spellings: Spellings) -> np.ndarray:
        sums = np.zeros((len(spellings.ids), table.shape[1]), np.float32)
        kernels.native.sum_rows(spellings.ngram_offsets, spellings.ngrams, table, sums)
        return sums

    return add_up


def _label_counts(arrays: Arrays, materials: Materials) -> Feature:
    relatives, cells = materials.vocabulary.relatives, materials.vocabulary.label_counts.by_row
    bias, tables = arrays["bias"][None], (arrays["fixed"], arrays["by_tag"])

    def describe(spellings: Spellings) -> np.ndarray:
        found = relatives.find(spellings.keys, spellings.ids)
        features = bias.repeat(len(spellings.ids), axis=0)
        kernels.native.add_count_features(spellings.ids, *found, *cells, *tables, features)
        return features

    return describe


def _pieces(arrays: Arrays, materials: Materials) -> Feature:
    pieces = materials.state(PIECES, PieceTable)
    linear = Linear(arrays["linear.weight"].T, arrays["linear.bias"])
    return lambda spellings: linear(pieces.features(spellings.words))


# By their stored names, and in the order of the encoder's inputs.
WORD_FEATURES: dict[str, Callable[[Arrays, Materials], Feature]] = {
    "shapes": _shapes,
    "chars": _characters,
    "ngrams": _ngrams,
    "labels": _label_counts,
    "pieces": _pieces,
}
