"""Scores with bootstrap intervals. Sentences are resampled, since their errors go together."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spacy_taskoov.scoring import Match

RESAMPLES = 1000
STRETCH = 100  # Tokens. A longer text is resampled in stretches of this many.
_CELLS = 2_000_000  # Resampling weights held at once.


class Estimate(NamedTuple):
    """A value and its 95% interval, which is None where one sentence is all the evidence."""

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

    def minus(self, other: "Resampled") -> "Resampled":
        """The paired difference: one call of `resample` gives every group the same draws."""
        return Resampled(self.scores - other.scores, min(self.sentences, other.sentences))

    def estimate(self) -> Estimate | None:
        value = float(self.scores[0])
        if np.isnan(value):
            return None
        if self.sentences < 2:
            return Estimate(value, None, None)
        return Estimate(value, *np.nanquantile(self.scores[1:], [0.025, 0.975]).tolist())


def resample(groups: Sequence[Sequence[Match]], lengths: Sequence[int]) -> list[Resampled]:
    """Each group's F1, which for tags is accuracy. `lengths` are the examples' in tokens."""
    firsts = np.cumsum([0, *(max(1, -(-length // STRETCH)) for length in lengths)])
    units = int(firsts[-1])
    table = np.hstack([_counts(group, firsts) for group in groups])
    rng, step = np.random.default_rng(0), max(1, _CELLS // units)
    totals = [table.sum(axis=0, keepdims=True)]
    for done in range(0, RESAMPLES, step):
        draws = rng.integers(units, size=(min(step, RESAMPLES - done), units))
        totals.append(np.stack([np.bincount(row, minlength=units) for row in draws]) @ table)
    counts = np.concatenate(totals)
    with np.errstate(invalid="ignore"):
        scores = counts[:, 0::2] / counts[:, 1::2]
    sentences = np.count_nonzero(table[:, 1::2], axis=0).tolist()
    return [Resampled(*pair) for pair in zip(scores.T, sentences, strict=True)]


def _counts(matches: Sequence[Match], firsts: np.ndarray) -> np.ndarray:
    """[units, 2]: F1's numerator, twice the right ones, and denominator, gold plus predicted."""
    columns = [
        (m.example, m.start, 2 * (m.gold == m.predicted), bool(m.gold) + bool(m.predicted))
        for m in matches
    ]
    examples, starts, *weights = np.array(columns, np.int64).reshape(-1, 4).T
    units = firsts[examples] + starts // STRETCH
    return np.stack([np.bincount(units, w, firsts[-1]) for w in weights], axis=1).astype(float)
