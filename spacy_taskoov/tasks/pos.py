"""Part-of-speech tags, or any other single tag for each token."""

from spacy_taskoov.tasks.task import Task
from spacy_taskoov.text.schemes import Scheme

POS = Task(
    name="pos",
    component="tagger",
    items="tags",
    labels_spans=False,
    has_features=False,
    spans_key=None,
    scheme=Scheme,
    attributes=("TAG", "POS"),
    label_attribute="TAG",
    score_prefixes=("tag", "pos"),
    measures=("acc",),
    column_names="upos upostag pos postag postags poslabel posvalue partofspeech xpos",
    treebank_column="upos",
    least_known=0.5,  # Two different tag sets often share a few names.
)
