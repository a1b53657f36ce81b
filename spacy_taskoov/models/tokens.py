"""Docs as flat arrays, and the way back from a network's tokens to the Docs' own."""

from collections.abc import Sequence
from itertools import count, repeat

import numpy as np
from spacy.attrs import IDX, LENGTH, ORTH, SENT_START, SPACY
from spacy.tokens import Doc

from spacy_taskoov.runtime.batch import Batch, sequence_lengths
from spacy_taskoov.text.layout import ALL_RULES, Layout
from spacy_taskoov.text.schemes import FREE


class DocTokens:
    """The tokens of some Docs, end to end. The network sees only the `kept` ones.

    The `layout` says which tokens are hidden, as whitespace is, and which of those are boundaries.
    """

    def __init__(
        self, docs: Sequence[Doc], attributes: Sequence[int] = (), *, layout: Layout = ALL_RULES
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
        orths, firsts, distinct = np.unique(self.orths, return_index=True, return_inverse=True)
        owners = self.owners(firsts).tolist()
        texts = [docs[d].vocab.strings[o] for d, o in zip(owners, orths.tolist(), strict=True)]
        words = [*map(layout.word, texts)]
        self.words = [*filter(None, dict.fromkeys(words))]
        numbers = dict(zip(self.words, count()))
        index = np.fromiter(map(numbers.get, words, repeat(-1)), np.int64, len(words))[distinct]
        self.breaks = np.zeros(len(self), bool)  # The layout's boundaries. They start sentences.
        shaping = [i for i, word in enumerate(words) if not word and layout.shapes_text(texts[i])]
        if shaping:
            for d in np.unique(self.owners(np.flatnonzero(np.isin(distinct, shaping)))).tolist():
                own = slice(*self.offsets[d : d + 2])
                tokens = [*map(texts.__getitem__, distinct[own].tolist())]
                hidden, breaks = layout.arrange(tokens, docs[d].to_array(SPACY).tolist())
                index[own][hidden], self.breaks[own][breaks] = -1, True
            self.sentence_starts |= self.breaks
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
