"""Labelled spans, which may nest, cross or share their tokens."""

from dataclasses import replace

from spacy_taskoov.tasks.ner import NER
from spacy_taskoov.text.nesting import NestedScheme

# Files mark spans as they mark entities.
SPANS = replace(
    NER,
    name="spans",
    component="spancat",
    items="spans",
    spans_key="sc",
    scheme=NestedScheme,
    attributes=(),
    label_attribute="",
    score_prefixes=("spans_sc",),
)
