"""A mention's vector: the words around it, projected to a few numbers, and its own case.

The projection is fitted once and holds whole numbers. So the sum over a word's mentions is exact,
and the same in whatever order they are read.
"""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from spacy_taskoov.memory.word_means import CONTEXT_WIDTH, ending_clue, shape_clue
from spacy_taskoov.text.identity import word_hashes
from spacy_taskoov.text.words import clip, normalize, shape

_COMMON_WORDS, _ENDINGS, _SHAPES = 3000, 500, 100  # The most of each that are told apart.
_LEAST_COUNT = 3
_NOTHING, _EDGE = 0, 1  # The clues of an unlisted neighbour, and of a sentence's edge.
_PLACES = (-1, 1, -2, 2)  # Of the neighbours. Each has its own rows in the projection.
_PLACE_WEIGHTS = (1.0, 1.0, 0.5, 0.5)
_LARGEST = 1000  # Of the projection's whole numbers. A mention's sum must fit a float16.


class Sentences:
    """Sentences end to end, with each distinct word listed once."""

    def __init__(self, sentences: Sequence[Sequence[str]]) -> None:
        places: dict[str, int] = {}
        tokens = [places.setdefault(word, len(places)) for words in sentences for word in words]
        self.words, self.index = list(places), np.array(tokens, np.int64)
        self.lengths = np.array([len(words) for words in sentences], np.int64)
        self.keys = clip(map(normalize, self.words))
        self.hashes: list[int] = word_hashes(self.keys).tolist()  # Of the keys.


class ContextSpace:
    """A neighbour gives two clues: its shape, and itself if it is common or else its ending.

    Clues are known by hash, since they come from the user's text.
    """

    def __init__(self, clues: Sequence[int], projection: Tensor) -> None:
        """`projection` is [places * (2 + clues), CONTEXT_WIDTH]."""
        self.clues, self.projection = list(clues), projection
        self._ids = {clue: number for number, clue in enumerate(clues, _EDGE + 1)}
        self._table = projection.float()

    @classmethod
    def fit(cls, text: Sentences) -> "ContextSpace":
        """Take the leading singular vectors of the text's [words, place and clue] counts."""
        counts = np.bincount(text.index, minlength=len(text.words)).tolist()
        common = _commonest(text.hashes, counts, _COMMON_WORDS)
        listed = set(common)
        rare = [0 if key in listed else n for key, n in zip(text.hashes, counts, strict=True)]
        endings = _commonest([ending_clue(key[-2:]) for key in text.keys], rare, _ENDINGS)
        shapes = _commonest([shape_clue(shape(word)[:4]) for word in text.words], counts, _SHAPES)
        clues = [*common, *endings, *shapes]
        weights = torch.tensor(_PLACE_WEIGHTS).repeat_interleave(len(clues) + _EDGE + 1)
        weights[_NOTHING :: len(clues) + _EDGE + 1] = 0
        columns = cls(clues, torch.zeros(0))._columns(text)
        words = np.unique(text.keys, return_inverse=True)[1][text.index]
        vectors = _singular_vectors(words, columns, weights) * weights[:, None]
        scale = _LARGEST / max(float(vectors.abs().max()), 1e-9)
        return cls(clues, (vectors * scale).round().short())

    def vectors(self, text: Sentences) -> Tensor:
        """[tokens, WIDTH] whole numbers."""
        contexts = embedding_bag(torch.from_numpy(self._columns(text)), self._table, mode="sum")
        by_word = np.array([(word[0].isupper(), word[0].islower()) for word in text.words])
        cases = by_word[text.index]
        cases[text.lengths.cumsum() - text.lengths, 0] = False
        return torch.cat([contexts, torch.from_numpy(cases).float()], dim=1)

    def _columns(self, text: Sentences) -> np.ndarray:
        """[tokens, 2 * places]: the rows of the projection that each mention sums."""
        find, stride, reach = self._ids.get, len(self._ids) + _EDGE + 1, max(_PLACES)
        words = zip(text.hashes, text.keys, strict=True)
        own = [find(whole) or find(ending_clue(key[-2:]), _NOTHING) for whole, key in words]
        shapes = [find(shape_clue(shape(word)[:4]), _NOTHING) for word in text.words]
        # Gaps between the sentences keep each one's clues from the next.
        sentence = np.repeat(np.arange(len(text.lengths)), text.lengths)
        at = np.arange(len(sentence)) + reach * (sentence + 1)
        clues = np.full((2, at[-1] + reach + 1), _NOTHING)
        clues[:, at] = np.array([own, shapes])[:, text.index]
        around, ends = clues[:, at[:, None] + _PLACES], text.lengths.cumsum()
        around[0, ends - text.lengths, 0] = around[0, ends - 1, 1] = _EDGE
        return np.hstack([*around + stride * np.arange(len(_PLACES))])


def _singular_vectors(words: np.ndarray, columns: np.ndarray, weights: Tensor) -> Tensor:
    """[columns, CONTEXT_WIDTH], by correspondence analysis of the square roots of the counts."""
    size = int(words.max()) + 1, len(weights)
    cells, counts = np.unique(words[:, None] * size[1] + columns, return_counts=True)
    row, column = map(torch.from_numpy, np.divmod(cells, size[1]))
    values = (torch.from_numpy(counts) * weights[column]).sqrt()
    by_row = (torch.bincount(row, values, size[0]) + 1).rsqrt()
    by_column = (torch.bincount(column, values, size[1]) + 5).rsqrt()
    values *= by_row[row] * by_column[column]
    order = torch.from_numpy(np.argsort(column.numpy(), kind="stable"))
    forth = _product(row, column, values, size[0])
    back = _product(column[order], row[order], values[order], size[1])
    basis = torch.randn(size[1], CONTEXT_WIDTH + 16, generator=torch.Generator().manual_seed(0))
    for _ in range(4):  # Subspace iteration.
        basis = torch.linalg.qr(back(forth(basis))).Q
    reduced = forth(basis)
    # The first vector only tells how frequent a word is.
    found = (basis @ torch.linalg.eigh(reduced.T @ reduced).eigenvectors.flip(1))[:, 1:]
    vectors = torch.zeros(size[1], CONTEXT_WIDTH)
    vectors[:, : found.shape[1]] = found[:, :CONTEXT_WIDTH]
    return vectors * by_column[:, None]


def _product(
    rows: Tensor, columns: Tensor, values: Tensor, size: int
) -> Callable[[Tensor], Tensor]:
    """Multiplication by the sparse matrix that has these cells, which are sorted by row."""
    starts = torch.searchsorted(rows, torch.arange(size))
    return lambda dense: embedding_bag(
        columns, dense.contiguous(), starts, mode="sum", per_sample_weights=values
    )


def _commonest(clues: Sequence[int], counts: Sequence[int], most: int) -> list[int]:
    totals: Counter[int] = Counter()
    for clue, count in zip(clues, counts, strict=True):
        totals[clue] += count
    return [clue for clue, total in totals.most_common(most) if total >= _LEAST_COUNT]
