"""Morphological features, with the part of speech where the data has one."""

from spacy_taskoov.tasks.task import Task
from spacy_taskoov.text.morphology import MorphScheme

MORPH = Task(
    name="morph",
    component="morphologizer",
    items="feature sets",
    labels_spans=False,
    has_features=True,
    spans_key=None,
    scheme=MorphScheme,
    attributes=("MORPH",),
    label_attribute="MORPH",
    score_prefixes=("morph", "pos"),
    measures=("acc",),
    column_names="feats ufeats morph morphs morphology features",
    treebank_column="feats",
    least_known=0.5,
)
