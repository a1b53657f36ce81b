"""Holding out a part of the gold data, and cutting it into sentences."""

import random
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

from spacy.tokens import Doc

from spacy_taskoov.corpora.docs import GOLD_ATTRIBUTES, known_spaces, sentence_bounds
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.models.span_groups import copy_spans


def hold_out(
    documents: Iterable[Doc], *, seed: int = 0, share: float = 0.1
) -> tuple[list[Doc], list[Doc]]:
    """Split gold documents into train and dev, with about a `share` of the tokens in dev.

    Documents stay whole and in order, and copies of one text go to the same side. A document too
    large to be held out is cut into runs of sentences first. Each side gets some of the labels.
    """
    docs = [doc for doc in documents if len(doc)]
    target = share * sum(map(len, docs))
    if sum(len(doc) for doc in docs if len(doc) <= target) < 2 * target:
        docs = [run for doc in docs for run in sentence_runs(doc, target / 4)]
    copies: dict[bytes, list[int]] = {}
    for i, doc in enumerate(docs):
        copies.setdefault(doc.to_array("ORTH").tobytes(), []).append(i)
    groups = list(copies.values())
    if len(groups) < 2:
        raise TaskoovError(
            "The data has only one distinct sentence, so no dev set can be held out. Mark where "
            "sentences end, add data, or give a dev file."
        )
    random.Random(seed).shuffle(groups)
    held = _choose(groups, docs, target)
    return (
        [doc for i, doc in enumerate(docs) if i not in held],
        [doc for i, doc in enumerate(docs) if i in held],
    )


def split_sentences(doc: Doc) -> list[Doc]:
    """One gold Doc a sentence, as `read_docs(by_sentence=True)` gives them."""
    return list(_slices(doc, sentence_bounds(doc)))


def _choose(groups: list[list[int]], docs: Sequence[Doc], target: float) -> set[int]:
    sizes = [len(group) * len(docs[group[0]]) for group in groups]
    labelled = [i for i, group in enumerate(groups) if _has_labels(docs[group[0]])]
    candidates = labelled if len(labelled) > 1 else range(len(groups))
    first = next((i for i in candidates if sizes[i] <= target), None)
    first = min(candidates, key=sizes.__getitem__) if first is None else first
    kept_for_training = next(i for i in [*reversed(labelled), *range(len(groups))] if i != first)
    if labelled == [first]:
        first, kept_for_training = kept_for_training, first
    held, size = set(groups[first]), sizes[first]
    for i, group in enumerate(groups):
        if i not in (first, kept_for_training) and size < target and size + sizes[i] < 1.5 * target:
            held.update(group)
            size += sizes[i]
    return held


def _has_labels(doc: Doc) -> bool:
    return bool(doc.to_array(["ENT_TYPE", "TAG", "MORPH"]).any()) or any(
        span.label for group in doc.spans.values() for span in group
    )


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
