"""Keeping the most uncertain records of a stream, with no two nearly the same."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from spacy_taskoov.corpora import Record

MOST = 100_000
_ALIKE = 0.6  # Two records are near-duplicates if they share this much of their distinct words.
_SPARE = 2  # Times as many as asked are kept, since a later record may displace several.


class Candidate(NamedTuple):
    uncertainty: float
    words: frozenset[str]  # Normalized, without punctuation.
    record: Record


class MostUncertain:
    """Its memory depends on `count`, and not on the length of the stream."""

    def __init__(self, count: int) -> None:
        self._count, self._kept, self._floor = count, list[Candidate](), -1.0

    def add(self, candidates: Iterable[Candidate]) -> None:
        self._kept += (each for each in candidates if each.uncertainty > self._floor)
        if len(self._kept) > 2 * _SPARE * self._count:
            self._kept = _distinct(self._kept, _SPARE * self._count)
            if len(self._kept) == _SPARE * self._count:
                self._floor = self._kept[-1].uncertainty

    def chosen(self) -> list[Candidate]:
        """The most uncertain first."""
        return _distinct(self._kept, self._count)


def _distinct(candidates: list[Candidate], count: int) -> list[Candidate]:
    """Go down from the most uncertain, and pass over any that is like one already taken.

    Two sets that are alike share a word among the first few of each, in any fixed order. Long words
    come first here, as they are rare, so that each record is compared with only a few others.
    """
    taken: list[Candidate] = []
    by_word: dict[str, list[frozenset[str]]] = defaultdict(list)
    for candidate in sorted(candidates, key=lambda each: -each.uncertainty):
        words = candidate.words or frozenset([""])
        size = len(words) - math.ceil(_ALIKE * len(words) - 1e-9) + 1
        firsts = sorted(words, key=lambda word: (-len(word), word))[:size]
        others = {other for word in firsts for other in by_word[word]}
        if not any(len(words & other) >= _ALIKE * len(words | other) for other in others):
            taken.append(candidate)
            for word in firsts:
                by_word[word].append(words)
            if len(taken) == count:
                break
    return taken
