"""Choose on dev, for one set of weights, which words the student replaces and how to decode."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from spacy_taskoov.nn.network import Network
from spacy_taskoov.runtime.batch import Batch
from spacy_taskoov.runtime.calibration import Calibration
from spacy_taskoov.runtime.decoding import Decoding, span_probabilities
from spacy_taskoov.runtime.predictor import BUDGET, Prediction, any_within
from spacy_taskoov.tasks.f1 import f1
from spacy_taskoov.text.nesting import on_any_level
from spacy_taskoov.text.schemes import FREE, MAX_TAGS, Spans

RECALL_BIASES = (0.0, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 4.0, 5.0)
USUAL_BIAS = 1.0
_KEPT_SCORES = 1 << 24


class Tuned(NamedTuple):
    quality: float  # The mean of the overall and the OOV score.
    decoding: Decoding
    prediction: Prediction  # For dev, with that decoding.


class _Outcome(NamedTuple):
    """Predicted spans, with [spans] flags."""

    spans: Spans
    judged: np.ndarray  # Does gold cover the span?
    correct: np.ndarray
    rare: np.ndarray


def tune(
    network: Network, dev: Batch, thresholds: Sequence[int], biases: Sequence[float], margin: float
) -> Tuned:
    """The best of the given choices, calibrated. Ties go to the earlier choice.

    A bias other than the usual one has to gain more than `margin`.
    """
    predictor = network.export()
    decoder, scheme = predictor.decoder, network.scheme
    gold = scheme.spans(dev.tags)
    parts = list(dev.split(BUDGET))
    # With thousands of tags, the emissions of a large dev set would not fit in memory.
    emissions = lru_cache(_KEPT_SCORES // (BUDGET * scheme.width) + 1)(
        lambda number, threshold: predictor.emissions(parts[number], threshold)
    )

    def shifted(number: int, decoding: Decoding) -> np.ndarray:
        scores, rare = emissions(number, decoding.replace_below)
        return predictor.adjust(scores, rare, parts[number], decoding)

    kept = network.decoding
    choices = [replace(kept, replace_below=t, recall_bias=b) for t in thresholds for b in biases]
    paths: list[list[np.ndarray]] = [[] for _ in choices]
    flags = []
    for number, part in enumerate(parts):
        for decoding, own in zip(choices, paths, strict=True):
            own.append(decoder.best_path(shifted(number, decoding), part.lengths))
        flags.append(emissions(number, thresholds[-1])[1])
    rare = np.concatenate(flags)
    whole = [np.concatenate(own) for own in paths]
    unknown = on_any_level(dev.tags <= FREE)
    outcomes = [_judge(scheme.spans(path), gold, unknown, rare) for path in whole]
    qualities = [_quality(outcome, any_within(rare, gold)) for outcome in outcomes]
    is_unusual = np.array([choice.recall_bias != USUAL_BIAS for choice in choices])
    best = int(np.argmax(qualities - margin * is_unusual))
    decoding = choices[best]
    spans, judged, correct, has_rare = outcomes[best]
    steps = [
        decoder.probabilities(shifted(number, decoding), part.lengths, paths[best][number])
        for number, part in enumerate(parts)
    ]
    raw = span_probabilities(np.concatenate(steps), *spans[:2], spans.levels)
    calibration = Calibration.fit(raw[judged], has_rare[judged], correct[judged])
    prediction = Prediction(spans, calibration(raw, has_rare), rare)
    return Tuned(qualities[best], replace(decoding, calibration=calibration), prediction)


def _judge(spans: Spans, gold: Spans, unknown: np.ndarray, rare: np.ndarray) -> _Outcome:
    """`unknown` and `rare` are [tokens] flags."""
    sizes = len(rare) + 1, len(rare) + 1, MAX_TAGS
    correct = np.isin(np.ravel_multi_index(spans[:3], sizes), np.ravel_multi_index(gold[:3], sizes))
    return _Outcome(spans, correct | ~any_within(unknown, spans), correct, any_within(rare, spans))


def _quality(outcome: _Outcome, gold_rare: np.ndarray) -> float:
    """The mean of the overall and the OOV F1. Where every token is a span, F1 is accuracy."""
    _, judged, correct, rare = outcome
    overall = f1(correct.sum(), judged.sum(), len(gold_rare))
    oov = f1((correct & rare).sum(), (judged & rare).sum(), gold_rare.sum())
    return float((overall + oov) / 2 if gold_rare.any() else overall)
