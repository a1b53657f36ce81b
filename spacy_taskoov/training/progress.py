"""A training logger that shows each labeller's stage, its dev scores and the time left."""

import math
import sys
import time
from collections.abc import Callable
from typing import IO, Any

from spacy.language import Language
from spacy.util import registry

from spacy_taskoov.pipeline.labeller import Labeller
from spacy_taskoov.pipeline.loading import find_labellers
from spacy_taskoov.report.plain_text import TITLES
from spacy_taskoov.tasks import get_task

_ROW = "{:>5} {:>7}  {:<13} {:<7} {:>9} {:>7} {:>7} {:>7} {:>7} {:>6} {:>7}\n"
_LEGEND = """
Stage         The teacher is the labeller itself. The student then learns to help it with rare
              words. With unlabelled text, both train on together.
Latest, Best  The mean of the overall and the OOV {metric} on dev, for the latest weights and the
              stage's best. A student with a memory is also judged after adapting to dev.
              If Latest falls while Loss falls, the model is overfitting; the best is kept.
All, OOV      The {metric} of the kept weights on all of dev, and on its rare words.
Left          Minutes and seconds. With a +, it is the least: each new best adds to it.

"""

Info = dict[str, Any]


@registry.loggers("spacy_taskoov.Progress.v1")
def make_progress_logger() -> Callable:
    def set_up(
        nlp: Language, stdout: IO = sys.stdout, stderr: IO = sys.stderr
    ) -> tuple[Callable[[Info | None], None], Callable[[], None]]:
        return _Progress(nlp, stdout).log, lambda: None

    return set_up


def stage_of(labeller: Labeller) -> str:
    """What trains now, as the table calls it."""
    return "both" if labeller.session.trains_both else labeller.stage


class _Progress:
    def __init__(self, nlp: Language, stdout: IO) -> None:
        self._stdout = stdout
        # A row belongs to the stage that led up to it, which its evaluation may have ended.
        self._stages = dict.fromkeys(find_labellers(nlp), "teacher")
        self._max_steps = nlp.config.interpolate()["training"]["max_steps"]
        self._start = self._last = time.monotonic()
        self._last_step = 0
        metrics = {TITLES[get_task(own.task).measures[-1]] for own in self._stages}
        stdout.write(_LEGEND.format(metric=" or ".join(sorted(metrics))))
        stdout.flush()

    def log(self, info: Info | None) -> None:
        if info is None:
            return
        now, step, scores = time.monotonic(), info["step"], info["other_scores"]
        if not step:  # Not before: compiling may have had a line to print.
            titles = "Epoch Step Component Stage Loss Latest Best All OOV Time Left"
            self._stdout.write(_ROW.format(*titles.split()))
        for labeller, stage in self._stages.items():
            if step:
                kept = [scores.get(labeller.score_key(subset)) for subset in ("", "oov")]
                shown = map(_percent, (*labeller.session.judged, *kept))
                loss = f"{info['losses'].get(labeller.name, 0):.1f}"
                left = self._time_left(labeller.session.evaluations_left, info, now - self._last)
                row = info["epoch"], step, labeller.name, stage, loss, *shown
                self._stdout.write(_ROW.format(*row, _clock(now - self._start), left))
            self._stages[labeller] = stage_of(labeller)
        self._stdout.flush()
        self._last, self._last_step = now, step

    def _time_left(self, evaluations: int, info: Info, seconds_each: float) -> str:
        least, most = evaluations * seconds_each, info.get("seconds_left", math.inf)
        if self._max_steps:
            rows = (self._max_steps - info["step"]) / (info["step"] - self._last_step)
            most = min(most, rows * seconds_each)
        if not evaluations:
            return ""
        return _clock(most) if most <= least else _clock(least) + "+"


def _percent(score: float | None) -> str:
    return "-" if score is None else f"{100 * score:.2f}"


def _clock(seconds: float) -> str:
    return "{}:{:02}".format(*divmod(round(seconds), 60))
