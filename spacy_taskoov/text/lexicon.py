"""Training counts: the one place that says whether a word is rare."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np

from spacy_taskoov.text.folding import fold
from spacy_taskoov.text.identity import word_hash
from spacy_taskoov.text.words import CLIPPED_LENGTH, NUMBER, normalize

OOV_BELOW = 5

_HASHED = "HASH:"  # Normalized words are in lower case, so none starts like this.
_PRIVATE = re.compile(
    rf"""
    \w@\w | {NUMBER}@ | @{NUMBER}   # An e-mail address.
    | :// | \w\.\w\w+/              # A web address that `normalize` does not know for one.
    | ^~?/.+/ | \\.+\\              # A path.
    | (?:{NUMBER}[a-z]+){{3}}       # A key or an id, in which digits and letters alternate.
    """,
    re.VERBOSE,
)


def is_private(key: str) -> bool:
    """Is this normalized word an address, a path, a key or the like?"""
    return len(key) > CLIPPED_LENGTH or (not key.isalpha() and bool(_PRIVATE.search(key)))


def hashed_entry(key: str) -> str:
    """What stands in a lexicon for a normalized word that is known only by its hash."""
    return _HASHED + word_hash(key).to_bytes(8, "big", signed=True).hex()


def is_hashed(entry: str) -> bool:
    return entry.startswith(_HASHED)


def safe_entry(entry: str) -> str:
    """The entry as it may be saved."""
    return hashed_entry(entry) if not is_hashed(entry) and is_private(entry) else entry


class Lexicon:
    """How often each word occurred in training. An entry is a normalized word, or its hash.

    `folds` is False in pipelines trained with 0.1.1 or earlier, which take words as they are typed.
    """

    def __init__(self, counts: Mapping[str, int] | None = None, *, folds: bool = True) -> None:
        self.counts: Counter[str] = Counter(counts or {})
        self.folds = folds

    def __len__(self) -> int:
        return len(self.counts)

    def add(self, words: Iterable[str] | Mapping[str, int]) -> None:
        """Count running words, or a mapping from words to their counts.

        Entries keep their places. New ones are sorted, so that they tell nothing of the sentences.
        """
        added: Counter[str] = Counter()
        for word, count in Counter(words).items():
            key = self._key(word)
            added[key if key in self.counts else safe_entry(key)] += count
        if any(map(is_hashed, self.counts)):
            revealed = {hashed_entry(entry): entry for entry in added if entry not in self.counts}
            self.counts = Counter({revealed.get(e, e): n for e, n in self.counts.items()})
        self.counts.update(dict(sorted(added.items())))

    def entry(self, key: str) -> str:
        """The entry that a normalized word has, if it has one."""
        return key if key in self.counts else hashed_entry(key)

    def count(self, word: str) -> int:
        return self.counts.get(self.entry(self._key(word)), 0)

    def is_oov(self, word: str) -> bool:
        return self.count(word) < OOV_BELOW

    def is_unseen(self, word: str) -> bool:
        return self.count(word) == 0

    def spellings(self) -> list[str]:
        """Each entry's normalized word, or "" if only its hash is known."""
        return ["" if is_hashed(entry) else entry for entry in self.counts]

    def hashes(self) -> np.ndarray:
        """Each entry's `word_hash`."""
        return np.array([entry_hash(entry) for entry in self.counts], np.int64)

    def _key(self, word: str) -> str:
        return normalize(fold(word) if self.folds else word)


def entry_hash(entry: str) -> int:
    if is_hashed(entry):
        return int.from_bytes(bytes.fromhex(entry.removeprefix(_HASHED)), "big", signed=True)
    return word_hash(entry)
