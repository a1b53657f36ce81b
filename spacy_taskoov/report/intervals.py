"""Scores with bootstrap intervals. Sentences are resampled, since their errors go together."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spacy_taskoov.scoring import Match, tally
from spacy_taskoov.tasks.f1 import f1

RESAMPLES = 1000
STRETCH = 100  # Tokens. A longer text is resampled in stretches of this many.
_TAIL = 0.025
_FEWEST_PAIRS = 10  # Sentences. With fewer, resampling finds differences that are not there.
_UNITS_AT_ONCE = 4096


class Estimate(NamedTuple):
    """A value and its 95% interval, which is None where there are too few sentences for one."""

    value: float
    low: float | None
    high: float | None

    @property
    def sign(self) -> int:
        """1 or -1 if the whole interval is above or below zero, else 0."""
        if self.low is None or self.high is None:
            return 0
        return (self.low > 0) - (self.high < 0)


class Resampled(NamedTuple):
    scores: np.ndarray  # [1 + RESAMPLES]: the file's own, then each resample's. NaN if empty.
    sentences: int  # That have a part in the score.

    def estimate(self) -> Estimate | None:
        found = _estimate(self.scores, self.sentences >= 2)
        if found is None or found.low is None or found.value not in (0, 1):
            return found
        # Every resample of a perfect score is perfect. This is the exact binomial interval.
        bound = _TAIL ** (1 / self.sentences)
        return Estimate(1.0, bound, 1.0) if found.value else Estimate(0.0, 0.0, 1 - bound)

    def minus(self, other: "Resampled") -> Estimate | None:
        """The paired difference from another score of the same `Bootstrap`."""
        enough = min(self.sentences, other.sentences) >= _FEWEST_PAIRS
        return _estimate(self.scores - other.scores, enough)


class Bootstrap:
    """Fixed draws of a file's sentences. `lengths` are its examples' in tokens."""

    def __init__(self, lengths: Sequence[int]) -> None:
        self._firsts = np.cumsum([0, *(max(1, -(-n // STRETCH)) for n in lengths)]).tolist()
        units, rng = self._firsts[-1], np.random.default_rng(0)
        self._weights = np.ones((1 + RESAMPLES, units), np.uint8)
        for row in self._weights[1:]:
            row[:] = np.bincount(rng.integers(units, size=units), minlength=units)

    def __call__(self, matches: Sequence[Match]) -> Resampled:
        """F1, which for tags is accuracy."""
        groups = defaultdict(list)
        for match in matches:
            groups[self._firsts[match.example] + match.start // STRETCH].append(match)
        units = list(groups)
        counts = np.array([(s.tp, s.fp, s.fn) for s in map(tally, groups.values())], float)
        totals = np.zeros((1 + RESAMPLES, 3))
        for start in range(0, len(units), _UNITS_AT_ONCE):
            part = slice(start, start + _UNITS_AT_ONCE)
            totals += self._weights[:, units[part]] @ counts[part]
        tp, fp, fn = totals.T
        return Resampled(np.where(tp + fp + fn, f1(tp, tp + fp, tp + fn), np.nan), len(units))


def _estimate(scores: np.ndarray, has_interval: bool) -> Estimate | None:
    if np.isnan(value := float(scores[0])):
        return None
    if not has_interval:
        return Estimate(value, None, None)
    return Estimate(value, *np.nanquantile(scores[1:], [_TAIL, 1 - _TAIL]).tolist())
