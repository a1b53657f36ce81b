"""The stages of one labeller's training, planned from the size of its data."""

import math
from collections.abc import Sequence
from typing import NamedTuple

TEACHER, STUDENT, BOTH = "teacher", "student", "both"
TEXT_RATIO = 3.0  # The most tokens of text in a step, for each gold one.
ANNOTATED_RATIO = 8.0  # The same, where a stronger model has labelled the text.

_STEPS_AN_EPOCH = 250  # Batches grow with the corpus to keep near this, within the next bounds.
_BATCH_TOKENS = (200, 1000)
_SMALL_TOKENS, _SMALL_PASSES = 8000, 25  # The teacher's passes over a corpus of this size.
_FEWER_PASSES = 0.1  # A corpus that is n times as large gets n ** -0.1 times as many.
_LEAST_TEACHER_STEPS = 400
_STUDENT_STEPS = 0.15  # For each of the teacher's.
_TEXT_PASSES = 4
_TEXT_STEPS = (100, 2000)
_ANNOTATED_TOKENS, _ANNOTATED_PASSES = 50_000, 20  # Over text that an annotator has labelled.
RATE_SCALE = 3.0  # The learning rate on a large corpus, as a multiple of spaCy's.
_BOOSTED_TOKENS, _MOST_BOOST = 40_000, 2.0  # Below this size, it is up to this much higher.
_FALLING_SHARE = 0.5  # Over this last part of a stage, the rate falls in a straight line.
_LEAST_RATE = 0.03
# A hand-written loop does not say how long it is. With these, its student has trained by epoch 20.
_LOOP_PASSES = {TEACHER: 16, STUDENT: 3, BOTH: math.inf}
_FALLING_PASSES, _LEAST_LOOP_RATE = 12, 0.15  # How the rate falls in its last stage.
# The stages' shares of a run that has a set length or time.
_SHARES = {TEACHER: 0.8, STUDENT: 0.2, BOTH: 0.0}
_SHARES_WITH_TEXT = {TEACHER: 0.5, STUDENT: 0.1, BOTH: 0.4}


class PlannedStage(NamedTuple):
    name: str  # The part of the network that trains.
    steps: int  # In spaCy's loop, which leaves out a stage that has none.
    passes: float  # Over the gold data, in a hand-written loop.
    window: tuple[float, float]  # From and to which share of a run that has a set length or time.


class Plan:
    """The stages, and how far training has come in them."""

    def __init__(self) -> None:
        self.tokens: int | None = None  # Of gold data. None stands for all that the model knows.
        self.lengths = dict.fromkeys((TEACHER, STUDENT, BOTH), 1.0)  # Factors on the usual steps.
        self.stages: list[PlannedStage] = []
        self.stage_steps = self._tokens = self._stage_tokens = self._place = 0
        self._names: Sequence[str] = ()
        self._pass_tokens = 1

    @property
    def stage(self) -> PlannedStage:
        return self.stages[self._place]

    def start(self, names: Sequence[str]) -> None:
        """Go to the first of these stages. `fit` gives them their lengths."""
        self._names = names
        self.stage_steps = self._tokens = self._stage_tokens = self._place = 0

    def fit(self, known_tokens: int, text_tokens: int, *, is_annotated: bool = False) -> None:
        self._pass_tokens = max(self.tokens or known_tokens, 1)
        steps = usual_steps(self._pass_tokens, text_tokens)
        if is_annotated:
            steps[BOTH] = annotated_steps(self._pass_tokens, text_tokens)
        shares = _SHARES_WITH_TEXT if text_tokens else _SHARES
        self.stages, start, total = [], 0.0, sum(shares[name] for name in self._names)
        for name in self._names:
            passes = math.inf if name == self._names[-1] else _LOOP_PASSES[name]
            own, end = math.ceil(steps[name] * self.lengths[name]), start + shares[name]
            self.stages.append(PlannedStage(name, own, passes, (start / total, end / total)))
            start = end

    def shorten(self, factor: float) -> None:
        self.lengths = {name: factor * length for name, length in self.lengths.items()}

    def end_with_this_stage(self) -> None:
        self._names = self._names[: self._place + 1]
        self.stages[self._place :] = [self.stage._replace(passes=math.inf)]

    def add_tokens(self, tokens: int) -> None:
        self._tokens += tokens
        self._stage_tokens += tokens

    @property
    def passes(self) -> float:
        return self._tokens / self._pass_tokens

    @property
    def stage_passes(self) -> float:
        return self._stage_tokens / self._pass_tokens

    def progress(self, run_share: float, *, by_steps: bool = True) -> float:
        """The share of the stage that is over in spaCy's loop: by its steps, or by the run."""
        start, end = self.stage.window
        by_run = (run_share - start) / (end - start) if end > start else 1.0
        return max(by_run, self.stage_steps / max(self.stage.steps, 1)) if by_steps else by_run

    @property
    def rate_boost(self) -> float:
        """A small corpus gets few steps, so they are made larger by this factor."""
        return min(max(math.sqrt(_BOOSTED_TOKENS / self._pass_tokens), 1.0), _MOST_BOOST)

    def rate_in_spacy_loop(self, run_share: float) -> float:
        """What the learning rate is multiplied by. A boosted rate starts to fall sooner."""
        return rate_factor(self.progress(run_share), _FALLING_SHARE * self.rate_boost / _MOST_BOOST)

    def rate_in_own_loop(self) -> float:
        """What the learning rate is multiplied by in a hand-written loop. It never reaches 0."""
        if self.stage.name != BOTH:
            return 1.0
        return max(_LEAST_LOOP_RATE, 1 - self.stage_passes / _FALLING_PASSES)

    def has_next(self, in_loop: bool) -> bool:
        return any(stage.steps or not in_loop for stage in self.stages[self._place + 1 :])

    def advance(self) -> None:
        self._place += 1
        self.stage_steps = self._stage_tokens = 0

    def work_left(self) -> float:
        """The steps that are left, in units of what a step of the current stage costs."""
        costs = {TEACHER: 1.0, STUDENT: 0.7, BOTH: 3.0}
        later = sum(stage.steps * costs[stage.name] for stage in self.stages[self._place + 1 :])
        return max(0, self.stage.steps - self.stage_steps) + later / costs[self.stage.name]


def batch_tokens(corpus_tokens: int) -> int:
    """The size of batch that the plan counts its steps in."""
    return min(max(corpus_tokens // _STEPS_AN_EPOCH, _BATCH_TOKENS[0]), _BATCH_TOKENS[1])


def usual_steps(tokens: int, text_tokens: int) -> dict[str, float]:
    """Each stage's steps, for this many gold and unlabelled tokens."""
    batch = batch_tokens(tokens)
    passes = _SMALL_PASSES * (_SMALL_TOKENS / tokens) ** _FEWER_PASSES
    teacher, both = max(passes * tokens / batch, _LEAST_TEACHER_STEPS), 0.0
    if text_tokens:
        wanted = max(_TEXT_PASSES * text_tokens / (TEXT_RATIO * batch), _TEXT_STEPS[0])
        both = min(wanted, 0.6 * teacher, _TEXT_STEPS[1])
    return {TEACHER: teacher, STUDENT: _STUDENT_STEPS * teacher, BOTH: both}


def annotated_steps(tokens: int, text_tokens: int) -> float:
    """The steps of the only stage, where another annotator has labelled the text."""
    passes = _ANNOTATED_PASSES * (_ANNOTATED_TOKENS / text_tokens) ** _FEWER_PASSES
    steps = passes * text_tokens / (ANNOTATED_RATIO * batch_tokens(tokens))
    return max(steps, usual_steps(tokens, 0)[TEACHER])


def rate_factor(progress: float, falling_share: float = _FALLING_SHARE) -> float:
    """What the learning rate is multiplied by, when this share of a stage is over."""
    return min(1.0, max(_LEAST_RATE, (1 - progress) / falling_share))
