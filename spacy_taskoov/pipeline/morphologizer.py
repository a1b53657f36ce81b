"""The `taskoov_morphologizer` component."""

from collections.abc import Callable, Sequence

import numpy as np
from spacy.language import Language
from spacy.parts_of_speech import IDS as UD_TAGS
from spacy.training import Example
from thinc.api import Model

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.pipeline.labeller import Labeller
from spacy_taskoov.pipeline.learning.gold import Gold, read_gold
from spacy_taskoov.pipeline.requirements import list_requirement
from spacy_taskoov.pipeline.settings import LabellerSettings, default_config, takes_settings
from spacy_taskoov.pipeline.writers.morphology import MorphWriter
from spacy_taskoov.tasks import TASKS
from spacy_taskoov.text.morphology import NO_FEATURES, join_label, normal_label, split_label
from spacy_taskoov.text.schemes import Scheme


@Language.factory(
    "taskoov_morphologizer",
    assigns=["token.morph", "token.pos", "token._.is_rare", "token._.morph_score"],
    default_config={
        "overwrite": True,
        "scorer": {"@scorers": "spacy_taskoov.MorphScorer.v1"},
        **default_config(),
    },
    default_score_weights={
        "morph_stage": 0.0,
        "morph_acc": 0.0,
        "morph_oov_acc": 0.0,
        "morph_unseen_acc": None,
        "morph_per_feat": None,
        "pos_acc": 0.0,
        "morph_progress": 1.0,
    },
)
@takes_settings
def make_morphologizer(
    nlp: Language,
    name: str,
    model: Model,
    overwrite: bool,
    scorer: Callable | None,
    settings: LabellerSettings,
) -> "MorphLabeller":
    list_requirement(nlp, model)
    return MorphLabeller(nlp.vocab, model, name, settings, overwrite=overwrite, scorer=scorer)


class MorphLabeller(Labeller):
    """Sets `token.morph` and `token.pos_`, which it learns as one label.

    Either may be missing in gold. Without `overwrite`, one that is set guides the other.
    """

    task = TASKS["morph"]
    writer: MorphWriter
    writer_class = MorphWriter
    _no_labels = "the training data has no features in `token.morph`. Check the reference Docs."

    def add_label(self, label: str) -> int:
        """A label such as "POS=NOUN|Number=Sing", with its pairs in any order."""
        self._check_label(label)
        return super().add_label(normal_label(label))

    def _check_label(self, label: object) -> None:
        super()._check_label(label)
        try:
            pos, _ = split_label(normal_label(str(label)))
        except ValueError as error:
            raise TaskoovError(f"{self.name}: in the label {label!r}, {error}.") from None
        if pos not in UD_TAGS:
            raise TaskoovError(f"{self.name}: {pos!r} in {label!r} is not a Universal POS tag.")

    def _read_gold(self, examples: Sequence[Example]) -> Gold:
        gold = read_gold(examples, self.attributes, _align, layout=self.layout)
        for features in gold.labels:
            self.vocab.morphology.add(features)
        pairs, _ = self.writer.distinct(gold.values[gold.tokens.kept])
        if not self.labels and set(gold.labels) <= {NO_FEATURES}:
            return gold._replace(labels=[])
        labels = {join_label(*pair) for pair in pairs if all(pair)}
        # A token with only a POS or only features makes a new label if no label has those yet.
        if halves := [pair for pair in pairs if any(pair) and not all(pair)]:
            known = {half for label in (*self.labels, *labels) for half in split_label(label)}
            new = [(pos, features) for pos, features in halves if (pos or features) not in known]
            labels |= {join_label(pos, features or NO_FEATURES) for pos, features in new}
            labels |= {features for pos, features in halves if features in self.labels}
        return gold._replace(labels=sorted(labels))

    def _gold_tags(self, gold: Gold, scheme: Scheme) -> np.ndarray:
        return self.writer.encode(gold.values[gold.tokens.kept], scheme)


def _align(example: Example) -> np.ndarray:
    columns = [[value or 0 for value in example.get_aligned(name)] for name in ("POS", "MORPH")]
    return np.array(columns, np.uint64).T
