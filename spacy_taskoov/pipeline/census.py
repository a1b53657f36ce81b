"""Counts of words and their tags, to which each training Doc adds once."""

from collections import Counter
from hashlib import blake2b

import numpy as np
from spacy.attrs import LOWER
from spacy.tokens import Doc

from spacy_taskoov.models.tokens import DocTokens
from spacy_taskoov.nn.storage import pack, unpack

FORMAT_VERSION = 1
UNCOUNTED = "taskoov_uncounted"  # In the user_data of an augmented copy of a training Doc.
_FLUSH_EVERY = 50  # Batches. Growing the tables costs about as much as a few updates.


class Census:
    """Knows each training Doc by a fingerprint, so that no epoch or later run counts it again."""

    def __init__(self) -> None:
        self.pending: Counter[tuple[str, int]] = Counter()
        self._seen: set[int] = set()
        self._batches = self._new_batches = 0

    @property
    def is_due(self) -> bool:
        """Should the pending words join the tables now? The first few batches' always do."""
        early = self._new_batches <= _FLUSH_EVERY // 5
        return bool(self.pending) and (early or self._batches % _FLUSH_EVERY == 0)

    def count(self, tokens: DocTokens, tags: np.ndarray) -> None:
        """`tags` holds each kept token's gold tag id, or FREE."""
        self._batches += 1
        marks = [None if UNCOUNTED in doc.user_data else _fingerprint(doc) for doc in tokens.docs]
        is_new = np.array([mark is not None and mark not in self._seen for mark in marks], bool)
        self._seen.update(mark for mark in marks if mark is not None)
        self._new_batches += bool(is_new.any())
        new = is_new[tokens.owners(tokens.kept)]
        words = map(tokens.words.__getitem__, tokens.index[new].tolist())
        self.pending.update(zip(words, tags[new].tolist(), strict=True))

    def take(self) -> Counter[tuple[str, int]]:
        counts, self.pending = self.pending, Counter()
        return counts

    def to_bytes(self) -> bytes:
        seen = np.array(sorted(self._seen), dtype=np.int64)
        return pack(
            "census", FORMAT_VERSION, {"pending": list(self.pending.items())}, {"seen": seen}
        )

    @classmethod
    def from_bytes(cls, data: bytes) -> "Census":
        census, (meta, arrays) = cls(), unpack("census", FORMAT_VERSION, data)
        census.pending.update({tuple(use): count for use, count in meta["pending"]})
        census._seen = set(arrays["seen"].tolist())
        return census


def _fingerprint(doc: Doc) -> int:
    digest = blake2b(doc.to_array(LOWER).astype("<u8").tobytes(), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)
