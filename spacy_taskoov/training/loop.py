"""spaCy's training loop, with our checkpoints in place of its own."""

import gc
import random
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO

import numpy as np
import torch
from spacy.language import Language
from spacy.schemas import ConfigSchemaTraining
from spacy.training import loop
from spacy.util import fix_random_seed, registry, resolve_dot_names
from thinc.api import Config

from spacy_taskoov.pipeline.labeller import Labeller
from spacy_taskoov.pipeline.loading import find_labellers
from spacy_taskoov.training.checkpoints import Info
from spacy_taskoov.training.time_limit import TimeLimit

_PASSED_ON = ("dropout", "accumulate_gradient", "patience", "max_steps", "eval_frequency")
_LEVELLED_OFF = "the dev score no longer rose"


def run_loop(
    nlp: Language,
    config: Config,
    on_scores: Callable[[Info], None],
    stdout: IO,
    minutes: float | None = None,
) -> str:
    """Train an initialized pipeline as `spacy train` would with this interpolated config.

    `on_scores` runs after each dev evaluation. The result says why training stopped.
    """
    given = registry.resolve(config["training"], schema=ConfigSchemaTraining)  # type: ignore[arg-type]
    if given["seed"] is not None:
        fix_random_seed(given["seed"])
    train, dev = resolve_dot_names(config, [given["train_corpus"], given["dev_corpus"]])
    evaluate = loop.create_evaluation_callback(nlp, dev, given["score_weights"])
    limit, step = TimeLimit(minutes, find_labellers(nlp)), 0
    steps = loop.train_while_improving(
        nlp,
        given["optimizer"],
        loop.create_train_batches(nlp, train, given["batcher"], given["max_epochs"]),
        evaluate,
        exclude=given["frozen_components"],
        before_update=limit.watching(given["before_update"]),
        **{key: given[key] for key in (*_PASSED_ON, "annotating_components")},
    )
    with nlp.select_pipes(disable=given["frozen_components"]):
        log, finalize = given["logger"](nlp, stdout, sys.stderr)
    try:
        for _, info, is_best in steps:
            step = info["step"]
            if not step:  # The corpus is now in memory. Each garbage collection would walk it.
                gc.freeze()
            if is_best is None and not limit.is_due:
                log(None)
                continue
            if is_best is None:
                info["score"], info["other_scores"] = evaluate()
                info["checkpoints"].append((info["score"], step))
            on_scores(info)
            log(info | {"seconds_left": limit.seconds_left})
            if _is_done(nlp, given["frozen_components"]):
                return _LEVELLED_OFF  # spaCy would wait for its own patience to run out.
            if limit.is_over:
                return "the time of --max-minutes was up"
    finally:
        gc.unfreeze()
        finalize()
    if 0 < given["max_steps"] <= step:
        return "it reached training.max_steps"
    return "it reached training.max_epochs" if given["max_epochs"] > 0 else _LEVELLED_OFF


def _is_done(nlp: Language, frozen: list[str]) -> bool:
    trained = [
        p for name, p in nlp.pipeline if name not in frozen and getattr(p, "is_trainable", False)
    ]
    return all(isinstance(pipe, Labeller) and pipe.stage == "done" for pipe in trained)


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
