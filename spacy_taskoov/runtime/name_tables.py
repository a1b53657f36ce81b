"""The arrays in which name lists are stored. List number n is the bit 1 << n.

Names are matched by the hashes of their keys:
- "cased" and "caseless" give the lists that have a name, as it is typed there and in any case.
- "starts" holds each start of a caseless name that more pieces follow.
- "pieces" gives, for a piece of longer names, the lists that use it in each of WORD_USES ways.

The keys themselves are in a trie, which is read only to add names.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import marisa_trie
import numpy as np

from spacy_taskoov.kernels.hashes import find_hashes, key_hashes
from spacy_taskoov.text.names import NameList

WORD_USES = 4

Arrays = dict[str, Any]


class HashTable:
    def __init__(self, arrays: Arrays, name: str) -> None:
        self._hashes = np.asarray(arrays[f"{name}.hashes"])
        self._values = np.asarray(arrays[f"{name}.values"])  # The last row is zeros.
        if len(self._values) != len(self._hashes) + 1:
            raise ValueError(f"the name lists' table {name!r} has the wrong size")

    def __getitem__(self, hashes: np.ndarray) -> np.ndarray:
        """The value of each hash, or zeros."""
        return self._values.take(find_hashes(hashes, self._hashes), axis=0)


def name_arrays(lists: list[NameList]) -> Arrays:
    cased: dict[str, int] = {}
    for number, names in enumerate(lists):
        for key in names.keys:
            cased[key] = cased.get(key, 0) | 1 << number
    trie = marisa_trie.Trie(cased)
    by_id = _narrowed(np.array([*cased.values()], np.int64))[np.argsort([*map(trie.get, cased)])]
    keys = {"cased.trie": np.frombuffer(bytearray(trie.tobytes()), np.uint8), "cased.lists": by_id}
    return keys | _tables(cased, _piece_uses(lists))


def stored_keys(arrays: Arrays, name: str = "cased") -> dict[str, Any]:
    """Each key of a stored trie, with its lists."""
    trie = marisa_trie.Trie().frombytes(np.asarray(arrays[f"{name}.trie"]).tobytes())
    by_id = np.asarray(arrays[f"{name}.lists"]).tolist()
    return {key: by_id[number] for key, number in trie.iteritems()}


def with_tables(arrays: Arrays) -> Arrays:
    """Earlier networks stored tries in place of the hash tables."""
    if "pieces.trie" not in arrays:
        return arrays
    keys = {name: arrays[name] for name in ("cased.trie", "cased.lists")}
    return keys | _tables(stored_keys(arrays), stored_keys(arrays, "pieces"))


def _tables(cased: Mapping[str, int], pieces: Mapping[str, list[int]]) -> Arrays:
    caseless: dict[str, int] = {}
    starts: dict[str, int] = {}
    for typed, bits in cased.items():
        key = typed.casefold()
        caseless[key] = caseless.get(key, 0) | bits
        while (key := key[: key.rfind(" ", 0, -1) + 1]) and key not in starts:
            starts[key] = 1
    tables = [("cased", cased, 0), ("caseless", caseless, 0), ("starts", starts, 0)]
    arrays = {}
    for name, table, zeros in [*tables, ("pieces", pieces, [0] * WORD_USES)]:
        hashes, values = key_hashes([*table])[:, 0], np.array([*table.values(), zeros], np.int64)
        order = hashes.argsort()
        arrays[f"{name}.hashes"] = hashes[order]
        arrays[f"{name}.values"] = _narrowed(values)[np.append(order, -1)]
    return arrays


def _narrowed(bits: np.ndarray) -> np.ndarray:
    return bits.astype(np.uint8) if bits.max(initial=0) < 256 else bits


def _piece_uses(lists: Iterable[NameList]) -> dict[str, list[int]]:
    """The lists that have a piece in a longer name; in several; in many; at the end of several."""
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
