"""Word counts for training that goes on without `initialize` having seen its data."""

from collections import Counter
from collections.abc import Sequence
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
        self.pending: Counter[str] = Counter()
        self._seen: set[int] = set()
        self._batches = self._new_batches = 0

    @property
    def is_due(self) -> bool:
        """Should the pending words join the tables now? The first few batches' always do."""
        early = self._new_batches <= _FLUSH_EVERY // 5
        return bool(self.pending) and (early or self._batches % _FLUSH_EVERY == 0)

    def count(self, docs: Sequence[Doc]) -> None:
        self._batches += 1
        docs = [doc for doc in docs if UNCOUNTED not in doc.user_data]
        marks = [_fingerprint(doc) for doc in docs]
        new = [doc for doc, mark in zip(docs, marks, strict=True) if mark not in self._seen]
        self._seen.update(marks)
        self._new_batches += bool(new)
        self.pending.update(DocTokens(new).counts())

    def take(self) -> Counter[str]:
        counts, self.pending = self.pending, Counter()
        return counts

    def to_bytes(self) -> bytes:
        seen = np.array(sorted(self._seen), dtype=np.int64)
        return pack("census", FORMAT_VERSION, {"pending": self.pending}, {"seen": seen})

    @classmethod
    def from_bytes(cls, data: bytes) -> "Census":
        census, (meta, arrays) = cls(), unpack("census", FORMAT_VERSION, data)
        census.pending.update(meta.get("pending", {}))
        census._seen = set(arrays["seen"].tolist())
        return census


def _fingerprint(doc: Doc) -> int:
    digest = blake2b(doc.to_array(LOWER).astype("<u8").tobytes(), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)
