"""Platt scaling: a monotone map from the CRF's probabilities to the rates seen on dev."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

_IDENTITY = (1.0, 0.0)
# Gaussian priors on the slope and intercept, as means and precisions, keep a small dev set from
# deciding much. Models are overconfident about rare words, so the second mean is cautious.
_PRIORS = (_IDENTITY, (10.0, 2.0)), ((0.6, -0.5), (30.0, 4.0))
_LEAST_SLOPE = 0.05


@dataclass(frozen=True)
class Calibration:
    """The slope and intercept on the log-odds, for spans without and with a rare word."""

    common: Sequence[float] = _IDENTITY
    rare: Sequence[float] = _IDENTITY

    def __call__(self, probabilities: np.ndarray, rare: np.ndarray) -> np.ndarray:
        log_odds = _log_odds(probabilities)
        by_kind = [slope * log_odds + intercept for slope, intercept in (self.rare, self.common)]
        return _sigmoid(np.where(rare, *by_kind))

    @classmethod
    def fit(cls, probabilities: np.ndarray, rare: np.ndarray, correct: np.ndarray) -> "Calibration":
        groups = zip((~rare, rare), _PRIORS, strict=True)
        return cls(*(_fit(probabilities[own], correct[own], *prior) for own, prior in groups))


def _fit(
    probabilities: np.ndarray, correct: np.ndarray, mean: Sequence[float], pull: Sequence[float]
) -> tuple[float, float]:
    """Newton's method from zero, where logistic regression's steps do not overshoot."""
    inputs = np.stack([_log_odds(probabilities), np.ones(len(correct))], axis=1)
    weights = np.zeros(2)
    for _ in range(15):
        fitted = _sigmoid(inputs @ weights)
        gradient = inputs.T @ (fitted - correct) + (weights - mean) * pull
        hessian = (inputs.T * fitted * (1 - fitted)) @ inputs + np.diag(pull)
        weights -= np.linalg.solve(hessian, gradient)
    return max(float(weights[0]), _LEAST_SLOPE), float(weights[1])


def _log_odds(probabilities: np.ndarray) -> np.ndarray:
    clipped = np.minimum(np.maximum(probabilities, 1e-7), 1 - 1e-7)
    return np.log(clipped / (1 - clipped))


def _sigmoid(log_odds: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * log_odds)
