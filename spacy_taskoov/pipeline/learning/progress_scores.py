"""The `*_progress` and `*_stage` scores, which steer and label spaCy's training loop.

spaCy keeps the last checkpoint with the best weighted score, and stops when that score has not
risen for a while. `*_progress` is the best F1 or accuracy so far, and rises by a tiny amount at
each evaluation until the plan is done. So spaCy neither stops early nor keeps a lucky peak of a
small dev set.
"""

from collections.abc import Sequence
from typing import Any

from spacy_taskoov.pipeline.learning.session import TrainingSession
from spacy_taskoov.runtime.weights import Stage

_TICK = 1e-6


def is_progress_key(key: str) -> bool:
    return key.endswith(("_progress", "_stage"))


def real_scores(scores: dict[str, Any]) -> dict[str, Any]:
    """Leave out the values that only steer spaCy's training loop."""
    return {key: value for key, value in scores.items() if not is_progress_key(key)}


def progress_keys(prefixes: Sequence[str], progress: float) -> dict[str, float]:
    return {f"{prefix}_progress": progress for prefix in prefixes}


class ProgressScores:
    def __init__(self) -> None:
        self._last: dict[TrainingSession, float] = {}

    def after_selection(
        self, prefixes: Sequence[str], session: TrainingSession, score: float, *, is_shared: bool
    ) -> dict[str, float]:
        """`score` is that of the kept weights. `is_shared`: do other kinds of component train?"""
        is_done = session.stage is Stage.DONE
        last = self._last.get(session, 0.0)
        if not session.keeps_best:
            progress = score
        elif is_shared:
            # Count half until done, so that the best checkpoint is one in which this is finished.
            progress = score if is_done else max(score / 2, last + _TICK)
        else:
            # An equal score is saved as the best, and ends the run without one more evaluation.
            progress = last if is_done else max(score, last + _TICK)
        self._last[session] = progress
        # spaCy's table multiplies by 100, and so shows the stage as 1, 2 or 3.
        stage = (list(Stage).index(session.stage) + 1) / 100
        return {**progress_keys(prefixes, progress), f"{prefixes[0]}_stage": stage}
