"""The life cycle of training: teacher, then student, then done.

Under `spacy train`, each evaluation is a review: the trainer's weights are tuned on dev, and
served and saved only if they are the stage's best. In a hand-written loop there are no reviews,
and the latest weights are served.
"""

from collections.abc import Sequence
from dataclasses import replace

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.models.shim import NetworkShim
from spacy_taskoov.nn.batch import Batch
from spacy_taskoov.nn.network import DONE, STAGES, STUDENT, TEACHER, Network
from spacy_taskoov.nn.predictor import Predictor
from spacy_taskoov.nn.specs import TrainedOovSpec
from spacy_taskoov.nn.trainer import Trainer
from spacy_taskoov.nn.tuning import THRESHOLDS, tune
from spacy_taskoov.pipeline.settings import Settings
from spacy_taskoov.text.schemes import Scheme
from spacy_taskoov.text.vocabulary import Vocabulary

_STUDENT_WARM_UP = 50  # Steps before a student that no review has judged may predict.
_NONE_YET = -1.0
_SLOW_START = 10  # Patience is this many times longer until the first right label on dev.
_TICK = 1e-6


class Stages:
    def __init__(self, shim: NetworkShim, settings: Settings, *, keeps_best: bool) -> None:
        """Without `keeps_best`, a review always serves the latest weights, and spaCy chooses."""
        self.shim = shim
        self.settings = settings
        self.keeps_best = keeps_best
        self.progress = 0.0  # What `spacy train` selects on.
        self.has_begun = False
        self.supervised = False  # Is spaCy's loop making this update?
        self.review_due = False
        self.teacher_is_frozen = False  # By this run, so that new words do not restart its stage.
        self._announced = self._time_is_short = self._finished = self._resting = False
        self._best = self._served = _NONE_YET
        self._reviews = self._waited = 0
        self._untaught = False  # Are the teacher's weights new in this run?
        shim.rate_scale = settings.rate_scale

    def afresh(self, *, built: bool = False, has_teacher: bool = False) -> "Stages":
        """For a network that was just `built`, or else loaded."""
        stages = Stages(self.shim, self.settings, keeps_best=self.keeps_best)
        stages.teacher_is_frozen, stages._untaught = has_teacher, built and not has_teacher
        return stages

    @property
    def stage(self) -> str:
        return self.shim.newest.stage

    @property
    def reviews_left(self) -> int:
        """The fewest reviews in which training can end."""
        if self.stage == DONE:
            return 0
        both = self.stage == TEACHER and _student_learns(self.shim.newest)
        return max(1, self._patience(self.stage) + both * self._patience(STUDENT) - self._waited)

    def announce(self, *, review_due: bool, time_is_short: bool) -> None:
        """spaCy's loop is about to make a step."""
        self._announced, self.review_due, self._time_is_short = True, review_due, time_is_short

    def prepare_update(self) -> bool:
        """Begin a stage if none has begun. False if a supervised run has nothing left to do."""
        self.has_begun, self.supervised = True, self._announced
        self.review_due &= self.supervised
        if self._finished and self.supervised:
            return False
        if self.shim.trainer is None and not self._resting:
            self._enter(STUDENT if self.stage == STUDENT else TEACHER)
        return True

    def after_step(self) -> None:
        trainer, self._announced = self.shim.trainer, False
        if trainer is None:
            return
        if self.stage == STUDENT and not self.supervised and trainer.steps == _STUDENT_WARM_UP:
            _switch_on_student(trainer.network)
        self.shim.behind = not (self.supervised and self.keeps_best and self._reviews > 1)
        if not self.supervised and self.stage == TEACHER and self._has_had_its_steps(trainer):
            self._end_teacher()

    def start_student(self) -> None:
        if self.shim.newest.oov is None:
            raise TaskoovError("This model has no student: set model.oov and a word_width above 0.")
        if self.stage != STUDENT:
            self._enter(STUDENT)
        self.teacher_is_frozen = True

    def grow(self, vocabulary: Vocabulary, scheme: Scheme) -> None:
        """Only the teacher can learn new words and labels, so its stage begins again."""
        if self.stage != TEACHER or self.shim.trainer is None:
            self._enter(TEACHER)
        assert self.shim.trainer is not None
        self.shim.trainer = self.shim.trainer.grown(vocabulary, scheme)
        self.shim.serve(self.shim.trainer.averaged())
        self._best = _NONE_YET

    def review(self, dev: Batch, biases: Sequence[float]) -> bool:
        """Judge the latest weights, and move on if the stage is over. True if they are served."""
        trainer, self.review_due = self.shim.trainer, False
        if self._finished:
            return False
        self._reviews += 1
        if self._reviews == 2:  # spaCy's first comes after one update. Those weights are not kept.
            self._best = _NONE_YET
        candidate = trainer.averaged() if trainer else self.shim.network.clone()
        quality, served_quality = self._tune(candidate, dev, biases)
        improved = quality > self._best
        self._waited = 0 if improved else self._waited + 1
        self._best = max(quality, self._best)
        serves, self.shim.behind = improved or not self._best or not self.keeps_best, False
        if serves:
            self._served = served_quality
            self.shim.serve(candidate)
            self.shim.newest.decoding = candidate.decoding
        self._move_on(trainer)
        self._note_progress()
        return serves

    def _move_on(self, trainer: Trainer | None) -> None:
        patience = self._patience(self.stage) * (1 if self._best else _SLOW_START)
        if trainer and self.stage == TEACHER:
            hurried = self._time_is_short and trainer.network.oov is not None
            if self._waited >= patience or hurried or self._has_had_its_steps(trainer):
                self._end_teacher()
        elif self.keeps_best and (trainer is None or self._waited >= patience):
            self._finish()

    def _patience(self, stage: str) -> int:
        """The student is small and levels off soon, so it waits half as long."""
        return self.settings.patience if stage == TEACHER else max(1, self.settings.patience // 2)

    def _note_progress(self) -> None:
        """It rises at every review until training is done, so that spaCy keeps the latest."""
        if self.keeps_best:
            reached = (STAGES.index(self.stage) + self._served) / len(STAGES)
            self.progress = max(reached, self.progress + _TICK)
        else:
            self.progress = self._served

    def _tune(self, network: Network, dev: Batch, biases: Sequence[float]) -> tuple[float, float]:
        """Set the decoding. Give the quality of the part in training, and of the whole.

        They differ when the student is worse than none, and so stays off.
        """
        network.decoding = network.decoding.overruled(mention_weight=self.settings.mention_weight)
        predictor, fixed = Predictor(network), self.settings.replace_below
        is_student = network.stage == STUDENT and network.oov is not None
        thresholds = (0,) if not is_student else THRESHOLDS if fixed is None else (fixed,)
        tuned = chosen = tune(predictor, dev, thresholds, biases)
        if is_student and fixed is None:
            chosen = max(tune(predictor, dev, (0,), biases), tuned, key=lambda t: t.quality)
        network.decoding = replace(chosen.decoding, student_ready=is_student)
        return tuned.quality, chosen.quality

    def _has_had_its_steps(self, trainer: Trainer) -> bool:
        limit = self.settings.teacher_steps
        return limit is not None and trainer.steps >= limit

    def _end_teacher(self) -> None:
        if self.shim.newest.oov is not None:
            self.start_student()
        elif self.supervised and self.keeps_best:
            self._finish()

    def _enter(self, stage: str) -> None:
        """A student that was trained before goes on serving until a review decides otherwise."""
        network = self.shim.network.clone()
        network.stage, self._best, self._waited, self._finished = stage, _NONE_YET, 0, False
        self.teacher_is_frozen &= stage == STUDENT
        self._resting = stage == STUDENT and not _student_learns(network)
        if self._resting and network.oov is not None:
            _switch_on_student(network)
        self.shim.serve(network)
        # Decay would wear away what earlier data taught and the new data does not repeat.
        decay = self.settings.weight_decay if self._untaught and stage == TEACHER else 0.0
        self._untaught &= stage == TEACHER
        self.shim.trainer = (
            None
            if self._resting
            else Trainer(network, average=self.settings.average, weight_decay=decay)
        )

    def _finish(self) -> None:
        self.shim.trainer, self._finished, self._resting = None, True, False
        self._untaught = False
        self.shim.network.stage = DONE


def _student_learns(network: Network) -> bool:
    return network.oov is not None and isinstance(network.spec.oov, TrainedOovSpec)


def _switch_on_student(network: Network) -> None:
    below = network.decoding.replace_below or 1
    network.decoding = replace(network.decoding, student_ready=True, replace_below=below)
