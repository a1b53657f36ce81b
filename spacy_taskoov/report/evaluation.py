"""Pairing a pipeline with the gold Docs that it can be scored on."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from spacy.language import Language
from spacy.tokens import Doc, DocBin
from spacy.training import Example

from spacy_taskoov.corpora import Findings, ReadOptions
from spacy_taskoov.corpora.given import Labelled, read_gold, reusable
from spacy_taskoov.corpora.gold import copy_tags_to_pos, split_sentences
from spacy_taskoov.corpora.reader import make_example
from spacy_taskoov.corpora.reading import name_of, paths_among
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.models.span_groups import rename_spans
from spacy_taskoov.models.tokenizing import tokenize
from spacy_taskoov.pipeline.labeller import Labeller
from spacy_taskoov.pipeline.labels import read_labels, spans_key
from spacy_taskoov.pipeline.layers import tasks_set_by
from spacy_taskoov.pipeline.loading import find_labellers
from spacy_taskoov.tasks import Task
from spacy_taskoov.text.identity import text_id
from spacy_taskoov.text.lexicon import Lexicon

_READ_ONCE = "a pipe can be read for only one component. Choose it with --task, or give a file."
_SAMPLE_TOKENS = 2_000


class Trial(NamedTuple):
    """Unlabelled Docs paired with the gold ones, for one task of one pipeline."""

    task: Task
    labeller: Labeller | None  # None if the task is done by components that are not ours.
    prefix: str  # Of the score keys.
    known: set[str]  # The labels that the pipeline can give.
    documents: Sequence[Doc]
    examples: list[Example]  # One a sentence, or with `raw`, one a document.
    findings: Findings
    raw: bool

    @property
    def name(self) -> str:
        return self.labeller.name if self.labeller else self.task.component


class TrainingData:
    """What an evaluation needs of --train: its word counts, and which sentences it has."""

    def __init__(self, data: Labelled, nlp: Language, options: ReadOptions, task: Task) -> None:
        self.name, self.lexicon = name_of(data), Lexicon()
        options = replace(options, task=task.name, split="train")
        docs = read_gold(data, nlp, options, Findings(), by_sentence=True)
        self.lexicon.add(token.text for doc in docs for token in doc if not token.is_space)
        self._ids = {text_id([doc.text], any_tokens=True) for doc in docs}

    def has(self, doc: Doc) -> bool:
        return text_id([doc.text], any_tokens=True) in self._ids


def blank_example(nlp: Language, gold: Doc, *, raw: bool) -> Example:
    """Pair a gold Doc with its own tokens, or with `raw`, the pipeline's."""
    return Example(tokenize(nlp, gold.text), gold) if raw else make_example(gold)


def prepare_trials(
    nlp: Language, data: Labelled, reading: ReadOptions, *, raw: bool
) -> tuple[list[Trial], list[str]]:
    """A trial for each component whose labels the data holds, and why any other has none.

    With `raw`, the pipeline gets each document's text, and not the file's tokens and sentences.
    """
    data, wanted = reusable(data), _components(nlp, reading.task, "The pipeline")
    trials, reasons, source = list[Trial](), list[str](), name_of(data)
    if any(str(file) == "-" or file.is_fifo() for file in paths_among(data)):
        reasons += (f"{name}: {_READ_ONCE}" for name, _, _ in wanted[1:])
        del wanted[1:]
    split = reading.split if reading.is_scored else "test"
    for name, task, labeller in wanted:
        findings, options = Findings(), replace(reading, task=task.name, split=split)
        try:
            golds = read_gold(data, nlp, options, findings, by_sentence=False)
            trials.append(_make_trial(nlp, task, labeller, golds, findings, raw, source))
        except TaskoovError as error:
            reasons.append(f"{name}: {error}" if len(wanted) > 1 else str(error))
    if not trials:
        raise TaskoovError(" ".join(reasons))
    return trials, reasons


def same_trial(other: Language, name: str, trial: Trial, source: str) -> Trial:
    """The trial for another pipeline, on the same gold Docs."""
    _, task, labeller = _components(other, trial.task.name, name)[0]
    golds = list(DocBin(docs=trial.documents).get_docs(other.vocab))
    try:
        return _make_trial(other, task, labeller, golds, trial.findings, trial.raw, source)
    except TaskoovError as error:
        raise TaskoovError(f"{name} cannot be compared. {error}") from None


def trial_on(nlp: Language, task: str, docs: Sequence[Doc]) -> Trial:
    """The trial for gold documents that were read before, a sentence at a time."""
    _, found, labeller = _components(nlp, task, "The pipeline")[0]
    golds = list(DocBin(docs=docs).get_docs(nlp.vocab))
    return _make_trial(nlp, found, labeller, golds, Findings(), False, None)


def _components(
    nlp: Language, asked: str | None, name: str
) -> list[tuple[str, Task, Labeller | None]]:
    """Our components for the asked task, or else the tasks that the pipeline does by others."""
    found: list[tuple[str, Task, Labeller | None]] = [
        (own.name, own.task, own) for own in find_labellers(nlp)
    ]
    found = [row for row in found if asked in (None, row[1].name)] or [
        (task.component, task, None) for task in tasks_set_by(nlp) if asked in (None, task.name)
    ]
    if not found:
        wanted = f" for --task {asked}" if asked else " to score"
        raise TaskoovError(f"{name} sets no labels{wanted}. Its components are {nlp.pipe_names}.")
    return found


def _make_trial(
    nlp: Language,
    task: Task,
    labeller: Labeller | None,
    documents: Sequence[Doc],
    findings: Findings,
    raw: bool,
    source: str | None,
) -> Trial:
    """With the name of the `source`, the labels are checked against the pipeline's."""
    golds = documents if raw else [part for doc in documents for part in split_sentences(doc)]
    _check_lengths(nlp, golds, source or "The data")
    found = [row.label for gold in golds for row in read_labels(gold, task)]
    if source and not found:
        raise TaskoovError(f"{source}: holds no labels to score. Check --task and --column.")
    if labeller:
        prefix, known = labeller.prefix, task.written_labels(labeller.labels)
    else:
        prefix, known = _try_pipeline(nlp, task, golds, found)
    if source and not task.labels_fit(found, known):
        stranger = next(label for label in found if label not in known)
        theirs = f"such as {min(known)!r}" if known else "which has none"
        raise TaskoovError(
            f"{source}: its labels, such as {stranger!r}, are not the model's, {theirs}. Name the "
            "right column with --column."
        )
    if prefix.upper() == "POS" and not findings.upos:
        copy_tags_to_pos(golds, source or "The data")
    if task.spans_key:
        for gold in golds:
            rename_spans(gold, spans_key(prefix))
    examples = [blank_example(nlp, gold, raw=raw) for gold in golds]
    return Trial(task, labeller, prefix, known, documents, examples, findings, raw)


def _try_pipeline(
    nlp: Language, task: Task, golds: Sequence[Doc], found: Sequence[str]
) -> tuple[str, set[str]]:
    """Find where someone else's pipeline writes labels like the gold ones, and which it gives."""
    sample: list[Doc] = []
    room = _SAMPLE_TOKENS
    for gold in golds:
        if room > 0:
            sample.append(Doc(nlp.vocab, words=[token.text for token in gold[:room]]))
            room -= len(gold)
    docs = list(nlp.pipe(sample))
    given = {
        prefix: {row.label for doc in docs for row in read_labels(doc, task, prefix)}
        for prefix in task.score_prefixes
    }
    prefix = max(given, key=lambda prefix: sum(label in given[prefix] for label in found))
    declared = {label for labels in nlp.pipe_labels.values() for label in labels}
    return prefix, given[prefix] | (declared & set(found)) or declared


def _check_lengths(nlp: Language, golds: Sequence[Doc], source: str) -> None:
    """`nlp.evaluate` tokenizes each text to time it, even if it is given the tokens."""
    longest = max((gold[-1].idx + len(gold[-1].text_with_ws) for gold in golds), default=0)
    if longest > nlp.max_length:
        raise TaskoovError(
            f"{source}: one text has {longest:,} characters, more than the limit of "
            f"{nlp.max_length:,}. Mark where sentences and documents end."
        )
