"""Gold Docs once they are made: their labels, and their sentences."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from spacy.tokens import Doc

from spacy_taskoov.corpora.formats.conllu import UPOS_TAGS
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.models.span_groups import copy_spans, covered, label_keys, read_spans
from spacy_taskoov.tasks import Task

GOLD_ATTRIBUTES: list[int | str] = [
    "SENT_START",
    "ENT_IOB",
    "ENT_TYPE",
    "TAG",
    "POS",
    "MORPH",
    "ENT_KB_ID",
]


def gold_labels(gold: Doc, task: Task) -> list[tuple[int, int, str]]:
    """The labelled spans, or else the tagged tokens."""
    if task.spans_key:
        rows = (row for key in label_keys(gold) for row in read_spans(gold, key))
        return [(start, end, label) for start, end, label in rows if label]
    if task.labels_spans:
        return [(span.start, span.end, span.label_) for span in gold.ents]
    tags = gold.to_array(task.prefix.upper()).tolist()
    return [(i, i + 1, gold.vocab.strings[tag]) for i, tag in enumerate(tags) if tag]


def known_tokens(gold: Doc, task: Task) -> np.ndarray:
    """[tokens]: has the token been labelled, if only as being outside any span?"""
    if task.spans_key:
        rows = [row for key in label_keys(gold) for row in read_spans(gold, key)]
        return ~covered(rows, len(gold), known=False)
    return gold.to_array(task.attributes[0]) != 0


def copy_tags_to_pos(golds: Sequence[Doc], source: str) -> None:
    """For a tagger that writes `pos_`. The readers fill that only from a column named UPOS."""
    tags = (token.tag_ for gold in golds for token in gold if token.tag)
    if stranger := next((tag for tag in tags if tag not in UPOS_TAGS), None):
        raise TaskoovError(
            f"{source}: {stranger!r} is not a Universal POS tag, and the tagger writes only those. "
            "Mend it, or name another column with --column."
        )
    for gold in golds:
        gold.from_array(["POS"], gold.to_array("TAG"))  # type: ignore[arg-type]


def sentence_bounds(doc: Doc) -> list[int]:
    """Where each sentence starts, and where the last one ends."""
    starts = (doc.to_array("SENT_START") == 1).nonzero()[0].tolist()
    return sorted({0, *starts, len(doc)})


def known_spaces(doc: Doc) -> list[bool] | None:
    """The `spaces` for a copy of the Doc."""
    return None if doc.has_unknown_spaces else doc.to_array("SPACY").astype(bool).tolist()


def split_sentences(doc: Doc) -> list[Doc]:
    """One gold Doc a sentence, as `read_docs(by_sentence=True)` gives them."""
    return list(_slices(doc, sentence_bounds(doc)))


def sentence_runs(doc: Doc, tokens: float) -> Iterator[Doc]:
    """A gold Doc in pieces of whole sentences. All but the last have at least this many tokens."""
    bounds = [0]
    for bound in sentence_bounds(doc)[1:]:
        if bound - bounds[-1] >= tokens or bound == len(doc):
            bounds.append(bound)
    return _slices(doc, bounds)


def _slices(doc: Doc, bounds: list[int]) -> Iterator[Doc]:
    """`Span.as_doc` would copy the whole Doc for each slice, and forget that spaces are unknown."""
    if len(bounds) == 2:
        yield doc
        return
    words = doc.to_array("ORTH").tolist()
    array: Any = doc.to_array(GOLD_ATTRIBUTES)
    known, pieces = known_spaces(doc), []
    for start, end in pairwise(bounds):
        spaces = known and known[start:end]
        piece = Doc(doc.vocab, words=words[start:end], spaces=spaces)
        pieces.append(piece.from_array(GOLD_ATTRIBUTES, array[start:end]))
    copy_spans(doc, pieces, bounds)
    yield from pieces
