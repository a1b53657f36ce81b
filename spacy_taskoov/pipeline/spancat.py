"""The `taskoov_spancat` component."""

from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np
from spacy.language import Language
from spacy.training import Example
from thinc.api import Model

from spacy_taskoov.pipeline.biluo_labeller import BiluoLabeller
from spacy_taskoov.pipeline.learning.gold import Gold
from spacy_taskoov.pipeline.learning.gold_spans import levels_needed, nested_tags, read_gold_spans
from spacy_taskoov.pipeline.requirements import list_requirement
from spacy_taskoov.pipeline.settings import LabellerSettings, default_config, takes_settings
from spacy_taskoov.pipeline.writers.spans import SpanWriter
from spacy_taskoov.tasks import TASKS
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
@takes_settings
def make_spancat(
    nlp: Language,
    name: str,
    model: Model,
    spans_key: str,
    threshold: float,
    recall_bias: float | None,
    scorer: Callable | None,
    settings: LabellerSettings,
) -> "SpanLabeller":
    list_requirement(nlp, model)
    own = {"threshold": threshold, "recall_bias": recall_bias, "scorer": scorer}
    return SpanLabeller(nlp.vocab, model, name, settings, spans_key=spans_key, **own)


class SpanLabeller(BiluoLabeller):
    """Replaces `doc.spans[key]`. The scores go in that group's `attrs["scores"]`."""

    task = TASKS["spans"]
    writer_class = SpanWriter

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.prefix = f"spans_{self.key}"
        self._no_labels = (
            f"the training data has no spans. Check that the reference Docs have labelled spans "
            f"in `spans[{self.key!r}]`, and that their offsets fit the tokens."
        )

    @property
    def key(self) -> str:
        return self.cfg["spans_key"]

    def _read_gold(self, examples: Sequence[Example]) -> Gold:
        return read_gold_spans(examples, self.key, layout=self.layout)

    def fitted_scheme(self, scheme: Scheme, gold: Gold) -> Scheme:
        return cast(NestedScheme, super().fitted_scheme(scheme, gold)).deepened(levels_needed(gold))

    def _gold_tags(self, gold: Gold, scheme: Scheme) -> np.ndarray:
        return nested_tags(gold, cast(NestedScheme, scheme))
