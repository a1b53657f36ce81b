"""The `taskoov_tagger` component."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from spacy.attrs import POS, TAG
from spacy.language import Language
from spacy.parts_of_speech import IDS as UD_TAGS
from spacy.training import Example
from thinc.api import Model

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.pipeline.labeller import Labeller
from spacy_taskoov.pipeline.learning.gold import Gold, read_gold
from spacy_taskoov.pipeline.requirements import list_requirement
from spacy_taskoov.pipeline.settings import LabellerSettings, default_config, takes_settings
from spacy_taskoov.pipeline.writers.base import label_indices
from spacy_taskoov.pipeline.writers.tags import TagWriter
from spacy_taskoov.tasks import TASKS
from spacy_taskoov.text.schemes import Scheme

_NAMES = {TAG: "tag", POS: "pos"}


@Language.factory(
    "taskoov_tagger",
    # spaCy keeps one list for each factory, so this is what the default `attribute` writes.
    assigns=["token.tag", "token._.is_rare", "token._.tag_score"],
    default_config={
        "attribute": "tag",
        "overwrite": False,
        "scorer": {"@scorers": "spacy_taskoov.TagScorer.v1"},
        **default_config(),
    },
    default_score_weights={
        "tag_stage": 0.0,
        "tag_acc": 0.0,
        "tag_oov_acc": 0.0,
        "tag_unseen_acc": None,
        "tag_progress": 1.0,
    },
)
@takes_settings
def make_tagger(
    nlp: Language,
    name: str,
    model: Model,
    attribute: str,
    overwrite: bool,
    scorer: Callable | None,
    settings: LabellerSettings,
) -> "TagLabeller":
    list_requirement(nlp, model)
    return TagLabeller(
        nlp.vocab, model, name, settings, attribute=attribute, overwrite=overwrite, scorer=scorer
    )


class TagLabeller(Labeller):
    """Sets `token.tag_`, `token.pos_` or both. Tags that are kept also guide their neighbours."""

    task = TASKS["pos"]
    writer_class = TagWriter

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.prefix = _NAMES[self.attributes[0]]
        self._no_labels = (
            f"the training data has no `{_NAMES[self.attributes[-1]]}_` values. Check the "
            "reference Docs, and this component's `attribute` setting."
        )

    def _check_label(self, label: object) -> None:
        super()._check_label(label)
        if POS in self.attributes and label not in UD_TAGS:
            raise TaskoovError(
                f"{self.name}: {label!r} is not a Universal Dependencies tag, so `pos_` cannot "
                'hold it. Set attribute = "tag".'
            )

    def _read_gold(self, examples: Sequence[Example]) -> Gold:
        learned = self.attributes[-1]

        def align(example: Example) -> np.ndarray:
            tags = example.get_aligned(_NAMES[learned].upper())
            return np.array([tag or 0 for tag in tags], np.uint64)

        return read_gold(examples, [learned], align, layout=self.layout)

    def _gold_tags(self, gold: Gold, scheme: Scheme) -> np.ndarray:
        return label_indices(gold.values[gold.tokens.kept, 0], scheme, self.vocab)
