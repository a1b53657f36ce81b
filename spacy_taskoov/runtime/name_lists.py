"""A network's name lists: stored in tries, and matched against a batch."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import repeat
from typing import Any, NamedTuple
from zlib import crc32

import marisa_trie
import numpy as np

from spacy_taskoov import kernels
from spacy_taskoov.runtime.batch import Batch
from spacy_taskoov.runtime.materials import State
from spacy_taskoov.runtime.word_cache import Tables, WordCache
from spacy_taskoov.text.names import (
    MAX_NAME_CHARACTERS,
    ListId,
    NameList,
    name_key,
)

NAMES = "names"  # The State's name among a network's materials.
WORD_USES = 4
_PLACES = 4  # A token is inside a match, begins it, ends it, or is all of it.
FLAGS = 2 * _PLACES + WORD_USES  # For each list: its places in any case, then in the list's own.
FLAG_SCALE = 4.0  # The flags' weights start at zero, and this lets them catch up with other inputs.

# A word's cached numbers are its flags when it stands alone, a bit for each list, and then these.
_FIRST_HASH, _SECOND_HASH, _KEY_LENGTH = range(FLAGS, FLAGS + 3)
_ALONE, _ALONE_IN_CASE = _PLACES - 1, 2 * _PLACES - 1


class NameMatches(NamedTuple):
    """All are [matches]. List number n is the bit 1 << n."""

    starts: np.ndarray
    stops: np.ndarray
    lists: np.ndarray  # Those that have the name, in any case.
    same_case: np.ndarray  # Those that have it in the text's own case.


class NameLists(State):
    """meta: "lists" holds each list's id, size and token patterns, and "lang" their language.

    arrays: the tries "cased" and "caseless", and "openings", which holds a hash of the first two
    pieces of each name. Few places in a text have such a pair, and only those are looked up.
    """

    def __init__(self, meta: dict[str, Any], arrays: dict[str, Any]) -> None:
        super().__init__(meta, arrays)
        self.ids = [ListId(*entry["id"]) for entry in meta["lists"]]
        self.sizes: list[int] = [entry["size"] for entry in meta["lists"]]
        self._cased, self._caseless = _Trie(arrays, "cased"), _Trie(arrays, "caseless")
        self._openings, pieces = _Openings(arrays["openings"]), _Trie(arrays, "pieces")
        describe = partial(_describe_words, self._cased, self._caseless, pieces, self._openings)
        self._words = WordCache(_word_tables, describe)
        self._matcher = None
        if any(patterns := [entry["patterns"] for entry in meta["lists"]]):
            from spacy_taskoov.runtime.token_patterns import WordMatcher  # It imports spaCy.

            self._matcher = WordMatcher(meta["lang"], patterns)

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
        hashes = _opening_hashes(list(caseless))
        pairs = np.append(_paired(*hashes[hashes[:, 1] > 0].T), np.iinfo(np.int64).max)
        arrays = {**_Trie.arrays(cased, "cased"), **_Trie.arrays(caseless, "caseless")}
        arrays |= _Trie.arrays(_piece_uses(lists.values()), "pieces")
        entries = [
            {"id": key, "size": len(names.keys) + len(names.patterns), "patterns": names.patterns}
            for key, names in lists.items()
        ]
        meta = {"lists": entries, "lang": lang}
        return cls(meta, {**arrays, "openings": np.unique(pairs)})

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
        (numbers, keys), slots = self._words.look_up(batch.words)
        rows = slots[batch.index]
        tokens = np.flatnonzero(numbers[:, _ALONE][rows])
        lists = numbers[rows[tokens]][:, [_ALONE, _ALONE_IN_CASE]].T
        others = self._in_context(batch, numbers, keys, rows)
        return NameMatches(*np.hstack([np.stack([tokens, tokens + 1, *lists]), others]))

    def flags(self, batch: Batch, matches: NameMatches, hidden: np.ndarray | None) -> np.ndarray:
        """[tokens, FLAGS * lists]: the places that matches give each token, and then the lists
        that have its word in a longer name; in several; in many; and at the end of several.

        The matches that are `hidden` are left out.
        """
        (numbers, _), slots = self._words.look_up(batch.words)
        bits = numbers[slots[batch.index], :FLAGS]
        bits[:, : 2 * _PLACES] = 0
        owners, tokens, places = _places(matches)
        if hidden is not None:
            bits[tokens[hidden[owners]], 2 * _PLACES] = 0  # The name may be the word's only one.
            owners, tokens, places = (part[~hidden[owners]] for part in (owners, tokens, places))
        return self._unpacked(_with_places(bits, tokens, places, matches, owners))

    def word_flags(self, words: Sequence[str]) -> np.ndarray:
        """The `flags` that distinct words have wherever they stand."""
        (numbers, _), slots = self._words.look_up(words)
        return self._unpacked(numbers[slots, :FLAGS])

    def further_flags(self, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        """The tokens that may have more `flags` than their words do, and those flags."""
        (numbers, keys), slots = self._words.look_up(batch.words)
        rows = slots[batch.index]
        matches = NameMatches(*self._in_context(batch, numbers, keys, rows))
        if not len(matches.starts):
            return matches.starts, matches.starts
        owners, tokens, places = _places(matches)
        tokens, index = np.unique(tokens, return_inverse=True)
        bits = _with_places(
            np.zeros((len(tokens), FLAGS), np.int64), index, places, matches, owners
        )
        return tokens, self._unpacked(bits & ~numbers[rows[tokens], :FLAGS])

    def _unpacked(self, bits: np.ndarray) -> np.ndarray:
        as_bytes = np.ascontiguousarray(bits, "<i8").view(np.uint8).reshape(len(bits), FLAGS, 8)
        flags = np.unpackbits(as_bytes, axis=2, count=len(self.ids), bitorder="little")
        return flags.reshape(len(bits), FLAGS * len(self.ids)).astype(np.float32)

    def _in_context(
        self, batch: Batch, numbers: np.ndarray, keys: np.ndarray, rows: np.ndarray
    ) -> np.ndarray:
        """[4, matches] of several tokens or of a pattern. `rows` are the tokens' in the cache."""
        firsts, seconds = numbers[:, _FIRST_HASH][rows], numbers[:, _SECOND_HASH][rows]
        starts = self._openings.find(firsts, np.where(seconds, seconds, _next_nonzero(firsts)))
        found = list(self._by_pattern(batch))
        if len(starts):
            found += self._longer(batch, starts, keys[rows], numbers[:, _KEY_LENGTH][rows])
        return np.array(found, np.int64).reshape(-1, 4).T

    def _longer(
        self, batch: Batch, starts: np.ndarray, keys: np.ndarray, key_lengths: np.ndarray
    ) -> Iterator[tuple[int, int, int, int]]:
        """The matches of several tokens that begin at these ones."""
        cased, caseless = keys.T.tolist()
        text, ends = "".join(caseless), batch.lengths.cumsum()
        edges = np.append(0, key_lengths.cumsum())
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
                    typed = "".join(cased[start:stop])
                    yield start, stop, self._caseless.lists(key), self._cased.lists(typed)

    def _by_pattern(self, batch: Batch) -> Iterator[tuple[int, int, int, int]]:
        if self._matcher is None:
            return
        words, at = [batch.words[word] for word in batch.index.tolist()], 0
        for length in batch.lengths.tolist():
            for number, start, stop in self._matcher(words[at : at + length]):
                yield at + start, at + stop, 1 << number, 1 << number
            at += length


class _Trie:
    """From a name's key to the lists that have it."""

    def __init__(self, arrays: Mapping[str, Any], name: str) -> None:
        self.trie = marisa_trie.Trie().frombytes(np.asarray(arrays[f"{name}.trie"]).tobytes())
        self._lists = np.asarray(arrays[f"{name}.lists"])  # By the trie's own id of the key.

    @staticmethod
    def arrays(lists: Mapping[str, Any], name: str) -> dict[str, Any]:
        trie = marisa_trie.Trie(lists)
        table = np.array([*lists.values()], np.int64)[np.argsort([trie[key] for key in lists])]
        data = np.frombuffer(bytearray(trie.tobytes()), np.uint8)
        return {f"{name}.trie": data, f"{name}.lists": table}

    def lists(self, key: str) -> int:
        number = self.trie.get(key)
        return 0 if number is None else self._lists.item(number)

    def look_up(self, keys: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Those of the places whose keys are listed, and their lists."""
        numbers = np.fromiter(map(self.trie.get, keys[places].tolist(), repeat(-1)), np.int64)
        return places[numbers >= 0], self._lists[numbers[numbers >= 0]]

    def keys(self, list_number: int) -> set[str]:
        numbers = np.flatnonzero(self._lists >> list_number & 1)
        return set(map(self.trie.restore_key, numbers.tolist()))


class _Openings:
    """The hashes of the first two pieces of each name that has several."""

    def __init__(self, stored: Any) -> None:
        self._pairs = np.asarray(stored)  # Ascending, and ending with the greatest int64.
        # Searching is slow, and most pairs are ruled out by their last bits alone.
        self._is_used = np.zeros(8 << len(self._pairs).bit_length(), bool)
        self._is_used[self._last_bits(self._pairs)] = True

    def find(self, firsts: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        """The places of the pairs of pieces that open a name."""
        pairs = _paired(firsts, seconds)
        places = self._is_used[self._last_bits(pairs)].nonzero()[0]
        return places[self._pairs[self._pairs.searchsorted(pairs[places])] == pairs[places]]

    def _last_bits(self, pairs: np.ndarray) -> np.ndarray:
        return (pairs ^ pairs >> 32) & (len(self._is_used) - 1)


def _word_tables(rows: int) -> Tables:
    """Each word's numbers, and its keys in its own case and in none."""
    return np.empty((rows, _KEY_LENGTH + 1), np.int64), np.empty((rows, 2), object)


def _describe_words(
    cased: _Trie,
    caseless: _Trie,
    pieces: _Trie,
    openings: _Openings,
    words: list[str],
    rows: np.ndarray,
    *tables: np.ndarray,
) -> None:
    numbers, keys = _word_tables(len(words))
    keys[:, 0] = typed = [name_key(word[: MAX_NAME_CHARACTERS + 1]) for word in words]
    keys[:, 1] = lower = [*map(str.casefold, typed)]
    numbers[:] = 0
    numbers[:, _FIRST_HASH:_KEY_LENGTH] = hashes = _opening_hashes(lower)
    numbers[:, _KEY_LENGTH] = [*map(len, lower)]
    single = (hashes[:, 1] == 0).nonzero()[0]  # The words that are one piece.
    used, uses = pieces.look_up(keys[:, 1], single)
    numbers[used, 2 * _PLACES : FLAGS] = uses.reshape(-1, WORD_USES)
    names, lists = caseless.look_up(keys[:, 1], np.concatenate([single, openings.find(*hashes.T)]))
    numbers[names, _ALONE] = lists
    in_case, lists = cased.look_up(keys[:, 0], names)
    numbers[in_case, _ALONE_IN_CASE] = lists
    tables[0][rows], tables[1][rows] = numbers, keys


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


def _piece_uses(lists: Iterable[NameList]) -> dict[str, list[int]]:
    """Each piece of a longer name as a key, with the last WORD_USES of its flags."""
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


def _opening_hashes(keys: list[str]) -> np.ndarray:
    """[keys, 2]: of each key's first two pieces. A piece that it lacks gives 0."""
    hashes = np.empty((len(keys), 2), np.int64)
    if kernels.native:
        kernels.native.opening_hashes(keys, hashes)
        return hashes
    for own, key in zip(hashes, keys, strict=True):
        own[:] = [*map(crc32, (key + " ").encode().split(b" ", 2)[:2])]
    return hashes


def _paired(firsts: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    return firsts << 30 ^ seconds


def _next_nonzero(values: np.ndarray) -> np.ndarray:
    """For each place, the next value after it that is not 0, or else 0."""
    return np.append(values[values > 0], 0)[(values > 0).cumsum()]
