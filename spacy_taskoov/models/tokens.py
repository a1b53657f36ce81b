"""Docs as flat arrays, and the way back from a network's tokens to the Docs' own."""

from collections.abc import Sequence
from itertools import count, repeat

import numpy as np
from spacy.attrs import IDX, LENGTH, ORTH, SENT_START
from spacy.tokens import Doc

from spacy_taskoov.nn.batch import Batch, sequence_lengths
from spacy_taskoov.text.folding import fold
from spacy_taskoov.text.schemes import FREE


class DocTokens:
    """The tokens of some Docs, end to end. The network sees only the `kept` ones: no whitespace.

    With `folds`, its words are folded (text/folding.py), and invisible tokens are left out too.
    """

    def __init__(
        self, docs: Sequence[Doc], attributes: Sequence[int] = (), *, folds: bool = True
    ) -> None:
        self.docs = docs
        columns = [ORTH, SENT_START, IDX, LENGTH, *attributes]
        arrays = [doc.to_array(columns) for doc in docs]
        table = np.concatenate([np.zeros((0, len(columns)), np.uint64), *arrays])
        self.offsets = np.cumsum([0, *map(len, arrays)])  # [docs + 1]
        self.orths = table[:, 0]  # [all tokens], as are the next four.
        self.sentence_starts = table[:, 1] == 1
        self.start_chars = table[:, 2]
        self.end_chars = table[:, 2] + table[:, 3]
        self.values = table[:, 4:]  # One column for each of `attributes`.
        orths, firsts, index = np.unique(self.orths, return_index=True, return_inverse=True)
        owners = self.owners(firsts).tolist()
        words = [docs[d].vocab.strings[o] for d, o in zip(owners, orths.tolist(), strict=True)]
        words = [*map(fold, words)] if folds else words
        self.words = [*filter(str.strip, dict.fromkeys(words))]
        numbers = dict(zip(self.words, count()))
        index = np.fromiter(map(numbers.get, words, repeat(-1)), np.int64, len(words))[index]
        self.kept = np.flatnonzero(index >= 0)  # [kept]: the place among all tokens.
        self.index = index[self.kept]  # [kept]: the place in `words`.

    def __len__(self) -> int:
        return len(self.orths)

    def owners(self, places: np.ndarray) -> np.ndarray:
        """The number of the Doc that holds each of these places among all tokens."""
        return np.searchsorted(self.offsets, places, side="right") - 1

    def opens(self, breaks: np.ndarray) -> np.ndarray:
        """[kept]: is this the first kept token since a Doc's start, or an [all tokens] break?"""
        breaks = np.append(breaks, False)
        breaks[self.offsets] = True
        return np.diff(breaks.cumsum()[self.kept], prepend=0) > 0

    def batch(
        self,
        breaks: np.ndarray | None = None,
        tags: np.ndarray | None = None,
        continues: np.ndarray | None = None,
        limit: int | None = None,
    ) -> Batch:
        """The kept tokens, by default as unlabelled sentences. See `sequence_lengths`."""
        opens = self.opens(self.sentence_starts if breaks is None else breaks)
        lengths = sequence_lengths(
            opens, np.zeros_like(opens) if continues is None else continues, limit
        )
        tags = np.full(len(opens), FREE) if tags is None else tags
        return Batch(self.words, self.index, lengths, tags, docs=self.owners(self.kept))

    def write(self, attributes: Sequence[int], values: np.ndarray) -> None:
        """Set the Docs' tokens from [all tokens, attributes] values."""
        edges = self.offsets.tolist()
        for doc, start, stop in zip(self.docs, edges, edges[1:], strict=False):
            doc.from_array(list(attributes), values[start:stop])  # type: ignore[arg-type]


def same_tokens(first: Doc, second: Doc) -> bool:
    """If so, annotations carry over by position, which is much faster than aligning."""
    return first.to_array(ORTH).tobytes() == second.to_array(ORTH).tobytes()
