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


class Stages:
    def __init__(self, shim: NetworkShim, settings: Settings, *, keeps_best: bool) -> None:
        """Without `keeps_best`, a review always serves the latest weights, and spaCy chooses."""
        self.shim = shim
        self.settings = settings
        self.keeps_best = keeps_best
        self.reviews = 0
        self.review_due = False  # Set by spaCy's loop, as are the next two.
        self.supervised = False
        self.time_is_short = False
        self._finished = False
        self._best = self._served = _NONE_YET
        self._waited = 0
        shim.rate_scale = settings.rate_scale

    @property
    def stage(self) -> str:
        return self.shim.newest.stage

    @property
    def progress(self) -> float:
        """What `spacy train` selects on. It rises at every review until training is done."""
        if not self.keeps_best:
            return self._served
        return (STAGES.index(self.stage) + self._served + 1e-6 * self.reviews) / len(STAGES)

    @property
    def reviews_left(self) -> int:
        """The fewest reviews in which training can end."""
        if self.stage == DONE:
            return 0
        learns = self.stage == TEACHER and isinstance(self.shim.newest.spec.oov, TrainedOovSpec)
        return max(0, self.settings.patience * (1 + learns) - self._waited)

    def prepare_update(self) -> bool:
        """Make sure that there is a trainer. False if a supervised run has nothing left to do."""
        if self.shim.trainer is None and not (self._finished and self.supervised):
            self._enter(STUDENT if self.stage == STUDENT else TEACHER)
        return self.shim.trainer is not None

    def after_step(self) -> None:
        trainer = self.shim.trainer
        if trainer is None:
            return
        network = trainer.network
        if self.stage == STUDENT and not self.supervised and trainer.steps == _STUDENT_WARM_UP:
            below = network.decoding.replace_below or 1
            network.decoding = replace(network.decoding, student_ready=True, replace_below=below)
        self.shim.behind = not (self.supervised and self.keeps_best and self.reviews > 1)
        if not self.supervised and self.stage == TEACHER and self._teacher_is_over(trainer):
            self._end_teacher()

    def start_student(self) -> None:
        if self.shim.newest.oov is None:
            raise TaskoovError("This model has no student: set model.oov and a word_width above 0.")
        if self.stage != STUDENT:
            self._enter(STUDENT)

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
        if trainer is None:
            return False
        self.reviews += 1
        candidate = trainer.averaged()
        quality, served_quality = self._tune(candidate, dev, biases)
        improved = quality > self._best
        self._waited = 0 if improved or self._best <= 0 else self._waited + 1
        self._best = max(quality, self._best)
        serves, self.shim.behind = improved or not self.keeps_best, False
        if serves:
            self._served = served_quality
            trainer.network.decoding = candidate.decoding
            self.shim.serve(candidate)
        if self.stage == TEACHER and self._teacher_is_over(trainer):
            self._end_teacher()
        elif self.stage == STUDENT and self._student_is_over(trainer):
            self._finish()
        return serves

    def _tune(self, network: Network, dev: Batch, biases: Sequence[float]) -> tuple[float, float]:
        """Set the decoding. Give the quality of the part in training, and of the whole.

        They differ when the student is worse than none, and so stays off.
        """
        predictor, fixed = Predictor(network), self.settings.replace_below
        is_student = network.stage == STUDENT
        thresholds = (0,) if not is_student else THRESHOLDS if fixed is None else (fixed,)
        tuned = chosen = tune(predictor, dev, thresholds, biases)
        if is_student and fixed is None:
            chosen = max(tune(predictor, dev, (0,), biases), tuned, key=lambda t: t.quality)
        network.decoding = replace(chosen.decoding, student_ready=is_student)
        return tuned.quality, chosen.quality

    def _teacher_is_over(self, trainer: Trainer) -> bool:
        limit = self.settings.teacher_steps
        return (
            self._waited >= self.settings.patience
            or (limit is not None and trainer.steps >= limit)
            or (self.time_is_short and trainer.network.oov is not None)
        )

    def _student_is_over(self, trainer: Trainer) -> bool:
        learns = isinstance(trainer.network.spec.oov, TrainedOovSpec)
        return self.keeps_best and (self._waited >= self.settings.patience or not learns)

    def _end_teacher(self) -> None:
        if self.shim.newest.oov is not None:
            self._enter(STUDENT)
        elif self.supervised and self.keeps_best:
            self._finish()

    def _enter(self, stage: str) -> None:
        network = self.shim.network.clone()
        network.stage, self._best, self._waited, self._finished = stage, _NONE_YET, 0, False
        if stage == TEACHER:
            network.decoding = replace(network.decoding, student_ready=False, replace_below=0)
        elif not isinstance(network.spec.oov, TrainedOovSpec):
            network.decoding = replace(network.decoding, student_ready=True, replace_below=1)
        self.shim.serve(network)
        self.shim.trainer = Trainer(network, average=self.settings.average)

    def _finish(self) -> None:
        self.shim.trainer, self._finished = None, True
        self.shim.network.stage = DONE
