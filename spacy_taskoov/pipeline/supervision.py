"""The callback by which `spacy train` tells the labellers that it is running them."""

from collections.abc import Callable
from typing import Any

from spacy.language import Language
from spacy.util import registry

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.pipeline.stages import Stages

CALLBACK = "spacy_taskoov.Stages.v1"
_TEACHER_SHARE = 0.8  # Of max_steps or max_epochs. The rest is kept for the student.

BeforeUpdate = Callable[[Language, dict[str, Any]], None]


@registry.callbacks(CALLBACK)
def make_stages_callback(then: Callable | None = None) -> BeforeUpdate:
    """For `[training.before_update]`. `then` is a callback of the user's own."""
    training: dict[str, Any] = {}

    def before_update(nlp: Language, clock: dict[str, Any]) -> None:
        step, epoch = clock["step"], clock["epoch"]
        if step == 0:
            training.update(nlp.config.interpolate()["training"])
        review_due = step % training["eval_frequency"] == 0
        time_is_short = _is_time_short(training, step, epoch)
        for name, pipe in nlp.pipeline:
            stages = getattr(pipe, "stages", None)
            if isinstance(stages, Stages) and name not in training["frozen_components"]:
                stages.announce(review_due=review_due, time_is_short=time_is_short)
        if then:
            then(nlp, clock)

    return before_update


def request_supervision(nlp: Language, name: str, stages: Stages, prefix: str) -> None:
    """Put the callback in the pipeline's config, which `spacy train` reads after initializing."""
    training, filled = nlp.config["training"], nlp.config.interpolate()["training"]
    if filled["max_epochs"] == -1:
        raise TaskoovError(
            "training.max_epochs is -1, so spaCy would show this component only 100 examples, and "
            "its word counts would be wrong. Set it to 0, for no limit, or to a number of epochs."
        )
    own = training.get("before_update")
    if not own or own.get("@callbacks") != CALLBACK:
        training["before_update"] = {"@callbacks": CALLBACK, "then": own}
    if prefix == "pos":
        _weigh_pos_scores(nlp, name, training["score_weights"])
    if not stages.keeps_best and filled["patience"]:
        # The run must outlast the teacher's plateau, during which no score rises.
        needed = 2 * stages.settings.patience * filled["eval_frequency"]
        training["patience"] = max(filled["patience"], needed)


def _is_time_short(training: dict[str, Any], step: int, epoch: int) -> bool:
    """Is this the last review within the teacher's share of a run that has a set length?"""
    steps, epochs = training["max_steps"], training["max_epochs"]
    if epochs > 1 and epoch >= int(_TEACHER_SHARE * epochs):
        return True
    return step > 0 and _TEACHER_SHARE * steps < step + training["eval_frequency"] <= steps


def _weigh_pos_scores(nlp: Language, name: str, weights: dict[str, float | None]) -> None:
    """A factory has one set of default weights, and the tagger's are for `tag_`."""
    others = {
        key
        for other in nlp.component_names
        if other != name
        for key in nlp.get_pipe_meta(other).default_score_weights or ()
    }
    for key in nlp.get_pipe_meta(name).default_score_weights or ():
        weights.setdefault(key.replace("tag", "pos", 1), weights.get(key))
        if key not in others:
            weights[key] = None
