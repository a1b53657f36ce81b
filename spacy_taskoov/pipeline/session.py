"""One labeller's training: the teacher's stage, then the student's, then done.

Under `spacy train`, the loop's own dev evaluation calls `select`. The latest weights are then
tuned on dev, and predict and are saved only if they are the best of their stage. In a
hand-written loop nothing calls it, and the latest weights predict.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.models.shim import NetworkShim
from spacy_taskoov.nn.batch import Batch
from spacy_taskoov.nn.name_lists import NameLists
from spacy_taskoov.nn.network import Network, Stage
from spacy_taskoov.nn.predictor import Prediction, Predictor
from spacy_taskoov.nn.trainer import Trainer
from spacy_taskoov.nn.tuning import THRESHOLDS, Tuned, tune
from spacy_taskoov.pipeline.first_network import extend
from spacy_taskoov.pipeline.forgetting import LabelWatch
from spacy_taskoov.pipeline.gold import Gold
from spacy_taskoov.pipeline.memory_training import MemoryTraining
from spacy_taskoov.pipeline.name_lists import with_lists
from spacy_taskoov.pipeline.settings import LabellerSettings
from spacy_taskoov.pipeline.word_counts import WordCounts
from spacy_taskoov.text.lexicon import OOV_BELOW
from spacy_taskoov.text.schemes import Scheme

_STUDENT_WARM_UP = 50  # Steps before a student may predict, where no dev set judges it.
_SLOW_START = 10  # Patience is this many times longer until the first right label on dev.


class Origin(Enum):
    """Where the weights came from that a session starts with."""

    RANDOM = auto()
    GIVEN_TEACHER = auto()
    LOADED = auto()


@dataclass
class _StageRecord:
    """How the current stage has done on dev."""

    best: float = -1.0
    to_beat: float = -1.0  # The last quality that was a clear gain, plus `least_gain`.
    waited: int = 0  # Evaluations since that one.
    floor: float = -1.0  # The quality of earlier weights, which these must beat to be kept.

    def improved_by(self, quality: float, least_gain: float) -> bool:
        improved, self.best = quality > self.best, max(quality, self.best)
        self.waited += 1
        if quality > self.to_beat:
            self.to_beat, self.waited = quality + least_gain, 0
        return improved and quality > self.floor


class TrainingSession:
    """Owns all training state. Only updates and `select` change it; prediction cannot."""

    def __init__(
        self,
        name: str,
        shim: NetworkShim,
        settings: LabellerSettings,
        *,
        origin: Origin,
        word_counts: WordCounts,
        keeps_best: bool,
    ) -> None:
        """Without `keeps_best`, `select` always takes the latest weights, and spaCy chooses."""
        self._shim, self.settings, self.origin = shim, settings, origin
        self.keeps_best, self.word_counts = keeps_best, word_counts
        self.label_watch = LabelWatch(
            name, self._shim.network.scheme.labels if origin is Origin.LOADED else ()
        )
        self.trainer: Trainer | None = None  # None also while the stage has nothing to train.
        self.stage = shim.network.stage
        self.has_begun = False
        self.in_loop_step = False  # Is spaCy's loop making the current step?
        self.quality = 0.0  # On dev, of the weights that predict.
        self.judged = 0.0, 0.0  # At the last `select`: the latest quality, and the stage's best.
        self.memory = MemoryTraining()
        self._record, self._evaluations = _StageRecord(), 0
        self._teacher_is_frozen = origin is Origin.GIVEN_TEACHER
        # Only a new teacher decays. A trained one would lose what the new data does not repeat.
        self._weight_decay = settings.weight_decay if origin is Origin.RANDOM else 0.0

    @property
    def latest(self) -> Network:
        """The network with the latest words and labels."""
        return self.trainer.network if self.trainer else self._shim.network

    @property
    def trains_both(self) -> bool:
        """Has the teacher joined the student's stage, to train on text that they labelled?"""
        return bool(self.trainer and self.trainer.whole)

    @property
    def evaluations_left(self) -> int:
        """The fewest dev evaluations in which training can end."""
        if self.stage is Stage.DONE:
            return 0
        left = self._patience(self.stage) - self._record.waited
        if self.stage is Stage.TEACHER and self.latest.oov and self.latest.oov.learns:
            left += self._patience(Stage.STUDENT)
        if self.memory.can_label_text(self.latest):
            left += self._patience(Stage.STUDENT)
        return max(1, left)

    def begin_update(self) -> bool:
        """Start a stage if none is running. False if `spacy train` has nothing left to do."""
        if self.stage is Stage.DONE and self.has_begun and self.in_loop_step:
            return False
        if self.stage is Stage.DONE or not self.has_begun:
            self._enter(Stage.STUDENT if self.stage is Stage.STUDENT else Stage.TEACHER)
        return True

    def take_in(self, gold: Gold, tags: np.ndarray, scheme: Scheme) -> None:
        """Make room for a batch's labels and words, if `initialize` did not see them."""
        known = self.latest.scheme
        has_new_labels = (scheme.size, scheme.settings) != (known.size, known.settings)
        # Under `spacy train`, `initialize` has seen all the data. Other loops may show it less.
        is_counted = self.in_loop_step and self.origin is not Origin.LOADED
        if has_new_labels or not (is_counted or self._teacher_is_frozen):
            self.word_counts.count(gold.tokens, tags)
            self.memory.text.add_labelled(gold.tokens)
            if has_new_labels or self.word_counts.is_due:
                self.grow(scheme)
        self.label_watch.see(gold.labels, known.labels)

    def finish_update(self, learn_rate: float) -> None:
        in_loop, self.in_loop_step, trainer = self.in_loop_step, False, self.trainer
        if trainer is None:
            return
        if trainer.whole and trainer.step_tokens:
            self.memory.add_text_gradients(trainer, self.settings)
        trainer.step(learn_rate * self.settings.rate_scale)
        if self.stage is Stage.STUDENT and not in_loop and trainer.steps == _STUDENT_WARM_UP:
            _switch_on_student(trainer.network)
        if not (in_loop and self.keeps_best and self._evaluations > 1):
            self._shim.use_later(trainer.averaged)
        if not in_loop and self._teacher_has_had_its_steps() and trainer.network.oov:
            self._freeze_teacher()

    def start_student(self) -> None:
        if self.latest.oov is None:
            raise TaskoovError("This model has no student: set model.oov and a word_width above 0.")
        self.add_pending_words()
        self._freeze_teacher()

    def add_pending_words(self) -> None:
        if self.word_counts.pending and self.stage is Stage.TEACHER:
            self.grow(self.latest.scheme)

    def grow(self, scheme: Scheme) -> None:
        """Add labels and the pending words. Only the teacher learns those, so it trains again."""
        if self.stage is not Stage.TEACHER or self.trainer is None:
            self._enter(Stage.TEACHER)
        assert self.trainer is not None
        network = self.trainer.network
        vocabulary = extend(network.vocabulary, self.word_counts.take(), network.spec.embed)
        materials = replace(network.materials, vocabulary=vocabulary, scheme=scheme)
        self.trainer, self._record = self.trainer.grown(materials), _StageRecord()
        self._shim.use(self.trainer.averaged())

    def use_name_lists(self, lists: NameLists) -> None:
        """Give the same weights other names, both those that predict and those in training."""
        self._shim.use(with_lists(self._shim.network, lists))
        if self.trainer:
            self.trainer = self.trainer.grown(with_lists(self.trainer.network, lists).materials)

    def use_adapted(self, network: Network) -> None:
        """Predict with a copy of the weights whose memory has read more, and train on with that."""
        self._shim.use(network)
        if self.trainer:
            materials = replace(self.trainer.network.materials, states=network.materials.states)
            self.trainer = self.trainer.grown(materials)

    def select(
        self, dev: Batch, biases: Sequence[float], *, time_is_short: bool
    ) -> Prediction | None:
        """Judge the latest weights on dev, keep them if they are best, and end the stage if due.

        If they are kept, their prediction for dev is returned, to save labelling it again.
        """
        self._evaluations += 1
        if self._evaluations == 2:  # spaCy's first comes after one update, so it sets no record.
            self._record = _StageRecord()
        candidate = self.trainer.averaged() if self.trainer else self._shim.network.clone()
        quality, chosen = self._tune(candidate, dev, biases)
        is_best = self._record.improved_by(quality, self.settings.least_gain)
        is_kept = is_best or not self._record.best or not self.keeps_best
        self.judged = quality, self._record.best
        if is_kept:
            self.quality = chosen.quality
            self._shim.use(candidate)
            self.latest.decoding = candidate.decoding
        self._end_stage_if_due(time_is_short)
        is_current = is_kept and self._shim.network.decoding == candidate.decoding
        return chosen.prediction if is_current else None

    def _tune(self, network: Network, dev: Batch, biases: Sequence[float]) -> tuple[float, Tuned]:
        """Set the network's decoding. Return the quality of the part in training, and the choice.

        The choice has a higher quality if the student does harm, since it then stays off.
        """
        network.decoding = network.decoding.overruled(mention_weight=self.settings.mention_weight)
        predictor, fixed = Predictor(network), self.settings.replace_below
        is_student = self.stage is Stage.STUDENT and network.oov is not None
        choices = THRESHOLDS if network.oov and network.oov.gives_vectors else (OOV_BELOW,)
        thresholds = (0,) if not is_student else choices if fixed is None else (fixed,)
        tuned = chosen = tune(predictor, dev, thresholds, biases)
        if is_student and fixed is None and not self.trains_both:
            chosen = max(tune(predictor, dev, (0,), biases), tuned, key=lambda t: t.quality)
        network.decoding = replace(chosen.decoding, student_ready=is_student, adapted_below=0)
        adapted = is_student and self.memory.tune_adapted(network, dev, thresholds)
        if not adapted:
            return tuned.quality, chosen
        if adapted.quality >= chosen.quality:
            below = adapted.decoding.replace_below
            network.decoding = replace(network.decoding, adapted_below=below)
        return (chosen.quality + max(adapted.quality, chosen.quality)) / 2, chosen

    def _end_stage_if_due(self, time_is_short: bool) -> None:
        patience = self._patience(self.stage) * (1 if self._record.best else _SLOW_START)
        is_over = self._record.waited >= patience or self.trainer is None
        is_over |= self._teacher_has_had_its_steps()
        if self.stage is Stage.TEACHER and self.latest.oov:
            if is_over or time_is_short:
                self._freeze_teacher()
        elif is_over and self.stage is Stage.STUDENT and self.memory.can_label_text(self.latest):
            self._train_both()
        elif is_over and self.keeps_best:
            self.memory.finish()
            self._shim.network.stage = self.stage = Stage.DONE
            self.trainer, self._weight_decay = None, 0.0

    def _patience(self, stage: Stage) -> int:
        """A student levels off soon, and sooner still if it trains alone and reads only words."""
        patience, student = self.settings.patience, self.latest.oov
        is_quick = student and not student.gives_vectors and not self.trains_both
        return patience if stage is Stage.TEACHER else max(1, patience // (3 if is_quick else 2))

    def _teacher_has_had_its_steps(self) -> bool:
        limit, steps = self.settings.teacher_steps, self.trainer.steps if self.trainer else 0
        return self.stage is Stage.TEACHER and limit is not None and steps >= limit

    def _freeze_teacher(self) -> None:
        if self.stage is not Stage.STUDENT:
            self._enter(Stage.STUDENT)
        self._teacher_is_frozen = True

    def _train_both(self) -> None:
        """These weights are kept only where they beat the student's best so far."""
        network, settings = self._shim.network, self.settings
        self.memory.label_text(network)
        decay = settings.weight_decay if self.origin is Origin.RANDOM else 0.0
        self.trainer = Trainer(network, average=settings.average, weight_decay=decay, whole=True)
        self._record = _StageRecord(floor=self._record.best)

    def _enter(self, stage: Stage) -> None:
        """Train on from the weights that predict now, which keep any student that they have."""
        network = self._shim.network.clone()
        network = self.memory.filled(network) if stage is Stage.STUDENT else network
        network.stage = self.stage = stage
        self.has_begun, self._record, self.trainer = True, _StageRecord(), None
        if stage is Stage.TEACHER:
            self._teacher_is_frozen = False
        else:
            self._weight_decay = 0.0
        if stage is Stage.TEACHER or (network.oov and network.oov.learns):
            average, decay = self.settings.average, self._weight_decay
            self.trainer = Trainer(network, average=average, weight_decay=decay)
        elif network.oov:
            _switch_on_student(network)
        self._shim.use(network)


def _switch_on_student(network: Network) -> None:
    usual = 1 if network.oov and network.oov.gives_vectors else OOV_BELOW
    below = network.decoding.replace_below or usual
    network.decoding = replace(network.decoding, student_ready=True, replace_below=below)
