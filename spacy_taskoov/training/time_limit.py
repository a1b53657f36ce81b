"""`--max-minutes`: ending the teacher's stage, and then the run, by the clock."""

import math
from collections.abc import Callable, Sequence
from time import monotonic
from typing import Any

from spacy.language import Language

from spacy_taskoov.pipeline.callbacks import TEACHER_SHARE, TIME_IS_UP
from spacy_taskoov.pipeline.labeller import Labeller

_SHARE_WITH_TEXT = 0.5  # Unlabelled text adds a third stage.


class TimeLimit:
    """The clock starts after the first step, which may have to compile the kernels."""

    def __init__(self, minutes: float | None, labellers: Sequence[Labeller]) -> None:
        self.is_due = False  # Must dev be scored after the current step?
        self.is_over = False  # Is the current step the last?
        self._labellers, self._deadline = labellers, math.inf
        has_text = any(labeller.session.memory.text.sample for labeller in labellers)
        share = _SHARE_WITH_TEXT if has_text else TEACHER_SHARE
        # The seconds of the parts that have not begun: the teacher's, and the rest.
        self._parts = [60 * minutes * part for part in (share, 1 - share)] if minutes else []

    @property
    def seconds_left(self) -> float:
        return max(0.0, self._deadline - monotonic()) + sum(self._parts)

    def watching(self, before_update: Callable | None) -> Callable:
        """The loop's callback, which now also learns when a part's time is up."""

        def watch(nlp: Language, clock: dict[str, Any]) -> None:
            self._check(clock["step"])
            if before_update:
                before_update(nlp, clock | {TIME_IS_UP: self.is_due})

        return watch

    def _check(self, step: int) -> None:
        is_up = monotonic() >= self._deadline
        self.is_over = is_up and not self._parts
        has_teacher = any(labeller.stage == "teacher" for labeller in self._labellers)
        self.is_due = self.is_over or (is_up and has_teacher)
        if self._parts and (is_up or step == 1):
            self._deadline = monotonic() + self._parts.pop(0)
