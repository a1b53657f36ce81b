"""How sure the labeller was of each prediction, and how often it was right when that sure."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from spacy.training import Example

from spacy_taskoov.pipeline.labels import read_labels
from spacy_taskoov.report.tables import SUBSET_NAMES
from spacy_taskoov.scoring import Match, reference_ranges, subset
from spacy_taskoov.tasks import Task

BINS = 10


class Bin(NamedTuple):
    size: int
    confidence: float
    accuracy: float


class Curve(NamedTuple):
    key: str
    name: str
    bins: list[Bin]  # Those that are not empty.

    @property
    def size(self) -> int:
        return sum(part.size for part in self.bins)

    @property
    def error(self) -> float:
        """The expected calibration error: the mean gap between confidence and accuracy."""
        return sum(b.size * abs(b.confidence - b.accuracy) for b in self.bins) / self.size


def find_confidences(
    labelled: Sequence[Example], task: Task, prefix: str, matches: Sequence[Match]
) -> dict[Match, float]:
    """The score of each match that the labeller itself predicted. A ruler's spans have none."""
    scores = {}
    for number, example in enumerate(labelled):
        labels = read_labels(example.predicted, task, prefix)
        places = reference_ranges(example, [(each.start, each.stop) for each in labels])
        for place, (_, _, label, score) in zip(places, labels, strict=True):
            if place and score is not None:
                scores[number, *place, label] = score
    keys = ((match, (*match[:3], match.predicted)) for match in matches)
    return {match: scores[key] for match, key in keys if key in scores}


def calibration_curves(confidences: dict[Match, float]) -> list[Curve]:
    """For all predictions, in-vocabulary ones and OOV ones, where there are any."""
    curves = []
    for key in ("", "iv", "oov"):
        if chosen := subset(list(confidences), key):
            scores = np.array([confidences[match] for match in chosen])
            right = np.array([match.gold == match.predicted for match in chosen])
            curves.append(Curve(key, SUBSET_NAMES[key], list(_bins(scores, right))))
    return curves


def _bins(scores: np.ndarray, right: np.ndarray) -> Iterator[Bin]:
    places = np.minimum((scores * BINS).astype(int), BINS - 1)
    for place in np.unique(places):
        inside = places == place
        yield Bin(int(inside.sum()), float(scores[inside].mean()), float(right[inside].mean()))
