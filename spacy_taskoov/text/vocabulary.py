"""The ids of words, shapes, characters and character n-grams that a model has rows for."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from spacy_taskoov.text.identity import word_hashes
from spacy_taskoov.text.label_counts import FIRST_TAG, UPPER, LabelCounts, cases
from spacy_taskoov.text.lexicon import Lexicon, entry_hash, is_hashed, safe_entry
from spacy_taskoov.text.ngrams import NgramIndex, ngrams_of
from spacy_taskoov.text.relatives import Relatives
from spacy_taskoov.text.schemes import FREE
from spacy_taskoov.text.words import clip, code_points, normalize, shape

UNKNOWN = 0  # The row of every table that stands for anything not listed.
CHAR_REACH = 2  # Characters on each side that the widest convolution sees.
GAP = 1  # The row of the character that stands beyond a word's ends.


# How often a word occurred with a tag id, or with FREE.
TaggedCounts = Mapping[tuple[str, int], int]


class Spellings(NamedTuple):
    """Words as arrays. An `offsets` array gives each word's first row in the array above it."""

    words: Sequence[str]
    keys: list[str]  # The normalized words.
    ids: np.ndarray  # [words]
    counts: np.ndarray  # [words]
    shapes: np.ndarray  # [words]
    chars: np.ndarray  # [characters]
    char_offsets: np.ndarray  # [words]
    ngrams: np.ndarray  # [n-grams]
    ngram_offsets: np.ndarray  # [words]
    own_tags: np.ndarray | None  # [words]: in training, the gold tag of this mention of the word.


@dataclass(frozen=True)
class Vocabulary:
    """Never changed in place; `extended` appends, so that trained rows keep their meaning."""

    lexicon: Lexicon = field(default_factory=Lexicon)
    shapes: Sequence[str] = ()
    chars: Sequence[str] = ("\0",)
    ngrams: Sequence[str] = ()
    label_counts: LabelCounts = field(default_factory=LabelCounts)

    def __deepcopy__(self, memo: dict) -> "Vocabulary":
        return self

    def extended(
        self, tagged: TaggedCounts, *, ngram_length: int, ngram_min_words: int
    ) -> "Vocabulary":
        """Add training words. A shape or character that only one word has stays unknown, so that
        the unknown row is trained too.
        """
        counts: Counter[str] = Counter()
        for (word, _), count in tagged.items():
            counts[word] += count
        lexicon = Lexicon(self.lexicon.counts, folds=self.lexicon.folds)
        lexicon.add(counts)
        readable = clip(filter(None, lexicon.spellings()))
        ngrams = Counter(gram for key in readable for gram in set(ngrams_of(key, ngram_length)))
        spelled = zip(clip(counts), counts.values(), strict=True)
        chars = Counter(char for word, count in spelled for char in word * min(count, 2))
        return Vocabulary(
            lexicon,
            _appended(self.shapes, Counter(map(shape, counts)), 2),
            _appended(self.chars, chars, 2),
            _appended(self.ngrams, ngrams, ngram_min_words),
            _with_counts(self.label_counts, tagged, lexicon),
        )

    def with_text_words(self, tagged: TaggedCounts) -> "Vocabulary":
        """Add label counts from text that is not gold data, and leave the gold counts as they are.

        A word that is new gets a row, by hash only and with a gold count of 0.
        """
        known, keys = self.lexicon.counts, {normalize(word) for word, _ in tagged}
        new = set(map(self.lexicon.entry, keys)) - known.keys()
        lexicon = Lexicon({**known, **dict.fromkeys(sorted(new), 0)}, folds=self.lexicon.folds)
        label_counts = _with_counts(self.label_counts, tagged, lexicon)
        return replace(self, lexicon=lexicon, label_counts=label_counts)

    def for_saving(self, *, sort: bool) -> tuple["Vocabulary", dict[str, np.ndarray]]:
        """A copy that holds private words by hash, and whose order tells nothing of the sentences.

        Also the new order of "words", "shapes", "chars" and "ngrams", as places in the old one.
        """
        lists = {"shapes": self.shapes, "chars": self.chars, "ngrams": self.ngrams}
        lists["words"] = [safe_entry(entry) for entry in self.lexicon.counts]
        orders = {}
        for name, items in lists.items():
            places = range(len(items))
            order = sorted(places, key=items.__getitem__) if sort else list(places)
            lists[name], orders[name] = [items[i] for i in order], np.array(order, np.int64)
        counts = dict(
            zip(lists.pop("words"), self._counts[orders["words"] + 1].tolist(), strict=True)
        )
        lexicon = Lexicon(counts, folds=self.lexicon.folds)
        label_counts = self.label_counts.reordered(np.append(UNKNOWN, orders["words"] + 1))
        return Vocabulary(lexicon, label_counts=label_counts, **lists), orders

    def word_ids(self, keys: Iterable[str]) -> np.ndarray:
        """The rows of normalized words."""
        keys = list(keys)
        ids = np.fromiter(map(self._word_ids.get, keys, repeat(UNKNOWN)), np.int64, len(keys))
        if self._hashed_ids and len(others := (ids == UNKNOWN).nonzero()[0]):
            hashes = word_hashes([keys[place] for place in others.tolist()]).tolist()
            ids[others] = [*map(self._hashed_ids.get, hashes, repeat(UNKNOWN))]
        return ids

    def spell(self, words: Sequence[str], own_tags: np.ndarray | None = None) -> Spellings:
        # The usual words take no call of a Python function.
        keys = [key if key.isalpha() else normalize(key) for key in map(str.lower, words)]
        shapes = ["x" if word.islower() and word.isalpha() else shape(word) for word in words]
        ids, clipped = self.word_ids(keys), clip(words)
        lengths = np.fromiter(map(len, clipped), np.int64, len(words))
        return Spellings(
            words,
            keys,
            ids,
            self._counts[ids],
            np.fromiter(map(self._shape_ids.get, shapes, repeat(UNKNOWN)), np.int64, len(words)),
            self._char_ids.take(code_points("".join(clipped)), mode="clip"),
            lengths.cumsum() - lengths,
            *self._ngram_index.find(keys),
            own_tags,
        )

    def commonest(self, most: int) -> list[str]:
        """The commonest words, as they were probably typed: in lower case, or capitalized."""
        rows, cases, counts = self.label_counts.by_case()
        order, keys = np.argsort(-counts, kind="stable")[:most], ["", *self.lexicon.spellings()]
        found = zip(rows[order].tolist(), cases[order].tolist(), strict=True)
        typed = (keys[row].capitalize() if case == UPPER else keys[row] for row, case in found)
        return [word for word in dict.fromkeys(typed) if word and word.isprintable()]

    @cached_property
    def relatives(self) -> Relatives:
        return Relatives(self.lexicon.spellings())

    def to_dict(self) -> dict[str, Any]:
        """All but the label counts, which are arrays."""
        lists = {name: list(getattr(self, name)) for name in ("shapes", "chars", "ngrams")}
        return {"counts": dict(self.lexicon.counts), "folds": self.lexicon.folds, **lists}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any], label_counts: LabelCounts) -> "Vocabulary":
        lists = stored["shapes"], stored["chars"], stored["ngrams"]
        lexicon = Lexicon(stored["counts"], folds=stored.get("folds", False))
        return cls(lexicon, *lists, label_counts)

    @cached_property
    def _word_ids(self) -> dict[str, int]:
        return _rows(self.lexicon.counts)

    @cached_property
    def _hashed_ids(self) -> dict[int, int]:
        entries = enumerate(self.lexicon.counts, 1)
        return {entry_hash(entry): row for row, entry in entries if is_hashed(entry)}

    @cached_property
    def _shape_ids(self) -> dict[str, int]:
        return _rows(self.shapes)

    @cached_property
    def _counts(self) -> np.ndarray:
        return np.array([0, *self.lexicon.counts.values()], dtype=np.int64)

    @cached_property
    def _char_ids(self) -> np.ndarray:
        codes = code_points("".join(self.chars))
        table = np.full(int(codes.max()) + 2, UNKNOWN, dtype=np.int64)
        table[codes] = np.arange(1, len(codes) + 1)
        return table

    @cached_property
    def _ngram_index(self) -> NgramIndex:
        return NgramIndex(self.ngrams)


def _rows(keys: Iterable[str]) -> dict[str, int]:
    return {key: row for row, key in enumerate(keys, 1)}


def _with_counts(label_counts: LabelCounts, tagged: TaggedCounts, lexicon: Lexicon) -> LabelCounts:
    words = [word for word, _ in tagged]
    rows = Vocabulary(lexicon).word_ids(map(normalize, words))
    tags = np.array([tag for _, tag in tagged], np.int64)
    counts, known = np.array(list(tagged.values()), np.int64), tags > FREE
    by_case = label_counts.added(rows, cases(words), counts)
    return by_case.added(rows[known], FIRST_TAG + tags[known], counts[known])


def _appended(known: Sequence[str], counts: Mapping[str, int], floor: int) -> list[str]:
    return list(dict.fromkeys([*known, *sorted(key for key, n in counts.items() if n >= floor)]))
