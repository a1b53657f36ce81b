"""The callbacks that connect spaCy's training loop to the labellers' training sessions."""

from collections.abc import Callable
from typing import Any

from spacy.language import Language
from spacy.util import registry

from spacy_taskoov.pipeline.dev_evaluation import DevEvaluation, DevScorer
from spacy_taskoov.pipeline.loading import find_labellers
from spacy_taskoov.pipeline.loop_config import MODEL_CARD, STAGES
from spacy_taskoov.pipeline.progress_scores import is_progress_key

TEACHER_SHARE = 0.8  # Of a run of a set length. The rest is kept for the student.
# Beside "step" and "epoch": the loop will evaluate after this step, and the teacher must end.
TIME_IS_UP = "time_is_up"


@registry.callbacks(STAGES)
def make_stages_callback(then: Callable | None = None) -> Callable:
    """For `[training.before_update]`. `then` is a callback of the user's own."""
    training: dict[str, Any] = {}
    scorer = DevScorer()

    def before_update(nlp: Language, clock: dict[str, Any]) -> None:
        nonlocal scorer
        step, epoch = clock["step"], clock["epoch"]
        if step == 0:
            training.update(nlp.config.interpolate()["training"])
            scorer = DevScorer()
        if then:
            then(nlp, clock)
        frozen = training["frozen_components"]
        labellers = [labeller for labeller in find_labellers(nlp) if labeller.name not in frozen]
        for labeller in labellers:
            labeller.session.in_loop_step = True
        is_due = clock.get(TIME_IS_UP, False)
        if is_due or step % training["eval_frequency"] == 0:
            DevEvaluation(nlp, labellers, scorer, is_due or _is_time_short(training, step, epoch))

    return before_update


@registry.callbacks(MODEL_CARD)
def make_model_card_callback(then: Callable | None = None) -> Callable:
    """For `[training.before_to_disk]`: keep the scores that only steer training out of the meta."""

    def before_to_disk(nlp: Language) -> Language:
        scores = nlp.meta.get("performance", {})
        for key in list(filter(is_progress_key, scores)):
            del scores[key]
        return then(nlp) if then else nlp

    return before_to_disk


def _is_time_short(training: dict[str, Any], step: int, epoch: int) -> bool:
    """Is this the last evaluation within the teacher's share of a run that has a set length?"""
    steps, epochs = training["max_steps"], training["max_epochs"]
    if epochs > 1 and epoch >= int(TEACHER_SHARE * epochs):
        return True
    return step > 0 and TEACHER_SHARE * steps < step + training["eval_frequency"] <= steps
