"""Cutting documents into folds, and training and scoring one fold."""

import random
import warnings
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace

from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.pipeline.labels import read_labels
from spacy_taskoov.pipeline.loading import labeller_of
from spacy_taskoov.report.folds import FoldResult
from spacy_taskoov.report.suspects import held_out_probabilities
from spacy_taskoov.tasks import Task
from spacy_taskoov.text.identity import text_id
from spacy_taskoov.training.data import split_data
from spacy_taskoov.training.options import RunOptions
from spacy_taskoov.training.run import Run
from spacy_taskoov.training.summary import score_docs


def assign_folds(docs: Sequence[Doc], task: Task, folds: int, seed: int) -> list[list[int]]:
    """The numbers of each fold's documents. Copies of a text share a fold, and labels are even."""
    copies: dict[int, list[int]] = {}
    for number, doc in enumerate(docs):
        copies.setdefault(text_id((t.text for t in doc), any_tokens=True), []).append(number)
    labels = [len(read_labels(doc, task)) for doc in docs]
    groups = list(copies.values())
    labelled = sum(any(labels[number] for number in group) for group in groups)
    if labelled < folds:
        found = f"only {len(groups):,} different documents"
        if len(groups) >= folds:
            found = f"{task.items} in only {labelled:,} documents"
        advice = f"Pass --folds {labelled}" if labelled > 2 else "Label more documents"
        raise TaskoovError(
            f"The data has {found}, so some of the {folds} folds would have no {task.items}. "
            f"{advice}, or cut long documents into shorter ones."
        )
    random.Random(seed).shuffle(groups)
    groups.sort(key=lambda group: -sum(labels[number] for number in group))
    members: list[list[int]] = [[] for _ in range(folds)]
    loads = [[0, 0] for _ in range(folds)]  # Labels and tokens.
    for group in groups:
        count = sum(labels[number] for number in group)
        fold = min(range(folds), key=lambda i: loads[i] if count else loads[i][1:])
        members[fold] += group
        loads[fold][0] += count
        loads[fold][1] += sum(len(docs[number]) for number in group)
    return [sorted(numbers) for numbers in members]


def run_fold(corpus: bytes, held: Sequence[int], options: RunOptions) -> FoldResult:
    """Train on a DocBin's other documents, and label those `held`."""
    run = Run(replace(options, output=None, quiet=True, refit=False))
    docs, left_out = list(DocBin().from_bytes(corpus).get_docs(Vocab())), set(held)
    rest = [doc for number, doc in enumerate(docs) if number not in left_out]
    run.held_out = [docs[number] for number in held]
    with warnings.catch_warnings(), ExitStack() as stack:
        warnings.filterwarnings("ignore", ".* has no effect")  # The parent has said so.
        stack.enter_context(run.started())
        nlp = run.train_unsaved(split_data(rest, None, run.options, run.start))
        outcome = score_docs(nlp, options.task, run.held_out)
        probabilities = held_out_probabilities(labeller_of(nlp, options.task), outcome)
    confidences = list(map(outcome.confidences.get, outcome.matches))
    return FoldResult(outcome.prefix, outcome.matches, confidences, probabilities)
