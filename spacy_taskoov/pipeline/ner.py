"""The `taskoov_ner` component."""

from collections.abc import Callable, Sequence

import numpy as np
from spacy.attrs import ENT_IOB, ENT_TYPE
from spacy.language import Language
from spacy.training import Example
from thinc.api import Model

from spacy_taskoov.pipeline.biluo_labeller import BiluoLabeller
from spacy_taskoov.pipeline.learning.gold import Gold, read_gold
from spacy_taskoov.pipeline.requirements import list_requirement
from spacy_taskoov.pipeline.settings import LabellerSettings, default_config, takes_settings
from spacy_taskoov.pipeline.writers.entities import BEGIN, INSIDE, MISSING, OUTSIDE, EntityWriter
from spacy_taskoov.tasks import TASKS
from spacy_taskoov.text.schemes import FREE, Scheme


@Language.factory(
    "taskoov_ner",
    assigns=["doc.ents", "token.ent_iob", "token.ent_type", "token._.is_rare", "span._.ent_score"],
    default_config={
        "threshold": 0.0,
        "recall_bias": None,
        "scorer": {"@scorers": "spacy_taskoov.EntityScorer.v1"},
        **default_config(),
    },
    default_score_weights={
        "ents_stage": 0.0,
        "ents_f": 0.0,
        "ents_p": 0.0,
        "ents_r": 0.0,
        "ents_oov_f": 0.0,
        "ents_unseen_f": None,
        "ents_per_type": None,
        "ents_progress": 1.0,
    },
)
@takes_settings
def make_ner(
    nlp: Language,
    name: str,
    model: Model,
    threshold: float,
    recall_bias: float | None,
    scorer: Callable | None,
    settings: LabellerSettings,
) -> "EntityLabeller":
    list_requirement(nlp, model)
    return EntityLabeller(
        nlp.vocab, model, name, settings, scorer, threshold=threshold, recall_bias=recall_bias
    )


class EntityLabeller(BiluoLabeller):
    """Sets `doc.ents`, around any entities and blocked tokens that are already there."""

    writer: EntityWriter
    writer_class = EntityWriter
    task = TASKS["ner"]
    _no_labels = (
        "the training data has no entities. Check that the reference Docs have `ents`, and that "
        "their offsets fit the tokens."
    )

    def _read_gold(self, examples: Sequence[Example]) -> Gold:
        return read_gold(examples, self.attributes, _align_entities, layout=self.layout)

    def _gold_tags(self, gold: Gold, scheme: Scheme) -> np.ndarray:
        tags, labels = self.writer.encode(gold.tokens, gold.values, scheme)
        iob, types = gold.values[gold.tokens.kept].T
        return np.where((iob == MISSING) | ((types != 0) & (labels == FREE)), FREE, tags)


def _align_entities(example: Example) -> np.ndarray:
    """Unlike spaCy's own alignment, this never gives O to a token that holds part of an entity."""
    aligned, count = example.alignment.x2y, len(example.predicted)
    iob, types = example.reference.to_array([ENT_IOB, ENT_TYPE]).T
    doubtful = ((iob == MISSING) | (types != 0))[aligned.data]
    owners = np.repeat(np.arange(count), aligned.lengths)
    outside = (aligned.lengths > 0) & (np.bincount(owners[doubtful], minlength=count) == 0)
    values = np.zeros((count, 2), np.uint64)
    values[outside, 0] = OUTSIDE
    for span in example.get_aligned_spans_y2x(example.reference.ents):
        values[span.start : span.end] = np.array([INSIDE, span.label], np.uint64)
        values[span.start, 0] = BEGIN
    return values
