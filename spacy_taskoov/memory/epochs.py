"""Telling where an epoch ends from the texts alone, since spaCy does not tell `update`."""

from collections import Counter
from collections.abc import Iterable, Sequence

MAX_TEXTS = 1_000_000


class EpochClock:
    """An epoch ends when the texts come round again.

    With the whole corpus known, that is the first text to come more often than the corpus holds
    it. A streamed or resumed corpus may hold duplicates that we cannot know of, so there it is
    the first batch made only of repeats.
    """

    def __init__(self, corpus: Iterable[int] = ()) -> None:
        self._corpus = Counter(corpus)
        self._complete = True
        self._met: Counter[int] = Counter()

    def starts(self, batch: Sequence[int]) -> list[bool]:
        """For each text of the next batch, whether a new epoch starts with it."""
        self._complete = self._complete and all(text in self._corpus for text in batch)
        all_repeats = all(map(self._is_repeat, batch))
        starts: list[bool] = []
        for text in batch:
            starts.append(self._is_repeat(text) if self._complete else all_repeats and not starts)
            if starts[-1]:
                self._met.clear()
            if text in self._met or len(self._met) < MAX_TEXTS:
                self._met[text] += 1
        return starts

    def _is_repeat(self, text: int) -> bool:
        return self._met[text] >= max(1, self._corpus[text])
