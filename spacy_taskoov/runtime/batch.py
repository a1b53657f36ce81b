"""A batch of token sequences that lie end to end, and ways to cut it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from spacy_taskoov.kernels.distinct import distinct
from spacy_taskoov.text.nesting import innermost
from spacy_taskoov.text.schemes import FREE


@dataclass(frozen=True)
class Batch:
    words: Sequence[str]  # Each distinct word once.
    index: np.ndarray  # [tokens]: the token's place in `words`.
    lengths: np.ndarray  # [sequences]
    tags: np.ndarray  # The gold or preset tag id, or FREE: [tokens], or [tokens, levels].
    vectors: Any = None  # A [tokens, width] tensor from outside the network.
    docs: np.ndarray | None = None  # [tokens]: the Doc's number, where no sequence spans two.
    targets: np.ndarray | None = None  # [tokens, tags]: probabilities to learn, instead of `tags`.

    def __len__(self) -> int:
        return len(self.index)

    def take(self, start: int, lengths: np.ndarray) -> "Batch":
        """The tokens from `start` on, as sequences of these lengths."""
        tokens = slice(start, start + int(lengths.sum()))
        firsts, index = distinct(self.index[tokens])
        vectors = None if self.vectors is None else self.vectors[tokens]
        words = [*map(self.words.__getitem__, self.index[tokens][firsts].tolist())]
        docs = None if self.docs is None else self.docs[tokens]
        targets = None if self.targets is None else self.targets[tokens]
        return Batch(words, index, lengths, self.tags[tokens], vectors, docs, targets)

    def by_word_and_tag(self) -> tuple["Batch", np.ndarray]:
        """This batch with a word listed once for each tag that it has, and those [words] tags."""
        tags = np.maximum(innermost(self.tags), FREE)
        stride = int(tags.max(initial=0)) - FREE + 1
        uses, index = np.unique(self.index * stride + tags - FREE, return_inverse=True)
        words = [self.words[i] for i in (uses // stride).tolist()]
        return replace(self, words=words, index=index), uses % stride + FREE

    def split(self, budget: int) -> Iterator["Batch"]:
        """Runs of whole sequences within a token budget. A sequence over the budget goes alone.

        A Doc is cut only if it is over the budget, and then at the same places in any batch.
        """
        if 0 < len(self) <= budget:
            yield self
            return
        stops = self.lengths.cumsum()
        first = start = 0
        while start < len(self):
            last = max(first + 1, int(np.searchsorted(stops, start + budget, side="right")))
            if self.docs is not None and stops[last - 1] < len(self):
                opening = np.searchsorted(self.docs, self.docs[stops[last - 1]])
                if opening > start:
                    last = int(np.searchsorted(stops, opening, side="right"))
            yield self.take(start, self.lengths[first:last])
            first, start = last, int(stops[last - 1])


def sequence_lengths(opens: np.ndarray, continues: np.ndarray, limit: int | None) -> np.ndarray:
    """Cut where `opens` is set and after `limit` tokens, but never where `continues` is set."""
    edges = np.concatenate([opens & ~continues, [True]]).nonzero()[0]
    lengths = edges[1:] - edges[:-1]
    if limit is None or lengths.max(initial=0) <= limit:
        return lengths
    free = np.append(np.flatnonzero(~continues), len(opens))
    pieces = [np.arange(a + limit, b, limit) for a, b in zip(edges, edges[1:], strict=False)]
    return np.diff(np.union1d(edges, free[np.searchsorted(free, np.concatenate(pieces))]))
