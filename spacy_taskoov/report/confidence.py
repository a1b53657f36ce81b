"""How sure the labeller was of each prediction, and how often it was right when that sure."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from spacy.training import Example

from spacy_taskoov.models.tokens import same_tokens
from spacy_taskoov.pipeline.labels import read_labels
from spacy_taskoov.report.tables import SUBSET_NAMES
from spacy_taskoov.scoring import SUBSETS, Match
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
        aligned = None if same_tokens(example.x, example.y) else example.alignment.x2y
        for start, stop, label, score in read_labels(example.predicted, task, prefix):
            places = range(start, stop) if aligned is None else aligned[start:stop]
            if score is not None and len(places):
                scores[number, int(places[0]), int(places[-1]) + 1, label] = score
    keys = ((match, (*match[:3], match.predicted)) for match in matches)
    return {match: scores[key] for match, key in keys if key in scores}


def calibration_curves(confidences: dict[Match, float]) -> list[Curve]:
    """For all predictions, in-vocabulary ones and OOV ones, where there are any."""
    curves = []
    for key in ("", "iv", "oov"):
        chosen = [match for match in confidences if not key or SUBSETS[key](match.frequency)]
        if chosen:
            scores = np.array([confidences[match] for match in chosen])
            right = np.array([match.gold == match.predicted for match in chosen])
            curves.append(Curve(key, SUBSET_NAMES[key], list(_bins(scores, right))))
    return curves


def _bins(scores: np.ndarray, right: np.ndarray) -> Iterator[Bin]:
    places = np.minimum((scores * BINS).astype(int), BINS - 1)
    for place in np.unique(places):
        inside = places == place
        yield Bin(int(inside.sum()), float(scores[inside].mean()), float(right[inside].mean()))
