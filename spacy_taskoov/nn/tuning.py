"""Choose on dev, for one set of weights, which words the student replaces and how to decode."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from spacy_taskoov.nn.batch import Batch
from spacy_taskoov.nn.calibration import Calibration
from spacy_taskoov.nn.crf import span_probabilities
from spacy_taskoov.nn.network import Decoding
from spacy_taskoov.nn.predictor import BUDGET, Prediction, Predictor, any_within
from spacy_taskoov.tasks.f1 import f1
from spacy_taskoov.text.schemes import FREE, Spans

THRESHOLDS = (1, 2, 5)
RECALL_BIASES = (0.0, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 4.0, 5.0)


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


@torch.no_grad()
def tune(
    predictor: Predictor, dev: Batch, thresholds: Sequence[int], biases: Sequence[float]
) -> Tuned:
    """The best of the given choices, calibrated. Ties go to the earlier choice."""
    decoder, scheme = predictor.network.teacher.decoder, predictor.network.scheme
    gold = scheme.spans(dev.tags)
    parts = list(dev.split(BUDGET))
    kept, best = predictor.network.decoding, None
    for threshold in thresholds:
        results = [predictor.emissions(part, threshold) for part in parts]
        emissions = torch.cat([emissions for emissions, _ in results])
        rare = np.concatenate([rare for _, rare in results])
        for bias in biases:
            decoding = replace(kept, replace_below=threshold, recall_bias=bias)
            shifted = predictor.adjust(emissions, rare, dev, decoding)
            path = decoder.best_path(shifted, dev.lengths)
            outcome = _judge(scheme.spans(path), path, dev.tags, rare)
            quality = _quality(outcome, any_within(rare, gold))
            if best is None or quality > best[0]:
                best = quality, decoding, shifted, path, outcome
    assert best is not None
    quality, decoding, shifted, path, (spans, judged, correct, has_rare) = best
    raw = span_probabilities(decoder.probabilities(shifted, dev.lengths, path), *spans[:2])
    calibration = Calibration.fit(raw[judged], has_rare[judged], correct[judged])
    prediction = Prediction(spans, calibration(raw, has_rare), rare)
    return Tuned(quality, replace(decoding, calibration=calibration), prediction)


def _judge(spans: Spans, path: np.ndarray, gold: np.ndarray, rare: np.ndarray) -> _Outcome:
    judged, correct = ~any_within(gold == FREE, spans), ~any_within(path != gold, spans)
    return _Outcome(spans, judged, correct, any_within(rare, spans))


def _quality(outcome: _Outcome, gold_rare: np.ndarray) -> float:
    """The mean of the overall and the OOV F1. Where every token is a span, F1 is accuracy."""
    _, judged, correct, rare = outcome
    overall = f1(correct.sum(), judged.sum(), len(gold_rare))
    oov = f1((correct & rare).sum(), (judged & rare).sum(), gold_rare.sum())
    return float((overall + oov) / 2 if gold_rare.any() else overall)
