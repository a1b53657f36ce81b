"""Docs as flat arrays, and the way back from a network's tokens to the Docs' own."""

from collections.abc import Sequence
from itertools import accumulate, count, filterfalse, pairwise, repeat

import numpy as np
from spacy.attrs import IDX, ORTH, SENT_START, SPACY
from spacy.tokens import Doc

from spacy_taskoov.kernels.distinct import distinct
from spacy_taskoov.runtime.batch import Batch, sequence_lengths
from spacy_taskoov.text.layout import ALL_RULES, Layout, is_ordinary
from spacy_taskoov.text.schemes import FREE

_LONGEST_ITEM = 10  # Words, in an item of a list, a cell or a heading.


class DocTokens:
    """The tokens of some Docs, end to end. The network sees only the `kept` ones.

    The `layout` says which tokens are hidden, as whitespace is, and which of those are boundaries.
    """

    def __init__(
        self, docs: Sequence[Doc], attributes: Sequence[int] = (), *, layout: Layout = ALL_RULES
    ) -> None:
        self.docs = docs
        columns = [ORTH, SENT_START, IDX, *attributes]
        arrays = [doc.to_array(columns) for doc in docs]
        table = np.concatenate(arrays) if arrays else np.zeros((0, len(columns)), np.uint64)
        self._edges = [0, *accumulate(map(len, arrays))]
        self.offsets = np.array(self._edges)  # [docs + 1]
        self.orths = table[:, 0]  # [all tokens], as are the next three.
        self.sentence_starts = table[:, 1] == 1
        self.start_chars = table[:, 2]
        self.values = table[:, 3:]  # One column for each of `attributes`.
        firsts, kinds = distinct(self.orths.view(np.int64))
        self.words = texts = self._texts(firsts)
        self._distinct_texts, self._kinds = texts, kinds
        self.breaks = np.zeros(len(table), bool)  # The layout's boundaries. They start sentences.
        index, unusual = kinds, _unusual(texts)
        if changed := {text: word for text in unusual if (word := layout.word(text)) != text}:
            words = [*map(changed.get, texts, texts)]
            self.words = [*filter(None, dict.fromkeys(words))]
            numbers = dict(zip(self.words, count()))
            index = np.fromiter(map(numbers.get, words, repeat(-1)), np.int64, len(words))[kinds]
        shaping = set(filter(layout.shapes_text, unusual))
        self.has_layout = bool(shaping)
        if shaping:
            index, is_shaping = index.copy(), np.array([*map(shaping.__contains__, texts)])
            for d in set(self.owners(np.flatnonzero(is_shaping[kinds])).tolist()):
                own = slice(*self.offsets[d : d + 2])
                tokens = [*map(texts.__getitem__, kinds[own].tolist())]
                hidden, breaks = layout.arrange(tokens, docs[d].to_array(SPACY).tolist())
                index[own][hidden], self.breaks[own][breaks] = -1, True
            self.sentence_starts |= self.breaks
        self.kept = (index >= 0).nonzero()[0]  # [kept]: the place among all tokens.
        self.index = index[self.kept]  # [kept]: the place in `words`.

    def __len__(self) -> int:
        return len(self.orths)

    def end_chars(self, places: np.ndarray) -> list[int]:
        """Where the tokens at these places end in their Docs."""
        found = zip(self.start_chars[places].tolist(), self._kinds[places].tolist(), strict=True)
        return [start + len(self._distinct_texts[kind]) for start, kind in found]

    def owners(self, places: np.ndarray) -> np.ndarray:
        """The number of the Doc that holds each of these places among all tokens."""
        return self.offsets[1:].searchsorted(places, side="right")

    def opens(self, breaks: np.ndarray) -> np.ndarray:
        """[kept]: is this the first kept token since a Doc's start, or an [all tokens] break?"""
        breaks = np.concatenate([breaks, [False]])
        breaks[self.offsets] = True
        if len(self.kept) == len(self):
            return breaks[:-1]
        return np.diff(breaks.cumsum()[self.kept], prepend=0) > 0

    def join_items(self) -> np.ndarray:
        """Read each boundary beside a short item as a comma, and give the commas' [kept] places.

        Networks learn from sentences, so they know a name between commas better than one alone.
        The caller has to keep spans off these commas.
        """
        firsts = np.flatnonzero(self.opens(self.sentence_starts))
        is_short = np.diff(firsts, append=len(self.kept)) <= _LONGEST_ITEM
        is_sentence = self.opens(self.sentence_starts & ~self.breaks)[firsts]
        joined = firsts[(is_short | np.roll(is_short, 1)) & ~is_sentence]
        before = map(self.words.__getitem__, self.index[joined - 1].tolist())
        joined = joined[np.array([word not in ".,;:!?" for word in before], bool)]
        if not len(joined):
            return joined
        breaks = np.flatnonzero(self.breaks)
        self.sentence_starts[breaks[np.isin(self.kept.searchsorted(breaks), joined)]] = False
        if "," not in self.words:
            self.words.append(",")
        self.index = np.insert(self.index, joined, self.words.index(","))
        self.kept = np.insert(self.kept, joined, breaks[breaks.searchsorted(self.kept[joined - 1])])
        return joined + np.arange(len(joined))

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
        docs = np.arange(len(self.docs)).repeat(self.offsets[1:] - self.offsets[:-1])
        return Batch(self.words, self.index, lengths, tags, docs=docs[self.kept])

    def write(self, attributes: Sequence[int], values: np.ndarray) -> None:
        """Set the Docs' tokens from [all tokens, attributes] values."""
        for doc, (start, stop) in zip(self.docs, pairwise(self._edges), strict=True):
            doc.from_array(attributes, values[start:stop])  # type: ignore[arg-type]

    def _texts(self, places: np.ndarray) -> list[str]:
        orths, vocabs = self.orths[places].tolist(), [doc.vocab for doc in self.docs]
        if len(set(map(id, vocabs))) == 1:
            strings = vocabs[0].strings
            return [strings[orth] for orth in orths]
        owners = self.owners(places).tolist()
        return [vocabs[doc].strings[orth] for doc, orth in zip(owners, orths, strict=True)]


def _unusual(texts: list[str]) -> list[str]:
    """The tokens that a layout might change or hide."""
    return [*filterfalse(is_ordinary, [t for t in texts if not (t.isascii() and t.isalnum())])]


def same_tokens(first: Doc, second: Doc) -> bool:
    """If so, annotations carry over by position, which is much faster than aligning."""
    return first.to_array(ORTH).tobytes() == second.to_array(ORTH).tobytes()
