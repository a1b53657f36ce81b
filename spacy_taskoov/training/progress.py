"""A training logger that shows each labeller's stage, its best scores and the time left."""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from spacy.language import Language
from spacy.training.loop import create_before_to_disk_callback
from spacy.util import registry

from spacy_taskoov.pipeline.loading import find_labellers
from spacy_taskoov.training.checkpoints import Checkpoints

_COLUMNS = ("Epoch", "Step", "Component", "Stage", "Loss", "Best dev", "Dev OOV", "Time", "Left")
_ROW = "{:>5} {:>7}  {:<10} {:<8} {:>9} {:>9} {:>8} {:>7} {:>8}\n"

Info = dict[str, Any]


@registry.loggers("spacy_taskoov.Progress.v1")
def make_progress_logger(keep_best: str | None = None) -> Callable:
    """With `keep_best`, the best pipeline so far is kept in that folder, safe from any kill."""

    def set_up(
        nlp: Language, stdout: IO = sys.stdout, stderr: IO = sys.stderr
    ) -> tuple[Callable[[Info | None], None], Callable[[], None]]:
        # A saved config must not send a later run's checkpoints to this folder.
        nlp.config["training"]["logger"]["keep_best"] = None
        return _Progress(nlp, stdout, keep_best).log, lambda: None

    return set_up


class _Progress:
    def __init__(self, nlp: Language, stdout: IO, keep_best: str | None) -> None:
        self._nlp, self._stdout = nlp, stdout
        self._labellers = find_labellers(nlp)
        self._checkpoints = Checkpoints(Path(keep_best)) if keep_best else None
        self._saved: Info | None = None
        self._start = self._last = time.monotonic()
        stdout.write(_ROW.format(*_COLUMNS))

    def log(self, info: Info | None) -> None:
        if info is None:
            return
        self._keep(info)
        now, scores = time.monotonic(), info["other_scores"]
        for labeller in self._labellers:
            reviews = labeller.stages.reviews_left
            left = _clock(reviews * (now - self._last)) + "+" if reviews and info["step"] else ""
            shown = [_percent(scores.get(labeller.score_key(subset))) for subset in ("", "oov")]
            loss = f"{info['losses'].get(labeller.name, 0):.1f}"
            row = info["epoch"], info["step"], labeller.name, labeller.stage, loss, *shown
            self._stdout.write(_ROW.format(*row, _clock(now - self._start), left))
        self._stdout.flush()
        self._last = now

    def _keep(self, info: Info) -> None:
        if self._checkpoints is None or info["score"] < max(info["checkpoints"])[0]:
            return
        scores = info["other_scores"]
        state = {k: v for k, v in scores.items() if k != "speed" and not k.endswith("_progress")}
        if state != self._saved:
            config = self._nlp.config.interpolate()["training"]
            callback = registry.resolve({"call": config["before_to_disk"]})["call"]
            self._checkpoints.save(create_before_to_disk_callback(callback)(self._nlp))
            self._saved = state


def _percent(score: float | None) -> str:
    return "-" if score is None else f"{100 * score:.2f}"


def _clock(seconds: float) -> str:
    return "{}:{:02}".format(*divmod(round(seconds), 60))
