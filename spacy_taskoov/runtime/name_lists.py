"""A network's name lists, matched against a batch. name_tables.py says how they are stored."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from spacy_taskoov.kernels.distinct import distinct
from spacy_taskoov.kernels.hashes import key_hashes
from spacy_taskoov.runtime.batch import Batch
from spacy_taskoov.runtime.materials import State
from spacy_taskoov.runtime.name_tables import (
    WORD_USES,
    HashTable,
    name_arrays,
    stored_keys,
    with_tables,
)
from spacy_taskoov.runtime.word_cache import Tables, WordCache
from spacy_taskoov.text.names import MAX_NAME_CHARACTERS, ListId, NameList, name_key

NAMES = "names"  # The State's name among a network's materials.
_PLACES = 4  # A token is inside a match, begins it, ends it, or is all of it.
FLAGS = 2 * _PLACES + WORD_USES  # For each list: its places in any case, then in the list's own.
FLAG_SCALE = 4.0  # The flags' weights start at zero, and this lets them catch up with other inputs.

_ALONE, _ALONE_IN_CASE = _PLACES - 1, 2 * _PLACES - 1
# Of a word's key: its `key_hashes` in no case and in its own, and whether it starts a longer name.
_HASH, _FACTOR, _CASED_HASH, _CASED_FACTOR, _STARTS_NAME = range(5)


class NameMatches(NamedTuple):
    """All are [matches]. List number n is the bit 1 << n."""

    starts: np.ndarray
    stops: np.ndarray
    lists: np.ndarray  # Those that have the name, in any case.
    same_case: np.ndarray  # Those that have it in the text's own case.


class NameLists(State):
    """meta: "lists" holds each list's id, size and token patterns, and "lang" their language."""

    def __init__(self, meta: dict[str, Any], arrays: dict[str, Any]) -> None:
        super().__init__(meta, with_tables(arrays))
        self.ids = [ListId(*entry["id"]) for entry in meta["lists"]]
        self.sizes: list[int] = [entry["size"] for entry in meta["lists"]]
        self._cased, self._caseless, self._starts, pieces = (
            HashTable(self.arrays, name) for name in ("cased", "caseless", "starts", "pieces")
        )
        # It fills `word_tables`, for this cache or for one that holds more of each word.
        self.describe_words: Callable[..., None] = partial(
            _describe_words, self._cased, self._caseless, self._starts, pieces
        )
        self._words = WordCache(word_tables, self.describe_words)
        self._matcher = None
        if any(patterns := [entry["patterns"] for entry in meta["lists"]]):
            from spacy_taskoov.runtime.token_patterns import WordMatcher  # It imports spaCy.

            self._matcher = WordMatcher(meta["lang"], patterns)

    @classmethod
    def build(cls, lists: Mapping[ListId, NameList], lang: str) -> "NameLists":
        entries = [
            {"id": key, "size": len(names.keys) + len(names.patterns), "patterns": names.patterns}
            for key, names in lists.items()
        ]
        return cls({"lists": entries, "lang": lang}, name_arrays([*lists.values()]))

    def extended(self, additions: Sequence[tuple[ListId, NameList]]) -> "NameLists":
        """The same lists, with more names in some."""
        lists, stored = {}, stored_keys(self.arrays)
        for number, (key, entry) in enumerate(zip(self.ids, self.meta["lists"], strict=True)):
            own = {name for name, bits in stored.items() if bits >> number & 1}
            lists[key] = NameList(keys=own, patterns=[*entry["patterns"]])
        for key, added in additions:
            lists[key].keys |= added.keys
            lists[key].patterns += [p for p in added.patterns if p not in lists[key].patterns]
        return self.build(lists, self.meta["lang"])

    def emptied(self) -> "NameLists":
        return self.build({key: NameList() for key in self.ids}, self.meta["lang"])

    def find(self, batch: Batch) -> NameMatches:
        """Every match within a sequence, overlapping ones included."""
        (bits, keys), slots = self._words.look_up(batch.words)
        rows = slots[batch.index]
        tokens = np.flatnonzero(bits[rows, _ALONE])
        lists = bits[rows[tokens]][:, [_ALONE, _ALONE_IN_CASE]].T
        others = self._in_context(batch, keys.take(rows, axis=0))
        return NameMatches(*np.hstack([np.stack([tokens, tokens + 1, *lists]), others]))

    def flags(self, batch: Batch, matches: NameMatches, hidden: np.ndarray | None) -> np.ndarray:
        """[tokens, FLAGS * lists]: the places that matches give each token, and then the lists
        that have its word in a longer name; in several; in many; and at the end of several.

        The matches that are `hidden` are left out.
        """
        (word_bits, _), slots = self._words.look_up(batch.words)
        bits = word_bits[slots[batch.index]]
        bits[:, : 2 * _PLACES] = 0
        owners, tokens, places = _places(matches)
        if hidden is not None:
            bits[tokens[hidden[owners]], 2 * _PLACES] = 0  # The name may be the word's only one.
            owners, tokens, places = (part[~hidden[owners]] for part in (owners, tokens, places))
        return self.unpacked(_with_places(bits, tokens, places, matches, owners))

    def further_flags(
        self, batch: Batch, rows: np.ndarray, word_bits: np.ndarray, keys: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The tokens that may have more `flags` than their words do, and those flags.

        `rows` are the tokens' in the two `word_tables`.
        """
        matches = NameMatches(*self._in_context(batch, keys.take(rows, axis=0)))
        if not len(matches.starts):
            return matches.starts, matches.starts
        owners, tokens, places = _places(matches)
        firsts, index = distinct(tokens)
        tokens, bits = tokens[firsts], np.zeros((len(firsts), FLAGS), np.int64)
        bits = _with_places(bits, index, places, matches, owners)
        return tokens, self.unpacked(bits & ~word_bits[rows[tokens]])

    def unpacked(self, bits: np.ndarray) -> np.ndarray:
        """[rows, FLAGS] numbers with a bit for each list, as `flags`."""
        count, size = len(self.ids), (len(self.ids) + 7) // 8
        as_bytes = bits.astype("<i8").view(np.uint8).reshape(-1, 8)[:, :size]
        flags = np.unpackbits(as_bytes.ravel(), bitorder="little").reshape(-1, 8 * size)
        return flags[:, :count].reshape(len(bits), FLAGS * count).astype(np.float32, order="C")

    def _in_context(self, batch: Batch, keys: np.ndarray) -> np.ndarray:
        """[4, matches] of a pattern or of several tokens, from each token's row of `keys`."""
        by_pattern = np.array([*self._by_pattern(batch)], np.int64).reshape(-1, 4).T
        longer = np.concatenate([by_pattern[:, :0], *self._longer(batch, keys)], axis=1)
        return np.concatenate([by_pattern, longer[:, longer[0].argsort(kind="stable")]], axis=1)

    def _longer(self, batch: Batch, keys: np.ndarray) -> Iterator[np.ndarray]:
        """The matches of two tokens, of three and so on. Tokens with empty keys do not count."""
        tokens = (keys[:, _FACTOR] != 1).nonzero()[0]
        limits = batch.lengths.cumsum().repeat(batch.lengths)  # Where each token's sequence ends.
        following = np.full(len(keys), len(keys))
        following[tokens[:-1]] = tokens[1:]
        firsts = lasts = (keys[:, _STARTS_NAME] & (following < limits)).nonzero()[0]
        hashes, cased = keys[firsts, _HASH], keys[firsts, _CASED_HASH]
        while len(firsts):
            lasts = following[lasts]
            added = keys.take(lasts, axis=0).T
            hashes = hashes * added[_FACTOR] + added[_HASH]
            cased = cased * added[_CASED_FACTOR] + added[_CASED_HASH]
            lists = self._caseless[hashes]
            if len(found := lists.nonzero()[0]):
                stops, same_case = lasts[found] + 1, self._cased[cased[found]]
                yield np.array([firsts[found], stops, lists[found], same_case])
            go_on = (self._starts[hashes] & (following[lasts] < limits[lasts])).nonzero()[0]
            firsts, lasts, hashes, cased = firsts[go_on], lasts[go_on], hashes[go_on], cased[go_on]

    def _by_pattern(self, batch: Batch) -> Iterator[tuple[int, int, int, int]]:
        if self._matcher is None:
            return
        words, at = [batch.words[word] for word in batch.index.tolist()], 0
        for length in batch.lengths.tolist():
            for number, start, stop in self._matcher(words[at : at + length]):
                yield at + start, at + stop, 1 << number, 1 << number
            at += length


def word_tables(size: int) -> Tables:
    """Each word's flags where it stands alone, with a bit for each list; and its key."""
    return np.empty((size, FLAGS), np.int64), np.empty((size, _STARTS_NAME + 1), np.int64)


def _describe_words(
    cased: HashTable,
    caseless: HashTable,
    starts: HashTable,
    pieces: HashTable,
    words: list[str],
    rows: np.ndarray,
    all_bits: np.ndarray,
    keys: np.ndarray,
) -> None:
    typed = [name_key(word[: MAX_NAME_CHARACTERS + 1]) for word in words]
    in_no_case, in_case = key_hashes([*map(str.casefold, typed)]), key_hashes(typed)
    hashes, bits = in_no_case[:, 0], np.zeros((len(words), FLAGS), np.int64)
    bits[:, _ALONE], bits[:, _ALONE_IN_CASE] = caseless[hashes], cased[in_case[:, 0]]
    bits[:, 2 * _PLACES :] = pieces[hashes]
    all_bits[rows] = bits
    keys[rows] = np.concatenate([in_no_case, in_case, starts[hashes][:, None]], axis=1)


def _places(matches: NameMatches) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each token of each match: the match's number, the token, and its place there."""
    sizes = matches.stops - matches.starts
    owners = np.repeat(np.arange(len(sizes)), sizes)
    steps = np.arange(len(owners)) - (sizes.cumsum() - sizes)[owners]
    return owners, matches.starts[owners] + steps, (steps == 0) + 2 * (steps == sizes[owners] - 1)


def _with_places(
    bits: np.ndarray, rows: np.ndarray, places: np.ndarray, matches: NameMatches, owners: np.ndarray
) -> np.ndarray:
    np.bitwise_or.at(bits, (rows, places), matches.lists[owners])
    np.bitwise_or.at(bits, (rows, _PLACES + places), matches.same_case[owners])
    return bits
