"""The report's figures: scores by subset, frequency and label, comparisons, and confusions."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from spacy.scorer import PRFScore

from spacy_taskoov.report.evaluation import SUBSET_NAMES
from spacy_taskoov.report.intervals import Estimate, resample
from spacy_taskoov.report.runs import Variation
from spacy_taskoov.scoring import SUBSETS, Match, tally
from spacy_taskoov.text.lexicon import OOV_BELOW

BANDS = {"0": (0, 1), "1–4": (1, OOV_BELOW), "5–19": (OOV_BELOW, 20), "20 and up": (20, math.inf)}
MATRIX_LABELS = 25
_COMPARED = ("", "oov", "unseen")


class Row(NamedTuple):
    name: str
    counts: PRFScore
    score: Estimate | None = None


class Comparison(NamedTuple):
    run: Variation
    cells: list[tuple[Estimate | None, Estimate | None]]  # The score and its change, by subset.

    @property
    def effect(self) -> int:
        """1 if the part that the run switches clearly helps overall, -1 if it hurts, else 0."""
        change = self.cells[0][1]
        return (1 if self.run.is_on else -1) * change.sign if change else 0


class Matrix(NamedTuple):
    """Gold labels down and predicted ones across: `labels`, then any `extras`."""

    labels: list[str]
    extras: list[str]  # "other" for the labels past the limit, "none" for no label.
    counts: list[list[int]]


def subset_rows(matches: Sequence[Match], lengths: Sequence[int]) -> list[Row]:
    return _rows({name: _subset(matches, key) for key, name in SUBSET_NAMES.items()}, lengths)


def frequency_rows(matches: Sequence[Match], lengths: Sequence[int]) -> list[Row]:
    groups: dict[str, Sequence[Match]] = {
        name: [match for match in matches if low <= match.frequency < high]
        for name, (low, high) in BANDS.items()
    }
    return _rows(groups, lengths)


def label_rows(matches: Sequence[Match]) -> list[Row]:
    """The commonest gold label first."""
    groups = defaultdict(list)
    for match in matches:
        for label in {match.gold, match.predicted}:
            if label is not None:
                gold, predicted = (label if side == label else None for side in match[3:5])
                groups[label].append(match._replace(gold=gold, predicted=predicted))
    rows = [Row(label, tally(group)) for label, group in groups.items()]
    return sorted(rows, key=lambda row: (-row.counts.tp - row.counts.fn, row.name))


def compare(runs: Sequence[Variation], lengths: Sequence[int]) -> list[Comparison]:
    """Each run on all, OOV and unseen words, and its change from the first."""
    found = resample([_subset(run.matches, key) for run in runs for key in _COMPARED], lengths)
    size, comparisons = len(_COMPARED), []
    for number, run in enumerate(runs):
        pairs = zip(found[number * size : (number + 1) * size], found[:size], strict=True)
        cells = [(a.estimate(), a.minus(b).estimate() if number else None) for a, b in pairs]
        comparisons.append(Comparison(run, cells))
    return comparisons


def confusions(matches: Sequence[Match], labels: Sequence[str]) -> Matrix:
    """`labels` come commonest first. Those past the limit share one row and column."""
    pairs = Counter((match.gold, match.predicted) for match in matches)
    shown = list(labels[:MATRIX_LABELS])
    extras = ["other"] * (len(labels) > len(shown)) + ["none"] * any(None in p for p in pairs)
    size = len(shown) + len(extras)
    places: dict[str | None, int] = {label: place for place, label in enumerate(shown)}
    places[None] = size - 1
    counts = [[0] * size for _ in range(size)]
    for (gold, predicted), count in pairs.items():
        counts[places.get(gold, len(shown))][places.get(predicted, len(shown))] += count
    return Matrix(shown, extras, counts)


def _subset(matches: Sequence[Match], key: str) -> Sequence[Match]:
    return [match for match in matches if SUBSETS[key](match.frequency)] if key else matches


def _rows(groups: dict[str, Sequence[Match]], lengths: Sequence[int]) -> list[Row]:
    found = zip(groups.items(), resample(list(groups.values()), lengths), strict=True)
    return [Row(name, tally(group), scores.estimate()) for (name, group), scores in found]
