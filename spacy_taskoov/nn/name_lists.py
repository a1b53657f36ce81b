"""A network's name lists: stored in tries, and matched against a batch."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any, ClassVar, NamedTuple
from zlib import crc32

import marisa_trie
import numpy as np
import torch
from torch import Tensor

from spacy_taskoov.nn.batch import Batch
from spacy_taskoov.nn.materials import State
from spacy_taskoov.text.names import (
    MAX_NAME_CHARACTERS,
    ListId,
    NameList,
    TokenPattern,
    name_key,
)

NAMES = "names"  # The State's name among a network's materials.
WORD_USES = 4
_CACHED_WORDS = 32_768

# From a sequence's words to its matches: the list's number, the start and the stop.
PatternMatcher = Callable[[Sequence[str]], Sequence[tuple[int, int, int]]]


class NameMatches(NamedTuple):
    """All are [matches]. List number n is the bit 1 << n."""

    starts: np.ndarray
    stops: np.ndarray
    lists: np.ndarray  # Those that have the name, in any case.
    same_case: np.ndarray  # Those that have it in the text's own case.


class _Word(NamedTuple):
    cased: str  # Its key.
    caseless: str
    lists: int  # Those in which it is a whole name.
    same_case: int
    first: int  # From `_opening_hashes`.
    second: int
    uses: tuple[int, ...]  # [WORD_USES]: see `NameLists.word_uses`.


class NameLists(State):
    """meta: "lists" holds each list's id, size and token patterns, and "lang" their language.

    arrays: the tries "cased" and "caseless", and "openings", which holds a hash of the first two
    pieces of each name. Few places in a text have such a pair, and only those are looked up.
    """

    # Token patterns need spaCy's Matcher, so models/token_patterns.py supplies this.
    make_matcher: ClassVar[Callable[[str, Sequence[Sequence[TokenPattern]]], PatternMatcher]]

    def __init__(self, meta: dict[str, Any], arrays: dict[str, Tensor]) -> None:
        super().__init__(meta, arrays)
        self.ids = [ListId(*entry["id"]) for entry in meta["lists"]]
        self.sizes: list[int] = [entry["size"] for entry in meta["lists"]]
        self._cased, self._caseless = _Trie(arrays, "cased"), _Trie(arrays, "caseless")
        self._pieces = _Trie(arrays, "pieces")
        self._openings = arrays["openings"].numpy()
        self._word = lru_cache(_CACHED_WORDS)(self._look_up_word)

    @classmethod
    def build(cls, lists: Mapping[ListId, NameList], lang: str) -> "NameLists":
        cased: dict[str, int] = {}
        caseless: dict[str, int] = {}
        for number, names in enumerate(lists.values()):
            for key in names.keys:
                cased[key] = cased.get(key, 0) | 1 << number
        for key, bits in cased.items():
            lower = key.casefold()
            caseless[lower] = caseless.get(lower, 0) | bits
        hashes = np.array([_opening_hashes(key) for key in caseless], np.int64).reshape(-1, 2)
        pairs = np.append(_paired(*hashes[hashes[:, 1] > 0].T), np.iinfo(np.int64).max)
        arrays = {**_Trie.arrays(cased, "cased"), **_Trie.arrays(caseless, "caseless")}
        arrays |= _Trie.arrays(_piece_uses(lists.values()), "pieces")
        entries = [
            {"id": key, "size": len(names.keys) + len(names.patterns), "patterns": names.patterns}
            for key, names in lists.items()
        ]
        meta = {"lists": entries, "lang": lang}
        return cls(meta, {**arrays, "openings": torch.from_numpy(np.unique(pairs))})

    def extended(self, additions: Sequence[tuple[ListId, NameList]]) -> "NameLists":
        """The same lists, with more names in some."""
        lists = {}
        for number, (key, entry) in enumerate(zip(self.ids, self.meta["lists"], strict=True)):
            lists[key] = NameList(keys=self._cased.keys(number), patterns=[*entry["patterns"]])
        for key, added in additions:
            lists[key].keys |= added.keys
            lists[key].patterns += [p for p in added.patterns if p not in lists[key].patterns]
        return self.build(lists, self.meta["lang"])

    def emptied(self) -> "NameLists":
        return self.build({key: NameList() for key in self.ids}, self.meta["lang"])

    def find(self, batch: Batch) -> NameMatches:
        """Every match within a sequence, overlapping ones included."""
        if not len(batch):
            return NameMatches(*np.zeros((4, 0), np.int64))
        cased, caseless, *numbers, _ = zip(*self._words(batch), strict=True)
        lists, same_case, firsts, seconds = np.array(numbers)[:, batch.index]
        tokens = np.flatnonzero(lists)
        single = np.stack([tokens, tokens + 1, lists[tokens], same_case[tokens]])
        pairs = _paired(firsts, np.where(seconds, seconds, _next_nonzero(firsts)))
        starts = np.flatnonzero(self._openings[np.searchsorted(self._openings, pairs)] == pairs)
        others = [*self._longer(batch, starts, cased, caseless), *self._by_pattern(batch)]
        return NameMatches(*np.hstack([single, np.array(others, np.int64).reshape(-1, 4).T]))

    def word_uses(self, batch: Batch) -> np.ndarray:
        """[words, WORD_USES]: the lists that have the word in a longer name; in several such
        names; in many; and at the end of several.
        """
        return np.array([word.uses for word in self._words(batch)], np.int64).reshape(-1, WORD_USES)

    def _words(self, batch: Batch) -> list[_Word]:
        return [self._word(word[: MAX_NAME_CHARACTERS + 1]) for word in batch.words]

    def _look_up_word(self, word: str) -> _Word:
        cased = name_key(word)
        caseless = cased.casefold()
        lists = self._caseless.lists(caseless)
        same_case = self._cased.lists(cased) if lists else 0
        uses = self._pieces.row(caseless)
        return _Word(cased, caseless, lists, same_case, *_opening_hashes(caseless), uses)

    def _longer(
        self, batch: Batch, starts: np.ndarray, cased: Sequence[str], caseless: Sequence[str]
    ) -> Iterator[tuple[int, int, int, int]]:
        """The matches of several tokens that begin at these ones."""
        if not len(starts):
            return
        index, ends = batch.index.tolist(), batch.lengths.cumsum()
        text = "".join([caseless[word] for word in index])
        edges = np.append(0, np.fromiter(map(len, caseless), int)[batch.index].cumsum())
        limits = edges[ends[np.searchsorted(ends, starts, side="right")]]
        limits = np.minimum(limits, edges[starts] + 2 * MAX_NAME_CHARACTERS)
        offsets, prefixes = edges.tolist(), self._caseless.trie.prefixes
        for start, limit in zip(starts.tolist(), limits.tolist(), strict=True):
            stop = start + 1
            for key in prefixes(text[offsets[start] : limit]):
                end = offsets[start] + len(key)
                while offsets[stop] < end:
                    stop += 1
                if offsets[stop] == end and stop > start + 1:
                    typed = "".join([cased[word] for word in index[start:stop]])
                    yield start, stop, self._caseless.lists(key), self._cased.lists(typed)

    def _by_pattern(self, batch: Batch) -> Iterator[tuple[int, int, int, int]]:
        if self._matcher is None:
            return
        words, at = [batch.words[word] for word in batch.index.tolist()], 0
        for length in batch.lengths.tolist():
            for number, start, stop in self._matcher(words[at : at + length]):
                yield at + start, at + stop, 1 << number, 1 << number
            at += length

    @cached_property
    def _matcher(self) -> PatternMatcher | None:
        patterns = [entry["patterns"] for entry in self.meta["lists"]]
        return NameLists.make_matcher(self.meta["lang"], patterns) if any(patterns) else None


class _Trie:
    """From a name's key to the lists that have it."""

    def __init__(self, arrays: Mapping[str, Tensor], name: str) -> None:
        self.trie = marisa_trie.Trie().frombytes(arrays[f"{name}.trie"].numpy().tobytes())
        self._lists = arrays[f"{name}.lists"].numpy()  # By the trie's own id of the key.

    @staticmethod
    def arrays(lists: Mapping[str, Any], name: str) -> dict[str, Tensor]:
        trie = marisa_trie.Trie(lists)
        table = np.array([*lists.values()], np.int64)[np.argsort([trie[key] for key in lists])]
        data = torch.frombuffer(bytearray(trie.tobytes()), dtype=torch.uint8)
        return {f"{name}.trie": data, f"{name}.lists": torch.from_numpy(table)}

    def lists(self, key: str) -> int:
        number = self.trie.get(key)
        return 0 if number is None else self._lists.item(number)

    def row(self, key: str) -> tuple[int, ...]:
        number = self.trie.get(key)
        return (0,) * WORD_USES if number is None else tuple(self._lists[number].tolist())

    def keys(self, list_number: int) -> set[str]:
        numbers = np.flatnonzero(self._lists >> list_number & 1)
        return set(map(self.trie.restore_key, numbers.tolist()))


def _piece_uses(lists: Iterable[NameList]) -> dict[str, list[int]]:
    """Each piece of a longer name as a key, with its row of `NameLists.word_uses`."""
    uses: dict[str, list[int]] = {}
    for number, names in enumerate(lists):
        longer = [key for key in set(map(str.casefold, names.keys)) if key.count(" ") > 1]
        counts = Counter("".join(longer).split())
        ends = Counter(key.rsplit(" ", 2)[1] for key in longer)
        for piece, count in counts.items():
            row = uses.setdefault(piece + " ", [0] * WORD_USES)
            for use, holds in enumerate((True, count >= 3, count >= 20, ends[piece] >= 2)):
                row[use] |= holds << number
    return uses


def _opening_hashes(key: str) -> tuple[int, int]:
    """Of the key's first two pieces. A piece that it lacks gives 0."""
    first, second, *_ = (key + " ").encode().split(b" ", 2)
    return crc32(first), crc32(second)


def _paired(firsts: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    return firsts << 30 ^ seconds


def _next_nonzero(values: np.ndarray) -> np.ndarray:
    """For each place, the next value after it that is not 0, or else 0."""
    return np.append(values[values > 0], 0)[(values > 0).cumsum()]
