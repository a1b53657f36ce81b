"""A training logger that shows each labeller's stage, its best scores and the time left."""

import sys
import time
from collections.abc import Callable
from typing import IO, Any

from spacy.language import Language
from spacy.util import registry

from spacy_taskoov.pipeline.loading import find_labellers

_COLUMNS = ("Epoch", "Step", "Component", "Stage", "Loss", "Best dev", "Dev OOV", "Time", "Left")
_ROW = "{:>5} {:>7}  {:<13} {:<8} {:>9} {:>9} {:>8} {:>7} {:>8}\n"

Info = dict[str, Any]


@registry.loggers("spacy_taskoov.Progress.v1")
def make_progress_logger() -> Callable:
    def set_up(
        nlp: Language, stdout: IO = sys.stdout, stderr: IO = sys.stderr
    ) -> tuple[Callable[[Info | None], None], Callable[[], None]]:
        return _Progress(nlp, stdout).log, lambda: None

    return set_up


class _Progress:
    def __init__(self, nlp: Language, stdout: IO) -> None:
        self._stdout = stdout
        self._labellers = find_labellers(nlp)
        self._max_steps = nlp.config.interpolate()["training"]["max_steps"]
        self._start = self._last = time.monotonic()
        self._last_step = 0
        stdout.write(_ROW.format(*_COLUMNS))
        stdout.flush()

    def log(self, info: Info | None) -> None:
        if info is None:
            return
        now, step, scores = time.monotonic(), info["step"], info["other_scores"]
        for labeller in self._labellers if step else ():
            left = self._time_left(labeller.session.evaluations_left, step, now - self._last)
            shown = [_percent(scores.get(labeller.score_key(subset))) for subset in ("", "oov")]
            loss = f"{info['losses'].get(labeller.name, 0):.1f}"
            stage = "both" if labeller.session.trains_both else labeller.stage
            row = info["epoch"], step, labeller.name, stage, loss, *shown
            self._stdout.write(_ROW.format(*row, _clock(now - self._start), left))
        self._stdout.flush()
        self._last, self._last_step = now, step

    def _time_left(self, reviews: int, step: int, review_seconds: float) -> str:
        """The least that it can be, since every better score on dev puts the end off."""
        allowed = (self._max_steps - step) / (step - self._last_step)
        if self._max_steps and allowed <= reviews:
            return _clock(allowed * review_seconds)
        return _clock(reviews * review_seconds) + "+" if reviews else ""


def _percent(score: float | None) -> str:
    return "-" if score is None else f"{100 * score:.2f}"


def _clock(seconds: float) -> str:
    return "{}:{:02}".format(*divmod(round(seconds), 60))
