"""The report's figures: scores by subset, frequency and label, comparisons, and confusions."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from spacy.scorer import PRFScore

from spacy_taskoov.report.intervals import Bootstrap, Estimate
from spacy_taskoov.report.runs import Variation
from spacy_taskoov.scoring import Match, measures, subset, tally
from spacy_taskoov.text.lexicon import OOV_BELOW

SUBSET_NAMES = {"": "All", "iv": "In-vocabulary", "oov": "OOV", "unseen": "Unseen"}
BANDS = {"0": (0, 1), "1–4": (1, OOV_BELOW), "5–19": (OOV_BELOW, 20), "20 and up": (20, math.inf)}
MATRIX_LABELS = 25
_COMPARED = ("", "oov", "unseen")


class Row(NamedTuple):
    name: str
    counts: PRFScore
    score: Estimate | None

    @property
    def support(self) -> int:
        """How many gold labels there are."""
        return self.counts.tp + self.counts.fn

    def measure(self, name: str) -> float | None:
        """One of "p", "r", "f" and "acc". A tagger's accuracy is its F1."""
        return measures(self.counts)["f" if name == "acc" else name] if len(self.counts) else None


class Effect(NamedTuple):
    run: Variation
    cells: list[tuple[Estimate | None, Estimate | None]]  # The score and its change, by subset.

    @property
    def sign(self) -> int:
        """1 if the part that the run switches clearly helps overall, -1 if it hurts, else 0."""
        change = self.cells[0][1]
        return (1 if self.run.is_on else -1) * change.sign if change else 0


class Matrix(NamedTuple):
    """Gold labels down and predicted ones across: `labels`, then any `extras`."""

    labels: list[str]
    extras: list[str]  # "other" for the labels past the limit, "none" for no label.
    counts: list[list[int]]


def row(name: str, matches: Sequence[Match], bootstrap: Bootstrap) -> Row:
    return Row(name, tally(matches), bootstrap(matches).estimate())


def frequency_rows(matches: Sequence[Match], bootstrap: Bootstrap) -> list[Row]:
    return [
        row(name, [match for match in matches if low <= match.frequency < high], bootstrap)
        for name, (low, high) in BANDS.items()
    ]


def effects(runs: Sequence[Variation], bootstrap: Bootstrap) -> list[Effect]:
    """Each run on all, OOV and unseen words, and its change from the first."""
    found = [[bootstrap(subset(run.matches, key)) for key in _COMPARED] for run in runs]
    rows = []
    for number, (run, scores) in enumerate(zip(runs, found, strict=True)):
        pairs = zip(scores, found[0], strict=True)
        rows.append(Effect(run, [(a.estimate(), a.minus(b) if number else None) for a, b in pairs]))
    return rows


def confusions(matches: Sequence[Match], labels: Sequence[str]) -> Matrix:
    """`labels` come commonest first. Those past the limit share one row and column."""
    pairs = Counter((match.gold, match.predicted) for match in matches)
    shown = list(labels[:MATRIX_LABELS])
    extras = ["other"] if len(labels) > len(shown) else []
    if any(None in pair for pair in pairs):
        extras.append("none")
    size = len(shown) + len(extras)
    places: dict[str | None, int] = {label: place for place, label in enumerate(shown)}
    places[None] = size - 1
    counts = [[0] * size for _ in range(size)]
    for (gold, predicted), count in pairs.items():
        counts[places.get(gold, len(shown))][places.get(predicted, len(shown))] += count
    return Matrix(shown, extras, counts)
