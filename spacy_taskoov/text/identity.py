"""Hashes of words and texts. They are stored, so they must never change."""

from collections.abc import Iterable
from hashlib import blake2b

import numpy as np

from spacy_taskoov import kernels


def word_hash(word: str) -> int:
    """64 bits of BLAKE2b. Unlike spaCy's hash, it cannot be run backwards to a short word."""
    digest = blake2b(word.encode(errors="surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)


def word_hashes(words: Iterable[str]) -> np.ndarray:
    if kernels.native is None:
        return np.fromiter(map(word_hash, words), np.int64)
    listed = list(words)
    hashes = np.empty(len(listed), np.int64)
    kernels.native.hash_words(listed, hashes)
    return hashes


def text_id(words: Iterable[str], *, any_tokens: bool = False) -> int:
    """Two sentences are the same if their ids are.

    By default they need the same tokens, as they do to share labels or vectors. To keep training
    data apart from what is scored, use `any_tokens`, which ignores spacing and tokenization.
    """
    return word_hash("".join("".join(words).split()) if any_tokens else "\0".join(words))
