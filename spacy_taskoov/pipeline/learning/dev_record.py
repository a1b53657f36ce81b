"""What a dev set says of the latest weights, and whether that overrules the plan."""

import math
from collections.abc import Sequence
from dataclasses import replace

from spacy_taskoov.nn.network import Network
from spacy_taskoov.nn.tuning import Tuned, tune
from spacy_taskoov.pipeline.learning.plan import STUDENT, TEACHER
from spacy_taskoov.pipeline.settings import LabellerSettings
from spacy_taskoov.runtime.batch import Batch
from spacy_taskoov.text.lexicon import OOV_BELOW

_CLEAR_LABELS = 8  # A difference is clear if it amounts to about this many of dev's labels.
_FEW_LABELS = 100  # With fewer, even the best of several recall biases is mostly luck.
_PATIENCE_LABELS, _PATIENCE = 2000, 7  # A dev set of this size gets this patience.
_LEAST_PATIENCE = 5
_SLOW_START = 10  # Patience is this many times longer until the first right label on dev.
_THRESHOLDS = (1, 2, OOV_BELOW)  # The choices of `replace_below`, if the student gives vectors.


class DevRecord:
    """How the current stage has done on dev. Scores are out of 1."""

    def __init__(self) -> None:
        self.labels = 0  # In dev. It stays 0 if there is no dev set that can judge.
        self.best = 0.0
        self.last_noted = 0.0, 0.0  # The latest and best scores. A new stage does not clear these.
        self.restart()

    def restart(self, *, must_match: bool = False) -> None:
        """Begin a stage. With `must_match`, it is also compared with the last stage's best."""
        self._earlier = self.best if must_match else 0.0
        self.best = 0.0
        self.overruled = False  # Were the latest weights clearly worse than the best?
        self._to_beat = -1.0  # The last score that was a gain, plus `least_gain`.
        self._waited = 0  # Evaluations since that one.

    @property
    def clear_difference(self) -> float:
        """The least difference between two scores that a dev set of this size can be trusted on."""
        return _CLEAR_LABELS / max(self.labels, 1)

    @property
    def patience(self) -> int:
        """Evaluations to wait for a gain. A small dev set peaks early by luck, so it gets more."""
        patience = _PATIENCE * math.sqrt(_PATIENCE_LABELS / max(self.labels, 1))
        return max(_LEAST_PATIENCE, round(patience))

    def note(self, score: float, margin: float, least_gain: float) -> None:
        """Weights that score up to `margin` below the best are not overruled."""
        self.best = max(score, self.best)
        self.last_noted = score, self.best
        self.overruled = score < max(self.best, self._earlier) - margin
        self._waited += 1
        if score > self._to_beat:
            self._to_beat, self._waited = score + least_gain, 0

    def has_levelled_off(self, patience: int) -> bool:
        return self._waited >= (patience if self.best else patience * _SLOW_START)


def switch_on_student(network: Network) -> None:
    """Give a trained student the usual settings, where no dev set has judged it."""
    below = 1 if network.oov and network.oov.gives_vectors else OOV_BELOW
    network.decoding = replace(network.decoding, student_ready=True, replace_below=below)


def choose_decoding(
    network: Network,
    dev: Batch,
    biases: Sequence[float],
    settings: LabellerSettings,
    part: str,
    margin: float,
) -> tuple[float, Tuned]:
    """Tune the decoding on dev. Return the score of the `part` in training, and the choice.

    A student that clearly does harm is switched off, but the returned score is still its own.
    """
    network.decoding = network.decoding.overruled(mention_weight=settings.mention_weight)
    fixed, has_student = settings.replace_below, part != TEACHER
    if not has_student:
        thresholds: Sequence[int] = (0,)
    elif fixed is not None:
        thresholds = (fixed,)
    else:
        thresholds = _THRESHOLDS if network.oov and network.oov.gives_vectors else (OOV_BELOW,)
    if margin <= _CLEAR_LABELS / _FEW_LABELS:
        margin /= 2  # Two ways to decode one set of weights differ less by luck than two sets do.
    tuned = chosen = tune(network, dev, thresholds, biases, margin)
    if part == STUDENT and fixed is None:
        without = tune(network, dev, (0,), biases, margin)
        chosen = without if without.quality > tuned.quality + margin else tuned
    # A student with a memory helps once it has read the text at hand, even if it does not now.
    adapted = OOV_BELOW if has_student and network.oov and network.oov.gives_shifts else 0
    network.decoding = replace(chosen.decoding, student_ready=has_student, adapted_below=adapted)
    return tuned.quality, chosen
