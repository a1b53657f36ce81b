"""The callbacks that connect spaCy's training loop to the labellers' training sessions."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from spacy.language import Language
from spacy.training import Example
from spacy.util import registry

from spacy_taskoov.nn.network import Network
from spacy_taskoov.pipeline.labeller import DevSet, Labeller
from spacy_taskoov.pipeline.loading import find_labellers
from spacy_taskoov.pipeline.loop_config import MODEL_CARD, STAGES
from spacy_taskoov.pipeline.progress_scores import ProgressScores, is_progress_key

TEACHER_SHARE = 0.8  # Of a run of a set length. The rest is kept for the student.
# Beside "step" and "epoch": the loop will evaluate after this step, and the teacher must end.
TIME_IS_UP = "time_is_up"


@registry.callbacks(STAGES)
def make_stages_callback(then: Callable | None = None) -> Callable:
    """For `[training.before_update]`. `then` is a callback of the user's own."""
    training: dict[str, Any] = {}
    scorer = _DevScorer()

    def before_update(nlp: Language, clock: dict[str, Any]) -> None:
        nonlocal scorer
        step, epoch = clock["step"], clock["epoch"]
        if step == 0:
            training.update(nlp.config.interpolate()["training"])
            scorer = _DevScorer()
        if then:
            then(nlp, clock)
        frozen = training["frozen_components"]
        labellers = [labeller for labeller in find_labellers(nlp) if labeller.name not in frozen]
        for labeller in labellers:
            labeller.session.in_loop_step = True
        is_due = clock.get(TIME_IS_UP, False)
        if is_due or step % training["eval_frequency"] == 0:
            _DevEvaluation(nlp, labellers, scorer, is_due or _is_time_short(training, step, epoch))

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


class _DevEvaluation:
    """Stands in for `nlp.evaluate` until the loop calls it at the end of the current step.

    spaCy has no hook for its dev evaluation. This one call has the labellers select their weights,
    and every other call, such as one from a user's callback, only scores.
    """

    def __init__(
        self,
        nlp: Language,
        labellers: Sequence[Labeller],
        scorer: "_DevScorer",
        time_is_short: bool,
    ) -> None:
        self._nlp, self._labellers, self._scorer = nlp, labellers, scorer
        self._time_is_short = time_is_short
        self._replaced = vars(nlp).get("evaluate")
        if isinstance(self._replaced, _DevEvaluation):  # Left by an interrupted run.
            self._replaced = self._replaced._replaced
        self._evaluate = self._replaced or type(nlp).evaluate.__get__(nlp)
        vars(nlp)["evaluate"] = self

    def __call__(self, examples: Iterable[Example], **settings: Any) -> dict[str, Any]:
        if any(labeller.session.in_loop_step for labeller in self._labellers):
            return self._evaluate(examples, **settings)
        del vars(self._nlp)["evaluate"]
        if self._replaced:
            vars(self._nlp)["evaluate"] = self._replaced
        return self._scorer(self._nlp, self._labellers, examples, self._time_is_short)


class _DevScorer:
    """Has the labellers select their weights, and scores the pipeline, through one run."""

    def __init__(self) -> None:
        self._progress = ProgressScores()
        self._examples: list[Example] = []  # Read once. `nlp.evaluate` labels copies of them.
        self._scores: dict[str, Any] = {}
        self._scored: Network | None = None

    def __call__(
        self,
        nlp: Language,
        labellers: Sequence[Labeller],
        examples: Iterable[Example],
        time_is_short: bool,
    ) -> dict[str, Any]:
        self._examples = self._examples or list(examples)
        dev = DevSet([example.reference for example in self._examples], time_is_short, {})
        # With no other component, the scores change only if the labeller keeps new weights.
        alone = labellers[0] if len(nlp.pipeline) == len(labellers) == 1 else None
        if alone:
            alone.select_weights([example.predicted for example in self._examples], dev)
        if not alone or alone.network is not self._scored:
            own = {labeller.name: {"select_on": dev} for labeller in labellers}
            self._scores = nlp.evaluate(self._examples, component_cfg=own)
            self._scored = alone.network if alone else None
        scores = dict(self._scores)
        for labeller in labellers:
            scores |= self._progress.after_selection(labeller.score_prefixes, labeller.session)
        return scores


def _is_time_short(training: dict[str, Any], step: int, epoch: int) -> bool:
    """Is this the last evaluation within the teacher's share of a run that has a set length?"""
    steps, epochs = training["max_steps"], training["max_epochs"]
    if epochs > 1 and epoch >= int(TEACHER_SHARE * epochs):
        return True
    return step > 0 and TEACHER_SHARE * steps < step + training["eval_frequency"] <= steps
