"""The `*_progress` and `*_stage` scores, which steer and label spaCy's training loop.

spaCy keeps the checkpoint with the best weighted score, and stops when that score stops rising.
`*_progress` rises at each dev evaluation until the session is done, so that spaCy neither stops
before the student has trained nor keeps a teacher without its student. It is not an accuracy.
"""

from collections.abc import Sequence

from spacy_taskoov.nn.network import Stage
from spacy_taskoov.pipeline.session import TrainingSession

_TICK = 1e-6


def is_progress_key(key: str) -> bool:
    return key.endswith(("_progress", "_stage"))


def progress_keys(prefixes: Sequence[str], progress: float) -> dict[str, float]:
    return {f"{prefix}_progress": progress for prefix in prefixes}


class ProgressScores:
    def __init__(self) -> None:
        self._last: dict[TrainingSession, tuple[Stage, float]] = {}

    def after_selection(
        self, prefixes: Sequence[str], session: TrainingSession
    ) -> dict[str, float]:
        place = list(Stage).index(session.stage)
        stage, progress = self._last.get(session, (None, 0.0))
        if not session.keeps_best:
            progress = session.quality
        elif stage is not Stage.DONE:
            progress = max((place + session.quality) / len(Stage), progress + _TICK)
        self._last[session] = session.stage, progress
        # spaCy's table multiplies by 100, and so shows the stage as 1, 2 or 3.
        return {**progress_keys(prefixes, progress), f"{prefixes[0]}_stage": (place + 1) / 100}
