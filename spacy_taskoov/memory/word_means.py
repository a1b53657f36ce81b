"""The part of the student's memory that prediction reads: each word's mentions and their mean."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from spacy_taskoov.kernels.hashes import find_hashes
from spacy_taskoov.text.identity import word_hash, word_hashes
from spacy_taskoov.text.words import clip, normalize

CONTEXT_WIDTH = 96
WIDTH = CONTEXT_WIDTH + 2  # Then: is it capitalized inside a sentence? Is it in lower case?
MEMORY = "memory"  # The name of its State in a network.

_BANDS = 7  # Numbers of mentions are told apart as 1, 2-3, 4-7 and so on.
DESCRIBED_WIDTH = CONTEXT_WIDTH + 4 + _BANDS


@dataclass(frozen=True)
class WordMeans:
    """Words are known only by hash, since they come from the user's text."""

    words: np.ndarray  # [words]: their hashes, ascending.
    counts: np.ndarray  # [words]: their mentions, as float32.
    means: np.ndarray  # [words, WIDTH], as float16.

    @staticmethod
    def stored(arrays: Mapping[str, Any]) -> "WordMeans":
        words, counts, means = (np.asarray(arrays[name]) for name in ("words", "counts", "means"))
        if counts.shape != words.shape or means.shape != (len(words), WIDTH) or words.ndim != 1:
            raise ValueError("the memory's arrays do not fit each other")
        if not (counts >= 0).all() or not np.isfinite(counts).all():
            raise ValueError("the memory's counts are no numbers of mentions")
        return WordMeans(words, counts, means)

    def find(self, keys: Sequence[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The places of the normalized words that have mentions, and `look_up` of those."""
        places = find_hashes(word_hashes(clip(keys)), self.words)
        known = (places >= 0).nonzero()[0]
        rows = places[known]
        return known, self.counts[rows], self.means[rows].astype(np.float32)

    def look_up(self, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """The [words] numbers of mentions and their [words, WIDTH] means, in any case."""
        return self.look_up_hashes(word_hashes(clip(map(normalize, words))))

    def look_up_hashes(self, hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        places = find_hashes(hashes, self.words)
        known = places >= 0
        counts, means = np.zeros(len(hashes)), np.zeros((len(hashes), WIDTH), np.float32)
        counts[known], means[known] = self.counts[places[known]], self.means[places[known]]
        return counts, means


def describe_mentions(mentions: np.ndarray, means: np.ndarray) -> np.ndarray:
    """[words] and [words, WIDTH] to the student's input. Few mentions weigh little."""
    mentions = mentions[:, None].astype(np.float32)
    contexts, cases = means[:, :CONTEXT_WIDTH], means[:, CONTEXT_WIDTH:] * mentions
    norms = np.maximum(np.sqrt(np.einsum("ij,ij->i", contexts, contexts)), 1e-12)[:, None]
    contexts = contexts * (CONTEXT_WIDTH**0.5 * mentions / (mentions + 2) / norms)
    of_cased = 2 * cases / (cases.sum(1, keepdims=True) + 0.5)
    of_all = 2 * np.sqrt(cases / (mentions + 0.5))
    bands = np.minimum(np.frexp(mentions)[1], _BANDS) == np.arange(1, _BANDS + 1)
    return np.concatenate([contexts, of_cased, of_all, bands], axis=1)


@lru_cache(4096)
def ending_clue(ending: str) -> int:
    return word_hash("E" + ending)  # A word's key is in lower case, so none starts like this.


@lru_cache(4096)
def shape_clue(start_of_shape: str) -> int:
    return word_hash("S" + start_of_shape)


def hashed_arrays(meta: Mapping[str, Any], arrays: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """The arrays of a memory from network format 3, which listed its words and clues as text."""
    clue_of: dict[str, Any] = {"w": word_hash, "e": ending_clue, "s": shape_clue}
    words = word_hashes(meta["words"])
    order = np.argsort(words)
    return {
        "words": words[order],
        "clues": np.array([clue_of[clue[0]](clue[1:]) for clue in meta["clues"]], np.int64),
        **{name: np.asarray(arrays[name])[order] for name in ("counts", "means")},
        **{name: np.asarray(arrays[name]) for name in ("read", "projection")},
    }
