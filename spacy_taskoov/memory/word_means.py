"""The part of the student's memory that prediction reads: each word's mentions and their mean."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from spacy_taskoov.text.identity import word_hash, word_hashes
from spacy_taskoov.text.words import clip, normalize

CONTEXT_WIDTH = 96
WIDTH = CONTEXT_WIDTH + 2  # Then: is it capitalized inside a sentence? Is it in lower case?


@dataclass(frozen=True)
class WordMeans:
    """Words are known only by hash, since they come from the user's text."""

    words: np.ndarray  # [words]: their hashes, ascending.
    counts: np.ndarray  # [words]: their mentions, as float32.
    means: np.ndarray  # [words, WIDTH], as float16.

    def look_up(self, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """The [words] numbers of mentions and their [words, WIDTH] means, in any case."""
        return self.look_up_hashes(word_hashes(clip(map(normalize, words))))

    def look_up_hashes(self, hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        places, known = find_sorted(self.words, hashes)
        counts, means = np.zeros(len(hashes)), np.zeros((len(hashes), WIDTH), np.float32)
        counts[known], means[known] = self.counts[places[known]], self.means[places[known]]
        return counts, means


def find_sorted(ascending: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each wanted number belongs, and whether it is there."""
    places = np.searchsorted(ascending, wanted)
    return places, np.searchsorted(ascending, wanted, "right") > places


@lru_cache(4096)
def ending_clue(ending: str) -> int:
    return word_hash("E" + ending)  # A word's key is in lower case, so none starts like this.


@lru_cache(4096)
def shape_clue(start_of_shape: str) -> int:
    return word_hash("S" + start_of_shape)


def hashed_arrays(meta: Mapping[str, Any], arrays: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """The arrays of a memory from network format 3, which listed its words and clues as text."""
    clue_of = {"w": word_hash, "e": ending_clue, "s": shape_clue}
    words = word_hashes(meta["words"])
    order = np.argsort(words)
    return {
        "words": words[order],
        "clues": np.array([clue_of[clue[0]](clue[1:]) for clue in meta["clues"]], np.int64),
        **{name: np.asarray(arrays[name])[order] for name in ("counts", "means")},
        **{name: np.asarray(arrays[name]) for name in ("read", "projection")},
    }
