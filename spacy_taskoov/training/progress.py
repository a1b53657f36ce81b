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

_START = "{:>5} {:>7}  {:<13} {:<7} {:>9}"
_SCORES = " {:>7} {:>7} {:>7} {:>7}"
_END = " {:>6} {:>7}\n"
_STAGE_LEGEND = """
Stage         The teacher is the labeller itself. The student then learns to help it with rare
              words. With unlabelled text, both train on together.
"""
_DEV_LEGEND = """\
Latest, Best  The mean of the overall and the OOV {metric} on dev, for the latest weights and the
              stage's best. The latest are kept, unless dev shows clearly that they are worse.
All, OOV      The {metric} of the kept weights on all of dev, and on its rare words.
"""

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
        self._stdout, self._labellers = stdout, find_labellers(nlp)
        self._max_steps = nlp.config.interpolate()["training"]["max_steps"]
        self._start = self._last = time.monotonic()
        self._last_step, self._has_dev = 0, False
        # A row belongs to the stage that led up to it, which its last step may have ended.
        self._stages = dict.fromkeys(self._labellers, "teacher")

    def log(self, info: Info | None) -> None:
        if info is not None:
            if info["step"]:
                self._write_rows(info)
            else:
                self._write_head(has_dev=bool(info["other_scores"]))
            self._stdout.flush()
            self._last, self._last_step = time.monotonic(), info["step"]
        self._stages = {own: own.session.training_part for own in self._labellers}

    def _write_head(self, *, has_dev: bool) -> None:
        self._has_dev = has_dev
        self._stdout.write(_STAGE_LEGEND)
        if has_dev:
            metrics = sorted({labeller.task.metric for labeller in self._labellers})
            self._stdout.write(_DEV_LEGEND.format(metric=" or ".join(metrics)))
        start = ["Epoch", "Step", "Component", "Stage", "Loss"]
        scores = ["Latest", "Best", "All", "OOV"]
        self._stdout.write("\n" + self._row(start, scores, ["Time", "Left"]))

    def _write_rows(self, info: Info) -> None:
        now = time.monotonic()
        step_seconds = (now - self._last) / (info["step"] - self._last_step)
        for labeller, stage in self._stages.items():
            if stage == "done":
                continue
            record, loss = labeller.session.record, f"{info['losses'].get(labeller.name, 0):.1f}"
            kept = [info["other_scores"].get(labeller.score_key(subset)) for subset in ("", "oov")]
            scores = [_percent(score) for score in (*record.last_noted, *kept)]
            times = [_clock(now - self._start), self._time_left(labeller, info, step_seconds)]
            start = [info["epoch"], info["step"], labeller.name, stage, loss]
            self._stdout.write(self._row(start, scores, times))

    def _row(self, start: list[Any], scores: list[str], times: list[str]) -> str:
        middle = _SCORES.format(*scores) if self._has_dev else ""
        return _START.format(*start) + middle + _END.format(*times)

    def _time_left(self, labeller: Labeller, info: Info, step_seconds: float) -> str:
        """Nothing if dev alone will say when to stop."""
        session, seconds = labeller.session, info.get("seconds_left", math.inf)
        if self._max_steps:
            seconds = min(seconds, (self._max_steps - info["step"]) * step_seconds)
        if session.patience is None:
            seconds = min(seconds, session.plan.work_left() * step_seconds)
        return "" if labeller.stage == "done" or math.isinf(seconds) else _clock(seconds)


def _percent(score: float | None) -> str:
    return "-" if score is None else f"{100 * score:.2f}"


def _clock(seconds: float) -> str:
    return "{}:{:02}".format(*divmod(round(seconds), 60))
