"""Training counts: the one place that says whether a word is rare."""

from collections import Counter
from collections.abc import Iterable, Mapping

from spacy_taskoov.text.folding import fold
from spacy_taskoov.text.words import normalize

OOV_BELOW = 5


class Lexicon:
    """How often each normalized word occurred in training, in order of first occurrence.

    `folds` is False in pipelines trained with 0.1.1 or earlier, which take words as they are typed.
    """

    def __init__(self, counts: Mapping[str, int] | None = None, *, folds: bool = True) -> None:
        self.counts: Counter[str] = Counter(counts or {})
        self.folds = folds

    def __len__(self) -> int:
        return len(self.counts)

    def add(self, words: Iterable[str] | Mapping[str, int]) -> None:
        """Count running words, or a mapping from words to their counts."""
        for word, count in Counter(words).items():
            self.counts[self._key(word)] += count

    def count(self, word: str) -> int:
        return self.counts.get(self._key(word), 0)

    def is_oov(self, word: str) -> bool:
        return self.count(word) < OOV_BELOW

    def is_unseen(self, word: str) -> bool:
        return self.count(word) == 0

    def _key(self, word: str) -> str:
        return normalize(fold(word) if self.folds else word)
