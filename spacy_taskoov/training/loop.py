"""spaCy's training loop, with our checkpoints in place of its own."""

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
from spacy_taskoov.training.checkpoints import Info

_PASSED_ON = ("dropout", "accumulate_gradient", "patience", "max_steps", "eval_frequency")


def run_loop(nlp: Language, config: Config, on_scores: Callable[[Info], None], stdout: IO) -> None:
    """Train an initialized pipeline as `spacy train` would with this interpolated config.

    `on_scores` runs after each dev evaluation.
    """
    given = registry.resolve(config["training"], schema=ConfigSchemaTraining)  # type: ignore[arg-type]
    if given["seed"] is not None:
        fix_random_seed(given["seed"])
    train, dev = resolve_dot_names(config, [given["train_corpus"], given["dev_corpus"]])
    steps = loop.train_while_improving(
        nlp,
        given["optimizer"],
        loop.create_train_batches(nlp, train, given["batcher"], given["max_epochs"]),
        loop.create_evaluation_callback(nlp, dev, given["score_weights"]),
        exclude=given["frozen_components"],
        **{key: given[key] for key in (*_PASSED_ON, "annotating_components", "before_update")},
    )
    with nlp.select_pipes(disable=given["frozen_components"]):
        log, finalize = given["logger"](nlp, stdout, sys.stderr)
    try:
        for _, info, is_best in steps:
            if is_best is not None:
                on_scores(info)
            log(None if is_best is None else info)
            if is_best is not None and _is_done(nlp, given["frozen_components"]):
                break  # spaCy would wait for its own patience to run out.
    finally:
        finalize()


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
