"""Counts of words and their tags, and hashes of the names, to which each training Doc adds once."""

import re
from collections import Counter
from collections.abc import Iterable
from hashlib import blake2b
from itertools import compress

import numpy as np
from spacy.attrs import LOWER
from spacy.tokens import Doc

from spacy_taskoov.models.tokens import DocTokens
from spacy_taskoov.nn.storage import pack, unpack
from spacy_taskoov.text.identity import text_id
from spacy_taskoov.text.lexicon import is_private
from spacy_taskoov.text.nesting import innermost
from spacy_taskoov.text.schemes import BiluoScheme, Scheme
from spacy_taskoov.text.words import URL, normalize

FORMAT_VERSION = 3  # Versions 1 and 2 held no names, and 1 knew Docs by `_format_1_id`.
UNCOUNTED = "taskoov_uncounted"  # In the user_data of an augmented copy of a training Doc.
_KIND = "census"  # The released name of this stored part.
_FLUSH_EVERY = 50  # Batches. Growing the tables costs about as much as a few updates.


class WordCounts:
    """Remembers which Docs it has counted, so that no epoch or later run counts one again."""

    def __init__(self) -> None:
        self.pending: Counter[tuple[str, int]] = Counter()  # Not yet in the network's vocabulary.
        self.names: set[int] = set()  # The `name_id` of each gold span.
        self.has_all_names = True  # False if training began with a format that held none.
        self._seen: set[int] = set()
        self._seen_in_format_1: set[int] = set()
        self._batches = self._new_batches = 0

    @property
    def is_due(self) -> bool:
        """Should the pending words join the vocabulary now? Those of the first batches do."""
        early = self._new_batches <= _FLUSH_EVERY // 5
        return bool(self.pending) and (early or self._batches % _FLUSH_EVERY == 0)

    def count(self, tokens: DocTokens, tags: np.ndarray, scheme: Scheme) -> None:
        """`tags` holds each kept token's gold tag id, or FREE."""
        self._batches += 1
        docs = tokens.docs
        is_new = np.array(
            [not (UNCOUNTED in d.user_data or self.has_counted(d)) for d in docs], bool
        )
        self._seen.update(map(_id, compress(docs, is_new)))
        self._new_batches += bool(is_new.any())
        new = is_new[tokens.owners(tokens.kept)]
        words = map(tokens.words.__getitem__, tokens.index[new].tolist())
        self.pending.update(zip(words, innermost(tags)[new].tolist(), strict=True))
        if isinstance(scheme, BiluoScheme) and is_new.any():
            spans = scheme.spans(tags)
            for start, stop in zip(spans.starts.tolist(), spans.stops.tolist(), strict=True):
                if new[start]:
                    self.names.add(name_id(tokens.words[i] for i in tokens.index[start:stop]))

    def take(self) -> Counter[tuple[str, int]]:
        counts, self.pending = self.pending, Counter()
        return counts

    def to_bytes(self) -> bytes:
        sets = {"ids": self._seen, "seen": self._seen_in_format_1, "names": self.names}
        arrays = {name: np.array(sorted(ids), np.int64) for name, ids in sets.items()}
        meta = {"pending": _for_saving(self.pending), "has_all_names": self.has_all_names}
        return pack(_KIND, FORMAT_VERSION, meta, arrays)

    @classmethod
    def from_bytes(cls, data: bytes) -> "WordCounts":
        counts, (meta, arrays) = cls(), unpack(_KIND, FORMAT_VERSION, data)
        counts.pending.update({tuple(tagged): count for tagged, count in meta["pending"]})
        counts._seen_in_format_1 = set(arrays["seen"].tolist())
        counts._seen = set(arrays["ids"].tolist()) if "ids" in arrays else set()
        counts.names = set(arrays["names"].tolist()) if "names" in arrays else set()
        counts.has_all_names = meta.get("has_all_names", False)
        return counts

    def has_counted(self, doc: Doc) -> bool:
        """Has this text been counted, in any case?"""
        is_old = bool(self._seen_in_format_1) and _format_1_id(doc) in self._seen_in_format_1
        return is_old or _id(doc) in self._seen


def name_id(words: Iterable[str]) -> int:
    """The same in any case and spacing. Long numbers are left out: a hash would not hide them."""
    return text_id((re.sub(r"\d{3,}", "0", word.casefold()) for word in words), any_tokens=True)


def _for_saving(pending: Counter[tuple[str, int]]) -> list[tuple[tuple[str, int], int]]:
    """Sorted, with digits and URLs masked and private words left out, as in the lexicon."""
    kept: Counter[tuple[str, int]] = Counter()
    for (word, tag), count in pending.items():
        if (key := normalize(word)) == URL:
            kept["http://", tag] += count
        elif not is_private(key):
            kept[re.sub(r"\d+", "0", word), tag] += count
    return sorted(kept.items())


def _id(doc: Doc) -> int:
    return text_id(token.lower_ for token in doc)


def _format_1_id(doc: Doc) -> int:
    digest = blake2b(doc.to_array(LOWER).astype("<u8").tobytes(), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)
