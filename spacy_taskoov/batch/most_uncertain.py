"""Keeping the records of a stream that would teach a model most for the reading that they cost."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from spacy_taskoov.corpora import Record
from spacy_taskoov.text.words import normalize

if TYPE_CHECKING:
    from spacy.tokens import Token

MOST = 100_000
_RECORD_COST = 10  # Opening and accepting a record takes as long as reading this many tokens.
_RARE, _IN_ENTITY = 20, 60  # How much likelier than at other words an error is at these.
_REPEAT = 0.5  # A word's errors count this much less for each chosen record that has the word...
_MOST_REPEATS = 4  # ...up to this many.
_TOLERANCE = 0.95  # A record is not ranked again until its worth has fallen below this share.
_ALIKE = 0.6  # Two records are near-duplicates if they share this much of their distinct words.
_MOST_COMPARED = 20  # Earlier records, for each of a record's rarest words.
_SPARE = 2  # Times as many as asked are kept, since a later record may displace several.


class Candidate(NamedTuple):
    errors: Mapping[str, float]  # For each normalized word, and for all punctuation under "".
    tokens: int
    record: Record

    @classmethod
    def of(cls, tokens: Sequence["Token"], uncertainty: float, record: Record) -> "Candidate":
        """A record's expected errors are shared out among its words."""
        shares: dict[str, float] = defaultdict(float)
        for token in tokens:
            word = "" if token.is_punct or token.is_space else normalize(token.text)
            shares[word] += _IN_ENTITY if token.ent_type else _RARE if token._.is_rare else 1
        scale = uncertainty / max(sum(shares.values()), 1)
        return cls({word: scale * share for word, share in shares.items()}, len(tokens), record)

    @property
    def uncertainty(self) -> float:
        return sum(self.errors.values())

    def worth(self, chosen: Counter[str]) -> float:
        """Expected errors for each token of reading, given how many chosen records have a word."""
        errors = self.errors.items()
        new = sum(own * _REPEAT ** min(chosen[word], _MOST_REPEATS) for word, own in errors if own)
        return new / (self.tokens + _RECORD_COST)


class MostUncertain:
    """Its memory depends on `count`, and not on the length of the stream."""

    def __init__(self, count: int) -> None:
        self._count, self._kept = count, list[Candidate]()

    def add(self, candidates: Iterable[Candidate]) -> None:
        self._kept += candidates
        if len(self._kept) > 4 * _SPARE * self._count:
            self._kept = list(islice(_ranked(self._kept), _SPARE * self._count))

    def chosen(self) -> list[Candidate]:
        """The best first."""
        return list(islice(_ranked(self._kept), self._count))


def _ranked(candidates: list[Candidate]) -> Iterable[Candidate]:
    """Each time the one that is worth most after those before it, if it is like none of those.

    Worth only falls, so a record is looked at again only when it comes to the top.
    """
    chosen, duplicates = Counter[str](), _NearDuplicates(candidates)
    queue = [(-each.worth(chosen), place) for place, each in enumerate(candidates)]
    heapq.heapify(queue)
    while queue:
        earlier, place = heapq.heappop(queue)
        candidate = candidates[place]
        if (worth := candidate.worth(chosen)) < -earlier * _TOLERANCE:
            heapq.heappush(queue, (-worth, place))
        elif duplicates.add_if_new(frozenset(filter(None, candidate.errors))):
            chosen.update(candidate.errors.keys())
            yield candidate


class _NearDuplicates:
    """Two sets that are alike share a word among the first few of each, in any fixed order.

    The rarest words come first here, so that each record is compared with only a few others.
    """

    def __init__(self, candidates: list[Candidate]) -> None:
        self._counts = Counter(word for each in candidates for word in each.errors)
        self._by_word: dict[str, list[frozenset[str]]] = defaultdict(list)

    def add_if_new(self, words: frozenset[str]) -> bool:
        words = words or frozenset([""])
        size = len(words) - math.ceil(_ALIKE * len(words) - 1e-9) + 1
        firsts = sorted(words, key=lambda word: (self._counts[word], word))[:size]
        others = {other for word in firsts for other in self._by_word[word][-_MOST_COMPARED:]}
        if any(len(words & other) >= _ALIKE * len(words | other) for other in others):
            return False
        for word in firsts:
            self._by_word[word].append(words)
        return True
