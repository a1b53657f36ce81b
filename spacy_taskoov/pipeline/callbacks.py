"""The callbacks that connect spaCy's training loop to the labellers' training sessions."""

from collections.abc import Callable
from typing import Any

from spacy.language import Language
from spacy.util import registry

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.pipeline.labeller import Labeller
from spacy_taskoov.pipeline.learning.dev_evaluation import DevEvaluation, DevScorer
from spacy_taskoov.pipeline.learning.loop_config import MODEL_CARD, STAGES, unused_path
from spacy_taskoov.pipeline.learning.progress_scores import is_progress_key
from spacy_taskoov.pipeline.learning.session import Origin
from spacy_taskoov.pipeline.loading import find_labellers
from spacy_taskoov.pipeline.saving import for_saving

# Our own loop adds these to spaCy's "step" and "epoch":
TIME_SHARE = "time_share"  # How much of a time limit is over. At 1, this step is the last.
HAS_DEV = "has_dev"  # If false, the loop never evaluates.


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
        time_share, steps = clock.get(TIME_SHARE, 0.0), training["max_steps"]
        for labeller in labellers:
            session = labeller.session
            if step == 0 and session.origin is Origin.LOADED:
                _give_paths_to_sourced(nlp, labeller)
            shares = [time_share, step / steps if steps else 0.0]
            if epochs := training["max_epochs"]:
                shares.append(max(epoch, session.plan.passes) / epochs)
            session.in_loop_step, session.run_share = True, max(shares)
        if clock.get(HAS_DEV, True) and (time_share >= 1 or step % training["eval_frequency"] == 0):
            DevEvaluation(nlp, labellers, scorer)

    return before_update


@registry.callbacks(MODEL_CARD)
def make_model_card_callback(then: Callable | None = None) -> Callable:
    """For `[training.before_to_disk]`: save no text, paths or scores that only steer training."""

    def before_to_disk(nlp: Language) -> Language:
        scores = nlp.meta.get("performance", {})
        for key in list(filter(is_progress_key, scores)):
            del scores[key]
        return for_saving(then(nlp) if then else nlp)

    return before_to_disk


def _give_paths_to_sourced(nlp: Language, labeller: Labeller) -> None:
    """spaCy never initializes a sourced component, so the overrides have not reached it."""
    if unused_path(nlp, "names"):
        raise TaskoovError(
            f"--paths.names is for a new component, but {labeller.name!r} is sourced. Add the "
            "names first, with `taskoov adapt MODEL --names FILE --output DIR`."
        )
    if (text := unused_path(nlp, "text")) and not labeller.session.memory.text.tokens:
        labeller.read_text(nlp, text)
