"""Reading a task's labels off Docs, whichever pipeline wrote them.

`prefix` is the start of the task's score keys, and for tags also the attribute that holds them.
"""

from collections.abc import Sequence
from typing import NamedTuple

from spacy.tokens import Doc
from spacy.training import Example

from spacy_taskoov.models.span_groups import label_keys, scored_spans
from spacy_taskoov.pipeline.extensions import entity_score, tag_score
from spacy_taskoov.scoring import Match, match_entities, match_spans, match_tags
from spacy_taskoov.tasks import Task
from spacy_taskoov.text.lexicon import Lexicon


class Label(NamedTuple):
    start: int
    stop: int
    label: str
    score: float | None  # Only our components give one.


def spans_key(prefix: str) -> str:
    return prefix.removeprefix("spans_")


def read_labels(doc: Doc, task: Task, prefix: str | None = None) -> list[Label]:
    """With no `prefix`, the labels are read from where gold Docs hold them."""
    prefix = prefix or task.prefix
    if task.spans_key:
        key, keys = spans_key(prefix), label_keys(doc)
        if keys and key not in keys:  # A gold Doc has one group, which may have any key.
            key = keys[0]
        scored = scored_spans(doc, key)
        return [Label(s.start, s.end, s.label_, score) for s, score in scored if s.label]
    if task.labels_spans:
        spans = ((span, entity_score(doc, span.start_char, span.end_char)) for span in doc.ents)
        return [Label(span.start, span.end, span.label_, score) for span, score in spans]
    rows, strings = doc.to_array([prefix.upper(), "IDX"]).tolist(), doc.vocab.strings
    tags = ((i, strings[tag], idx) for i, (tag, idx) in enumerate(rows) if tag)
    return [Label(i, i + 1, tag, tag_score(doc, idx, prefix)) for i, tag, idx in tags]


def match_labels(
    labelled: Sequence[Example], task: Task, prefix: str, lexicon: Lexicon | None
) -> list[Match]:
    lexicon = lexicon or Lexicon()
    if task.spans_key:
        return list(match_spans(labelled, lexicon, spans_key(prefix)))
    if task.labels_spans:
        return list(match_entities(labelled, lexicon))
    return list(match_tags(labelled, lexicon, prefix.upper()))
