"""One labeller's training: the stages of its plan, one after another.

Under `spacy train` a stage lasts for its planned steps, and the loop's own dev evaluation calls
`select`, which overrules the plan where dev is clear. In a hand-written loop a stage lasts for its
planned passes over the data, the last one never ends, and the latest weights predict.
"""

from collections.abc import Sequence
from dataclasses import replace
from enum import Enum, auto

import numpy as np

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.models.shim import NetworkShim
from spacy_taskoov.nn.memory_student import MemoryStudent
from spacy_taskoov.nn.network import Network
from spacy_taskoov.nn.threads import one_thread
from spacy_taskoov.nn.trainer import Trainer
from spacy_taskoov.pipeline.learning.dev_record import DevRecord, choose_decoding, switch_on_student
from spacy_taskoov.pipeline.learning.first_network import extend
from spacy_taskoov.pipeline.learning.forgetting import LabelWatch
from spacy_taskoov.pipeline.learning.gold import Gold
from spacy_taskoov.pipeline.learning.memory_training import MemoryTraining
from spacy_taskoov.pipeline.learning.plan import (
    BOTH,
    RATE_SCALE,
    STUDENT,
    TEACHER,
    Plan,
)
from spacy_taskoov.pipeline.learning.word_counts import WordCounts
from spacy_taskoov.pipeline.settings import LabellerSettings
from spacy_taskoov.runtime.batch import Batch
from spacy_taskoov.runtime.materials import State
from spacy_taskoov.runtime.predictor import Prediction
from spacy_taskoov.runtime.weights import Stage
from spacy_taskoov.text.schemes import Scheme

_STUDENT_WARM_UP = 50  # Steps before a student may predict, where no dev set judges it.
EMBEDDER_PATIENCE = 7  # The default `patience` under an embedder that trains.


class Origin(Enum):
    """Where the weights came from that a session starts with."""

    RANDOM = auto()
    GIVEN_TEACHER = auto()
    LOADED = auto()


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
        """If `keeps_best` is false, spaCy picks the best checkpoint, and ends the run."""
        self._shim, self.settings, self.origin = shim, settings, origin
        self.keeps_best, self.word_counts = keeps_best, word_counts
        known = shim.network.scheme.labels if origin is Origin.LOADED else ()
        self.label_watch = LabelWatch(name, known)
        self.memory = MemoryTraining()
        self.plan = Plan()
        self.record = DevRecord()
        self.trainer: Trainer | None = None  # None also while the stage has nothing to train.
        self.stage = shim.network.stage
        self.has_begun = False
        self.in_loop_step = False  # Is spaCy's loop making the current step?
        self.run_share = 0.0  # How much is over of a run that has a set length or time.
        self.kept_steps: dict[str, int] = {}  # For each stage, the step whose weights were kept.
        self.teacher_alone: Network | None = None  # As it was before it had a student.
        self._steps = 0
        self._judged: set[str] = set()  # The stages in which dev has kept weights.
        self._is_evaluated = False  # Does the loop call `select`?
        self._teacher_is_frozen = origin is Origin.GIVEN_TEACHER
        # Only a new teacher decays. A trained one would lose what the new data does not repeat.
        self._weight_decay = settings.weight_decay if origin is Origin.RANDOM else 0.0

    @property
    def latest(self) -> Network:
        """The network with the latest words and labels."""
        return self.trainer.network if self.trainer else self._shim.network

    @property
    def training_part(self) -> str:
        """What trains now: "teacher", "student" or "both", or else "done"."""
        is_running = self.has_begun and self.stage is not Stage.DONE
        return self.plan.stage.name if is_running else self.stage.value

    @property
    def patience(self) -> int | None:
        """If there is one, dev alone says when a stage ends and which weights it keeps."""
        if not self.record.labels:
            return None
        return self.settings.patience or (None if self.keeps_best else EMBEDDER_PATIENCE)

    def begin_update(self) -> bool:
        """Start on the plan if no stage is running. False if `spacy train` has nothing to do."""
        if self.stage is Stage.DONE and self.has_begun and self.in_loop_step:
            return False
        if self.stage is Stage.DONE or not self.has_begun:
            may_skip_teacher = self.latest.oov is not None or self.origin is Origin.GIVEN_TEACHER
            is_at_student = self.stage is Stage.STUDENT and may_skip_teacher
            self._start_plan(STUDENT if is_at_student else TEACHER)
        return True

    def take_in(self, gold: Gold, tags: np.ndarray, scheme: Scheme) -> None:
        """Make room for a batch's labels and words, if `initialize` did not see them."""
        known = self.latest.scheme
        has_new_labels = (scheme.size, scheme.settings) != (known.size, known.settings)
        # Under `spacy train`, `initialize` has seen all the data. Other loops may show it less.
        is_counted = self.in_loop_step and self.origin is not Origin.LOADED
        if has_new_labels or not (is_counted or self._teacher_is_frozen):
            self.word_counts.count(gold.tokens, tags, scheme)
            self.memory.text.add_labelled(gold.tokens)
            if has_new_labels or self.word_counts.is_due:
                self.grow(scheme)
        self.label_watch.see(gold.labels, known.labels)
        self.plan.add_tokens(len(tags))

    @one_thread()
    def finish_update(self, learn_rate: float) -> None:
        in_loop, self.in_loop_step = self.in_loop_step, False
        if not self.has_begun or self.stage is Stage.DONE:
            return
        if trainer := self.trainer:
            if trainer.whole and trainer.step_tokens:
                self.memory.add_text_gradients(trainer, self.settings)
            factor = self._rate_factor(in_loop)
            if self.settings.rate_scale is None:
                trainer.step(learn_rate * RATE_SCALE * factor, boost=self.plan.rate_boost)
            else:
                trainer.step(learn_rate * self.settings.rate_scale * factor)
        self._steps += 1
        self.plan.stage_steps += 1
        dev_chooses = self.record.labels and self.keeps_best and self._judged
        if not dev_chooses:
            self._use_latest(is_warm=in_loop and self.plan.progress(self.run_share) > 0.5)
        if self._step_ends_stage(in_loop):
            self._end_stage(in_loop)

    def start_student(self) -> None:
        if self.latest.oov is None:
            raise TaskoovError("This model has no student: set model.oov and a word_width above 0.")
        self.add_pending_words()
        self._teacher_is_frozen = True
        if self.training_part != STUDENT or not self.has_begun:
            self._start_plan(STUDENT)
        elif not self.memory.can_label_text(self.latest):
            self.plan.end_with_this_stage()

    def add_pending_words(self) -> None:
        if self.word_counts.pending and self.stage is Stage.TEACHER:
            self.grow(self.latest.scheme)

    @one_thread()
    def grow(self, scheme: Scheme) -> None:
        """Add labels and the pending words. Only the teacher learns those, so it trains again."""
        if self.stage is not Stage.TEACHER or self.trainer is None:
            self._start_plan(TEACHER)
        assert self.trainer is not None
        network = self.trainer.network
        vocabulary = extend(network.vocabulary, self.word_counts.take(), network.spec.embed)
        materials = replace(network.materials, vocabulary=vocabulary, scheme=scheme)
        self.trainer = self.trainer.grown(materials)
        self.record.restart()
        self._shim.use(self.trainer.averaged())
        self._size_plan()

    def plan_again(self, tokens: int) -> None:
        """Start from the teacher's stage, with a plan for this many gold tokens and no dev yet."""
        self.plan.tokens, self.record = tokens, DevRecord()
        self._is_evaluated, self.run_share = False, 0.0
        self._start_plan(TEACHER)

    def use_states(self, states: dict[str, State]) -> None:
        """Train on with other name lists or another memory."""
        if self.trainer:
            self.trainer = self.trainer.grown(replace(self.latest.materials, states=states))

    @one_thread()
    def select(self, dev: Batch | None, biases: Sequence[float]) -> Prediction | None:
        """Judge the latest weights on dev, keep them unless they are worse, and end a stage if due.

        If they are kept, their prediction for dev is returned, to save labelling it again.
        `dev` is None if it is training data, which can judge nothing.
        """
        # spaCy's first evaluation comes after one update: too soon, unless nothing has to learn.
        is_fixed = self.trainer is None and self.latest.oov is not None
        is_early, self._is_evaluated = not (self._is_evaluated or is_fixed), True
        record, prediction = self.record, None
        if dev is not None:
            record.labels = len(self.latest.scheme.spans(dev.tags).starts)
        if dev is not None and not is_early:
            candidate = self.trainer.averaged() if self.trainer else self._shim.network.clone()
            margin = 0.0 if self.patience else record.clear_difference
            quality, tuned = choose_decoding(
                candidate, dev, biases, self.settings, self.training_part, margin
            )
            record.note(quality, margin, self.settings.least_gain)
            record.overruled &= self.keeps_best
            if not record.overruled:
                self._shim.use(candidate)
                self.latest.decoding, prediction = candidate.decoding, tuned.prediction
                self.kept_steps[self.training_part] = self._steps
                self._judged.add(self.training_part)
        has_levelled_off = record.has_levelled_off(self._stage_patience())
        if self._has_run_its_length() or self.trainer is None or has_levelled_off:
            decoding = self._shim.network.decoding
            self._end_stage(in_loop=True, is_judged=dev is not None and not is_early)
            if self._shim.network.decoding != decoding:
                return None
        return prediction

    def _rate_factor(self, in_loop: bool) -> float:
        if not in_loop:
            return self.plan.rate_in_own_loop()
        return 1.0 if self.patience else self.plan.rate_in_spacy_loop(self.run_share)

    def _has_run_its_length(self) -> bool:
        """In spaCy's loop. With a `patience`, only a set length or time of the run counts."""
        return self.plan.progress(self.run_share, by_steps=self.patience is None) >= 1

    def _step_ends_stage(self, in_loop: bool) -> bool:
        plan, limit = self.plan, self.settings.teacher_steps
        if limit and self.stage is Stage.TEACHER and self.latest.oov and plan.stage_steps >= limit:
            return True
        if not in_loop:
            return plan.stage_passes >= plan.stage.passes
        # The last stage ends at an evaluation, which is when spaCy saves the pipeline.
        return self._has_run_its_length() and (plan.has_next(in_loop) or not self._is_evaluated)

    def _stage_patience(self) -> int:
        """How many evaluations with no gain end the stage.

        A student levels off soon, and sooner still if it trains alone and reads only words.
        """
        patience, student = self.patience or self.record.patience, self.latest.oov
        if self.memory.annotated:  # On a model's labels, dev scores rise again after long pauses.
            return 3 * patience
        if self.stage is Stage.TEACHER:
            return patience
        is_quick = student and not student.gives_vectors and self.training_part == STUDENT
        return max(1 if self.patience else 3, patience // (3 if is_quick else 2))

    def _use_latest(self, *, is_warm: bool = False) -> None:
        """Predict with the latest weights, which no dev set has judged."""
        is_warm |= self.plan.stage_steps >= _STUDENT_WARM_UP or not self.trainer
        has_student = self.stage is Stage.STUDENT and self.latest.oov
        if has_student and is_warm and self.training_part not in self._judged:
            switch_on_student(self.latest)
        self.kept_steps[self.training_part] = self._steps
        if self.trainer:
            self._shim.use_later(self.trainer.averaged)

    def _end_stage(self, in_loop: bool, *, is_judged: bool = False) -> None:
        """Go on from the latest weights, or from the best if dev has just overruled those."""
        if not (is_judged or self.record.overruled):
            self._use_latest(is_warm=True)
        if self.plan.has_next(in_loop):
            self._teacher_is_frozen |= in_loop or self.settings.teacher_steps is not None
            self.plan.advance()
            self._enter_stage()
        elif self.keeps_best or not self.record.labels:
            self.memory.finish()
            self._shim.network.stage = self.stage = Stage.DONE
            self.trainer, self._weight_decay = None, 0.0

    def _start_plan(self, first: str) -> None:
        student, names = self.latest.oov, []
        if first == TEACHER:
            names.append(TEACHER)
            self._teacher_is_frozen = False
        if student or first == STUDENT:
            names.append(STUDENT)
        # With no text, only a hand-written loop has the last stage: there it keeps updates useful.
        may_train_on = not self._teacher_is_frozen and self.settings.teacher_steps is None
        has_text = self.memory.can_label_text(self.latest)
        if isinstance(student, MemoryStudent) and (has_text or may_train_on):
            names.append(BOTH)
        self.plan.start([BOTH] if self.memory.annotated else names)
        self.kept_steps, self._judged = {}, set()
        self._size_plan()
        self._enter_stage()

    def _size_plan(self) -> None:
        has_text = self.memory.can_label_text(self.latest)
        known_tokens = self.latest.vocabulary.lexicon.counts.total()
        text_tokens = self.memory.text_tokens if has_text else 0
        self.plan.fit(known_tokens, text_tokens, is_annotated=bool(self.memory.annotated))

    def _enter_stage(self) -> None:
        """Train on from the weights that predict now, which keep any student that they have."""
        name, network = self.plan.stage.name, self._shim.network.clone()
        if name == STUDENT:
            self.teacher_alone = self._shim.network
        if name == STUDENT or self.memory.annotated:
            network = self.memory.filled(network)
        network.stage = self.stage = Stage.TEACHER if name == TEACHER else Stage.STUDENT
        self.has_begun, self.trainer = True, None
        self.record.restart(must_match=name == BOTH)
        if name == BOTH:
            network = self.memory.label_text(network, is_new=self.origin is not Origin.LOADED)
        if name != STUDENT or (network.oov and network.oov.learns):
            self.trainer = Trainer(
                network,
                average=self.settings.average,
                weight_decay=0.0 if name == STUDENT else self._weight_decay,
                whole=name == BOTH,
                # With no text, the memory lacks most words of new text, so the teacher must cope.
                alternates=name == BOTH and not self.memory.can_label_text(network),
                text_tokens=self.memory.text_tokens if self.memory.annotated else 0,
            )
        self._shim.use(network)
        if self.trainer is None:
            self._use_latest()
