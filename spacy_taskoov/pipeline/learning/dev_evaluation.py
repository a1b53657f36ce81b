"""The training loop's own dev evaluation: the one place where the labellers select weights."""

import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.models.labeller import Request, add_vectors
from spacy_taskoov.nn.network import Network
from spacy_taskoov.pipeline.labeller import Labeller
from spacy_taskoov.pipeline.learning.gold import training_batch
from spacy_taskoov.pipeline.learning.loop_config import trains_others
from spacy_taskoov.pipeline.learning.progress_scores import ProgressScores
from spacy_taskoov.runtime.predictor import Prediction
from spacy_taskoov.runtime.weights import Stage
from spacy_taskoov.text.schemes import FREE

_MOST_LEARNED = 0.9  # A dev set with a larger share of training data judges nothing.


class DevEvaluation:
    """Stands in for `nlp.evaluate` until the loop calls it at the end of the current step.

    spaCy has no hook for its dev evaluation. This one call has the labellers select their weights,
    and every other call, such as one from a user's callback, only scores.
    """

    def __init__(self, nlp: Language, labellers: Sequence[Labeller], scorer: "DevScorer") -> None:
        self._nlp, self._labellers, self._scorer = nlp, labellers, scorer
        self._replaced = vars(nlp).get("evaluate")
        if isinstance(self._replaced, DevEvaluation):  # Left by an interrupted run.
            self._replaced = self._replaced._replaced
        self._evaluate = self._replaced or type(nlp).evaluate.__get__(nlp)
        vars(nlp)["evaluate"] = self

    def __call__(self, examples: Iterable[Example], **settings: Any) -> dict[str, Any]:
        if any(labeller.session.in_loop_step for labeller in self._labellers):
            return self._evaluate(examples, **settings)
        del vars(self._nlp)["evaluate"]
        if self._replaced:
            vars(self._nlp)["evaluate"] = self._replaced
        return self._scorer(self._nlp, self._labellers, examples)


class DevScorer:
    """Has the labellers select their weights, and scores the pipeline, through one run."""

    def __init__(self) -> None:
        self._progress = ProgressScores()
        self._examples: list[Example] = []  # Read once. `nlp.evaluate` labels copies of them.
        self._learned: set[str] = set()  # The labellers whose training data holds most of dev.
        self._scores: dict[str, Any] = {}
        self._scored: Network | None = None

    def __call__(
        self, nlp: Language, labellers: Sequence[Labeller], examples: Iterable[Example]
    ) -> dict[str, Any]:
        if not self._examples:
            self._examples = list(examples)
            self._learned = {own.name for own in labellers if _has_learned(own, self._examples)}
        select = _Selection([example.reference for example in self._examples], self._learned)
        # With no other component, the scores change only if the labeller keeps new weights.
        alone = labellers[0] if len(nlp.pipeline) == len(labellers) == 1 else None
        if alone:
            select(alone, [example.predicted for example in self._examples])
        if not alone or alone.network is not self._scored:
            own = {labeller.name: {"select": select} for labeller in labellers}
            self._scores = nlp.evaluate(self._examples, component_cfg=own)
            self._scored = alone.network if alone else None
        scores, is_shared = dict(self._scores), trains_others(nlp)
        for labeller in labellers:
            score = scores.get(labeller.score_key()) or 0.0
            scores |= self._progress.after_selection(
                labeller.progress_prefixes, labeller.session, score, is_shared=is_shared
            )
        return scores


def _has_learned(labeller: Labeller, dev: Sequence[Example]) -> bool:
    has_counted = labeller.session.word_counts.has_counted
    learned = sum(len(example) for example in dev if has_counted(example.predicted))
    if is_learned := learned > _MOST_LEARNED * sum(map(len, dev)):
        warnings.warn(
            f"{labeller.name}: the dev data is training data, so its scores say nothing about new "
            "text. Training follows its plan.",
            stacklevel=2,
        )
    return is_learned


class _Selection:
    """Has each labeller's session judge its latest weights, once in this evaluation."""

    def __init__(self, references: Sequence[Doc], learned: set[str]) -> None:
        self._references, self._learned = references, learned
        self._labels: dict[str, Prediction | None] = {}

    def __call__(self, labeller: Labeller, docs: Sequence[Doc]) -> Prediction | None:
        """The kept weights' labels for the dev Docs, if judging them gave ones that can be used."""
        if labeller.name not in self._labels and labeller.session.stage is not Stage.DONE:
            self._labels[labeller.name] = self._select(labeller, docs)
        return self._labels.get(labeller.name)

    def _select(self, labeller: Labeller, docs: Sequence[Doc]) -> Prediction | None:
        session, scheme = labeller.session, labeller.session.latest.scheme
        if labeller.name in self._learned:
            return session.select(None, ())
        examples = [Example(*pair) for pair in zip(docs, self._references, strict=True)]
        gold, tags = labeller.read_tags(examples, scheme)
        if not gold.labels:
            raise TaskoovError(
                f"{labeller.name}: the dev data has no labels for this component, so its best "
                "weights cannot be chosen. Label some, or list it in training.frozen_components."
            )
        session.add_pending_words()
        # Tune on the text as the component gets it, which may have no sentence marks.
        gold = gold._replace(sentence_starts=gold.tokens.sentence_starts)
        request = Request(gold.tokens, training_batch(gold, tags, scheme, 0.0), {})
        batch, _ = add_vectors(labeller.model, request, False)
        prediction = session.select(batch, labeller.recall_biases())
        if prediction is None:
            return None
        usual = labeller.request(docs).batch
        is_alike = (usual.tags == FREE).all() and np.array_equal(usual.lengths, batch.lengths)
        return prediction if is_alike else None
