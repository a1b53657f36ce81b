"""Named entities, which do not overlap."""

from spacy_taskoov.tasks.task import Task
from spacy_taskoov.text.schemes import BiluoScheme

NER = Task(
    name="ner",
    component="ner",
    items="entities",
    labels_spans=True,
    has_features=False,
    spans_key=None,
    scheme=BiluoScheme,
    attributes=("ENT_IOB", "ENT_TYPE"),
    label_attribute="ENT_TYPE",
    score_prefixes=("ents",),
    measures=("p", "r", "f"),
    column_names="ner nertag nertags nerlabel nerlabels ne netag entity entities entitytag "
    "entitylabel entitytype bio biotag iob iobtag iob2 biluo bioes necoarselit namedentity",
    treebank_column=None,
    least_known=0.0,
)
