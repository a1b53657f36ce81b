"""The `taskoov_spancat` component."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, cast

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc, Span, SpanGroup
from spacy.training import Example
from spacy.vocab import Vocab
from thinc.api import Model

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.models.tokens import DocTokens
from spacy_taskoov.nn.predictor import Prediction
from spacy_taskoov.pipeline.biluo_labeller import BiluoLabeller
from spacy_taskoov.pipeline.gold import Gold
from spacy_taskoov.pipeline.gold_spans import levels_needed, nested_tags, read_gold_spans
from spacy_taskoov.pipeline.labeller import Predicted
from spacy_taskoov.pipeline.settings import LabellerSettings, default_config
from spacy_taskoov.text.nesting import NestedScheme
from spacy_taskoov.text.schemes import Scheme


@Language.factory(
    "taskoov_spancat",
    assigns=["doc.spans", "token._.is_rare"],
    default_config={
        "spans_key": "sc",
        "threshold": 0.0,
        "recall_bias": None,
        "scorer": {"@scorers": "spacy_taskoov.SpanScorer.v1"},
        **default_config(),
    },
    default_score_weights={
        **{f"spans_sc_{name}": 0.0 for name in ("stage", "f", "p", "r", "oov_f")},
        **{f"spans_sc_{name}": None for name in ("unseen_f", "inner_r", "per_type")},
        "spans_sc_progress": 1.0,
    },
)
def make_spancat(
    nlp: Language,
    name: str,
    model: Model,
    spans_key: str,
    threshold: float,
    recall_bias: float | None,
    scorer: Callable | None,
    replace_below: int | None,
    patience: int,
    teacher_steps: int | None,
    rate_scale: float,
    average: float,
    weight_decay: float,
    join_sentences: float,
    recase: float,
    mention_weight: float | None,
    least_gain: float = LabellerSettings.least_gain,
) -> "SpanLabeller":
    settings = LabellerSettings.from_arguments(locals())
    own = {"threshold": threshold, "recall_bias": recall_bias, "scorer": scorer}
    return SpanLabeller(nlp.vocab, model, name, settings, spans_key=spans_key, **own)


class SpanLabeller(BiluoLabeller):
    """Replaces `doc.spans[key]`. The scores go in that group's `attrs["scores"]`."""

    prefix = "spans_sc"
    task = "spans"

    def __init__(
        self,
        vocab: Vocab,
        model: Model,
        name: str,
        settings: LabellerSettings,
        *,
        spans_key: str,
        **shared: Any,
    ) -> None:
        super().__init__(vocab, model, name, settings, **shared)
        if not isinstance(spans_key, str) or not spans_key:
            raise TaskoovError(f"spans_key is {spans_key!r}; expected a name such as 'sc'.")
        self.cfg["spans_key"], self.prefix = spans_key, f"spans_{spans_key}"
        self._no_labels = (
            f"the training data has no spans. Check that the reference Docs have labelled spans "
            f"in `spans[{spans_key!r}]`, and that their offsets fit the tokens."
        )

    @property
    def key(self) -> str:
        return self.cfg["spans_key"]

    def set_annotations(self, docs: Iterable[Doc], predicted: Predicted | None) -> None:
        for doc in docs if predicted is None else ():  # They are all empty.
            self._write(doc, [], np.zeros(0, np.float32))
        super().set_annotations(docs, predicted)

    def _read_gold(self, examples: Sequence[Example]) -> Gold:
        return read_gold_spans(examples, self.key, folds=self.folds)

    def fitted_scheme(self, scheme: Scheme, gold: Gold) -> Scheme:
        return cast(NestedScheme, super().fitted_scheme(scheme, gold)).deepened(levels_needed(gold))

    def _gold_tags(self, gold: Gold, scheme: Scheme) -> np.ndarray:
        return nested_tags(gold, cast(NestedScheme, scheme))

    def _preset_tags(self, tokens: DocTokens, scheme: Scheme) -> tuple[np.ndarray, np.ndarray]:
        return scheme.free(len(tokens.kept)), np.zeros(len(tokens), bool)

    def _annotate(self, tokens: DocTokens, prediction: Prediction) -> None:
        spans, sure = prediction.spans, prediction.scores >= self.cfg["threshold"]
        starts, stops = tokens.kept[spans.starts[sure]], tokens.kept[spans.stops[sure] - 1] + 1
        offsets, labels = tokens.offsets[tokens.owners(starts)], self.labels
        rows = np.column_stack([starts - offsets, stops - offsets, spans.labels[sure]]).tolist()
        scores = prediction.scores[sure].astype(np.float32)
        edges = np.searchsorted(starts, tokens.offsets).tolist()
        for doc, first, last in zip(tokens.docs, edges, edges[1:], strict=False):
            found = [Span(doc, start, stop, labels[i]) for start, stop, i in rows[first:last]]
            self._write(doc, found, scores[first:last])

    def _write(self, doc: Doc, spans: list[Span], scores: np.ndarray) -> None:
        doc.spans[self.key] = SpanGroup(doc, name=self.key, attrs={"scores": scores}, spans=spans)
