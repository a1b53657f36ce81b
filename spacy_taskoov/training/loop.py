"""spaCy's training loop, with our checkpoints in place of its own, and a time limit."""

import gc
import io
import math
import random
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from time import monotonic
from typing import Any

import numpy as np
import torch
from spacy.language import Language
from spacy.schemas import ConfigSchemaTraining
from spacy.training import loop
from spacy.util import fix_random_seed, registry, resolve_dot_names
from thinc.api import Config

from spacy_taskoov.pipeline.callbacks import HAS_DEV, TIME_SHARE
from spacy_taskoov.pipeline.labeller import Labeller
from spacy_taskoov.training.checkpoints import Info

_PASSED_ON = ("dropout", "accumulate_gradient", "patience", "max_steps", "eval_frequency")


def run_loop(
    nlp: Language,
    config: Config,
    minutes: float | None,
    *,
    has_dev: bool,
    on_scores: Callable[[Info], None] = lambda info: None,
    quiet: bool = True,
) -> str:
    """Train an initialized pipeline as `spacy train` would with this interpolated config.

    `on_scores` runs after each dev evaluation, or with no dev, at the same steps with no scores.
    The result says why training stopped.
    """
    given = registry.resolve(config["training"], schema=ConfigSchemaTraining)  # type: ignore[arg-type]
    if given["seed"] is not None:
        fix_random_seed(given["seed"])
    train, dev = resolve_dot_names(config, [given["train_corpus"], given["dev_corpus"]])
    score_dev = loop.create_evaluation_callback(nlp, dev, given["score_weights"])
    rising = count()  # With no dev set, each checkpoint counts as better than the last.
    clock, step, frozen = _Clock(minutes), 0, given["frozen_components"]

    def evaluate() -> tuple[float, dict[str, Any]]:
        return score_dev() if has_dev else (next(rising), {})

    def before_update(nlp: Language, told: dict[str, Any]) -> None:
        clock.tick(told["step"])
        if given["before_update"]:
            given["before_update"](nlp, told | {TIME_SHARE: clock.share, HAS_DEV: has_dev})

    steps = loop.train_while_improving(
        nlp,
        given["optimizer"],
        loop.create_train_batches(nlp, train, given["batcher"], given["max_epochs"]),
        evaluate,
        exclude=frozen,
        before_update=before_update,
        **{key: given[key] for key in (*_PASSED_ON, "annotating_components")},
    )
    with nlp.select_pipes(disable=frozen):
        log, finalize = given["logger"](nlp, io.StringIO() if quiet else sys.stdout, sys.stderr)
    try:
        for _, info, is_best in steps:
            step = info["step"]
            if not step:  # The corpus is now in memory. Each garbage collection would walk it.
                gc.freeze()
            is_done = _is_done(nlp, frozen, has_dev=has_dev)
            if is_best is None and not (is_done or clock.share >= 1):
                log(None)
                continue
            if is_best is None:
                info["score"], info["other_scores"] = evaluate()
                info["checkpoints"].append((info["score"], step))
            on_scores(info)
            log(info | {"seconds_left": clock.seconds_left})
            if clock.share >= 1:
                return "the time of --max-minutes was up"
            if is_done:
                break
    finally:
        gc.unfreeze()
        finalize()
    if 0 < given["max_steps"] <= step:
        return "it reached training.max_steps"
    if 0 < given["max_epochs"] <= info["epoch"] + 1:
        return "it reached training.max_epochs"
    return "its last stage was over"


class _Clock:
    """Starts after the first step, which has to read the corpus."""

    def __init__(self, minutes: float | None) -> None:
        self._seconds, self._start = 60 * minutes if minutes else math.inf, monotonic()
        self.share = 0.0  # Of the time, that was over when the current step began.

    def tick(self, step: int) -> None:
        if step <= 1:
            self._start = monotonic()
        self.share = (monotonic() - self._start) / self._seconds

    @property
    def seconds_left(self) -> float:
        return max(0.0, 1 - self.share) * self._seconds if self.share < 1 else 0.0


def _is_done(nlp: Language, frozen: list[str], *, has_dev: bool) -> bool:
    """spaCy decides when other kinds of component are done. With no dev set, they end with ours."""
    for name, component in nlp.pipeline:
        if name in frozen or not getattr(component, "is_trainable", False):
            continue
        is_done = component.stage == "done" if isinstance(component, Labeller) else not has_dev
        if not is_done:
            return False
    return True


@contextmanager
def own_random_state() -> Iterator[None]:
    """Give the caller's random generators back as they were, since training seeds them."""
    python, numpy, tensors = random.getstate(), np.random.get_state(), torch.get_rng_state()
    try:
        yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)
        torch.set_rng_state(tensors)
