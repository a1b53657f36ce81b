"""The ids of words, shapes, characters and character n-grams that a model has rows for."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from spacy_taskoov.text.lexicon import Lexicon
from spacy_taskoov.text.words import normalize, shape

UNKNOWN = 0  # The row of every table that stands for anything not listed.
CHAR_REACH = 2  # Characters on each side that the widest convolution sees.

_GAP = "\0"
_OPEN, _CLOSE = "\x02", "\x03"
_KEPT_ENDS = 20  # A longer word is spelled by this many characters from each end.


class Spellings(NamedTuple):
    """A list of words as arrays. An `offsets` array gives each word's first row in the one above."""

    words: Sequence[str]
    ids: np.ndarray  # [words]
    counts: np.ndarray  # [words]
    shapes: np.ndarray  # [words]
    char_windows: np.ndarray  # [characters, 2 * CHAR_REACH + 1]
    char_offsets: np.ndarray  # [words]
    ngrams: np.ndarray  # [n-grams]
    ngram_offsets: np.ndarray  # [words]


@dataclass(frozen=True)
class Vocabulary:
    """Never changed in place; `extended` appends, so that trained rows keep their meaning."""

    lexicon: Lexicon = field(default_factory=Lexicon)
    shapes: Sequence[str] = ()
    chars: Sequence[str] = (_GAP,)
    ngrams: Sequence[str] = ()

    def extended(
        self, counts: Mapping[str, int], *, ngram_length: int, ngram_min_words: int
    ) -> "Vocabulary":
        """Add training words. Features of one word alone stay unknown, to train that row."""
        lexicon = Lexicon(self.lexicon.counts)
        lexicon.add(counts)
        ngrams = Counter(gram for key in lexicon.counts for gram in _ngrams(key, ngram_length))
        chars = Counter(char for word, n in counts.items() for char in _clip(word) * min(n, 2))
        return Vocabulary(
            lexicon,
            _appended(self.shapes, Counter(map(shape, counts)), 2),
            _appended(self.chars, chars, 2),
            _appended(self.ngrams, ngrams, ngram_min_words),
        )

    def spell(self, words: Sequence[str]) -> Spellings:
        keys = [normalize(word) for word in words]
        word_ids, shape_ids = self._word_ids, self._shape_ids
        ids = np.array([word_ids.get(key, UNKNOWN) for key in keys], dtype=np.int64)
        shapes = np.array([shape_ids.get(shape(word), UNKNOWN) for word in words], dtype=np.int64)
        chars, ngrams = self._char_windows(words), self._ngram_ids(keys)
        return Spellings(words, ids, self._counts[ids], shapes, *chars, *ngrams)

    def to_dict(self) -> dict[str, Any]:
        lists = {name: list(getattr(self, name)) for name in ("shapes", "chars", "ngrams")}
        return {"counts": dict(self.lexicon.counts), **lists}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Vocabulary":
        return cls(Lexicon(stored["counts"]), stored["shapes"], stored["chars"], stored["ngrams"])

    def _char_windows(self, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        clipped = [_clip(word) for word in words]
        gap = _GAP * CHAR_REACH
        codes = _code_points(gap + gap.join(clipped) + gap)
        ids = self._char_ids[np.minimum(codes, len(self._char_ids) - 1)]
        lengths = np.fromiter(map(len, clipped), np.int64, len(clipped))
        lefts = np.arange(lengths.sum()) + np.repeat(np.arange(len(words)) * CHAR_REACH, lengths)
        return ids[lefts[:, None] + np.arange(2 * CHAR_REACH + 1)], lengths.cumsum() - lengths

    def _ngram_ids(self, keys: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        from spacy_taskoov.kernels.ngrams import find_ngrams

        clipped = [_clip(key) for key in keys]
        codes = _code_points(_OPEN + (_CLOSE + _OPEN).join(clipped) + _CLOSE)
        lengths = np.fromiter(map(len, clipped), np.int64, len(clipped)) + 2
        return find_ngrams(codes, lengths, *self._ngram_index)

    @cached_property
    def _word_ids(self) -> dict[str, int]:
        return {key: row for row, key in enumerate(self.lexicon.counts, 1)}

    @cached_property
    def _shape_ids(self) -> dict[str, int]:
        return {key: row for row, key in enumerate(self.shapes, 1)}

    @cached_property
    def _counts(self) -> np.ndarray:
        return np.array([0, *self.lexicon.counts.values()], dtype=np.int64)

    @cached_property
    def _char_ids(self) -> np.ndarray:
        codes = _code_points("".join(self.chars))
        table = np.full(int(codes.max()) + 2, UNKNOWN, dtype=np.int64)
        table[codes] = np.arange(1, len(codes) + 1)
        return table

    @cached_property
    def _ngram_index(self) -> tuple[int, np.ndarray, np.ndarray]:
        from spacy_taskoov.kernels.ngrams import index_ngrams

        lengths = np.array([len(gram) for gram in self.ngrams], dtype=np.int64)
        return int(lengths.max(initial=0)), *index_ngrams(_code_points("".join(self.ngrams)), lengths)


def _clip(word: str) -> str:
    return word if len(word) <= 2 * _KEPT_ENDS else word[:_KEPT_ENDS] + word[-_KEPT_ENDS:]


def _code_points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), dtype=np.uint32)


def _ngrams(key: str, longest: int) -> Iterable[str]:
    text = _OPEN + _clip(key) + _CLOSE
    sizes = range(1, longest + 1)
    return dict.fromkeys(text[i : i + n] for n in sizes for i in range(len(text) - n + 1))


def _appended(known: Sequence[str], counts: Mapping[str, int], floor: int) -> list[str]:
    return list(dict.fromkeys([*known, *(key for key, n in counts.items() if n >= floor)]))
