"""Scores with bootstrap intervals. Sentences are resampled, since their errors go together."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from spacy.scorer import PRFScore

from spacy_taskoov.scoring import Match, tally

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
    tp, fp, fn = (np.concatenate(totals)[:, column::3] for column in range(3))
    scores = np.where(tp + fp + fn, PRFScore(tp=tp, fp=fp, fn=fn).fscore, np.nan)  # type: ignore[arg-type]
    sentences = table.reshape(units, -1, 3).any(axis=2).sum(axis=0).tolist()
    return [Resampled(*pair) for pair in zip(scores.T, sentences, strict=True)]


def _counts(matches: Sequence[Match], firsts: np.ndarray) -> np.ndarray:
    """[units, 3]: the true positives, false positives and false negatives of each unit."""
    counts = np.zeros((firsts[-1], 3))
    for unit, group in groupby(matches, lambda m: firsts[m.example] + m.start // STRETCH):
        score = tally(group)
        counts[unit] += score.tp, score.fp, score.fn
    return counts
