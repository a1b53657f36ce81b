"""Holding out a part of the gold data as a dev set."""

import random
from collections.abc import Iterable, Sequence

from spacy.tokens import Doc

from spacy_taskoov.corpora.gold import sentence_runs
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.text.identity import text_id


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
    copies: dict[int, list[int]] = {}
    for i, doc in enumerate(docs):
        copies.setdefault(text_id([doc.text], any_tokens=True), []).append(i)
    groups = list(copies.values())
    if len(groups) < 2:
        raise TaskoovError(
            "The data has only one distinct sentence, so no dev set can be held out. Mark where "
            "sentences end, add data, or give a dev file."
        )
    random.Random(seed).shuffle(groups)
    held = _choose_held_out(groups, docs, target)
    return (
        [doc for i, doc in enumerate(docs) if i not in held],
        [doc for i, doc in enumerate(docs) if i in held],
    )


def _choose_held_out(groups: list[list[int]], docs: Sequence[Doc], target: float) -> set[int]:
    """One labelled group goes to each side first, and the rest fill dev up to `target` tokens."""
    sizes = [sum(len(docs[i]) for i in group) for group in groups]
    labelled = [i for i, group in enumerate(groups) if _has_labels(docs[group[0]])]
    candidates = labelled if len(labelled) > 1 else range(len(groups))
    first = next((i for i in candidates if sizes[i] <= target), None)
    first = min(candidates, key=sizes.__getitem__) if first is None else first
    kept_for_training = next(i for i in [*reversed(labelled), *range(len(groups))] if i != first)
    if labelled == [first]:  # Training needs the only labels more.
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
