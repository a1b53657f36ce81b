"""Reading and checking the gold data of a run."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from spacy.attrs import POS
from spacy.language import Language
from spacy.tokens import Doc

from spacy_taskoov.annotators.older_model import fill_in_labels
from spacy_taskoov.corpora import Findings, ReadOptions
from spacy_taskoov.corpora.align.tokenizers import tokenizer_notes
from spacy_taskoov.corpora.checks.faults import check_data
from spacy_taskoov.corpora.checks.overlap import overlap_warning
from spacy_taskoov.corpora.given import Labelled, read_gold
from spacy_taskoov.corpora.gold import copy_tags_to_pos
from spacy_taskoov.corpora.holdout import hold_out
from spacy_taskoov.corpora.reading import name_of
from spacy_taskoov.pipeline.labels import read_labels
from spacy_taskoov.tasks import get_task
from spacy_taskoov.training.options import RunOptions
from spacy_taskoov.training.start import Start

_NAMED_LABELS = 10


class Data(NamedTuple):
    train: list[Doc]
    dev: list[Doc]  # Empty if the model is to learn all of the labels.
    is_gold: bool = True  # False if name lists made the labels, so that no score can be given.

    @property
    def upos(self) -> bool:
        """Are all of the tags Universal POS tags?"""
        tagged = [doc for doc in (*self.train, *self.dev) if doc.has_annotation("TAG")]
        return bool(tagged) and all(doc.has_annotation("POS") for doc in tagged)


def read_data(
    train: Labelled,
    dev: "Labelled | None",
    nlp: Language,
    options: RunOptions,
    start: Start | None = None,
) -> Data:
    """Read and check the gold documents, and say what each file is used for."""

    def read(role: str, data: Labelled, reading: ReadOptions, findings: Findings) -> list[Doc]:
        docs = read_gold(data, nlp, reading, findings, by_sentence=False)
        options.say(f"{role}: {name_of(data)}: {findings.size(options.task)}.")
        options.say(*findings.summary(), *findings.lines())
        if reading is options.reading:
            options.say(*tokenizer_notes(docs, nlp, get_task(options.task), findings))
            if (left_out := findings.totals["unlabelled texts"]) and not options.text:
                options.say(
                    f"{left_out:,} of its texts have no labels. They are good for learning rare "
                    f"words: add --text {name_of(data)}"
                )
        return docs

    docs = read("Training data", train, options.reading, found := Findings())
    if dev is None and found.has_dev_split:
        dev = train
    for_dev = replace(options.reading, split="dev")
    held = None if dev is None else read("Dev data", dev, for_dev, Findings())
    return split_data(docs, held, options, start)


def split_data(
    train: list[Doc], dev: list[Doc] | None, options: RunOptions, start: Start | None = None
) -> Data:
    """Check the documents. With no `dev`, some are held out only if `dev_share` asks for it."""
    if dev is None and options.dev_share:
        check_data(train, None, options.task, options.reading.outside)
        train, dev = _hold_out(train, options.dev_share, options.seed, start)
        later = "They are learned afterwards." if options.refit else "--refit learns them too."
        options.say(f"{sum(map(len, dev)):,} tokens are held out as the dev set. {later}")
    warnings = check_data(train, dev, options.task, options.reading.outside)
    if start and dev:
        place = f"the training data of {start.name}"
        warnings += overlap_warning(dev, start.has_trained_on, place, "dev")
    options.say(*(f"Warning: {line}" for line in warnings))
    return Data(train, dev or [])


def fit_to_model(data: Data, start: Start, options: RunOptions) -> None:
    """Change the gold Docs as a component that goes on training needs them."""
    writes_pos = start.labeller and POS in start.labeller.attributes
    if writes_pos and "TAG" in get_task(options.task).attributes and not data.upos:
        copy_tags_to_pos([*data.train, *data.dev], "The data")
    _keep_old_labels(data, start, options)


def _keep_old_labels(data: Data, start: Start, options: RunOptions) -> None:
    """Where the data lacks some of the model's kinds of entity, keep it from unlearning them."""
    task, labeller = get_task(options.task), start.labeller
    if labeller is None or not task.labels_spans:
        return
    in_train, in_dev = (
        {row.label for doc in docs for row in read_labels(doc, task, labeller.prefix)}
        for docs in (data.train, data.dev)
    )
    if absent := set(labeller.labels) - in_train:
        counts = fill_in_labels(start.nlp, labeller, data.train, absent, learn=True)
        if data.dev and absent - in_dev:
            fill_in_labels(start.nlp, labeller, data.dev, absent - in_dev, learn=False)
        listed = ", ".join(sorted(absent)[:_NAMED_LABELS])
        if len(absent) > _NAMED_LABELS:
            listed += "..."
        options.say(
            f"The training data has no {listed}. So that the model keeps them, it learns "
            f"{counts['entities']:,} such {task.items} that {start.name} finds there, and "
            f"{counts['tokens']:,} tokens that may be more are left unlabelled."
        )


def _hold_out(
    docs: Sequence[Doc], share: float, seed: int, start: Start | None
) -> tuple[list[Doc], list[Doc]]:
    """Hold out documents that are new to the starting model, if there are enough of them."""
    old, new = list[Doc](), list[Doc]()
    for doc in docs:
        (old if start and start.has_trained_on(doc) else new).append(doc)
    wanted, available = share * sum(map(len, docs)), sum(map(len, new))
    if not old or available < wanted / 2 or len(new) < 2:
        return hold_out(docs, seed=seed, share=share)
    kept, held = hold_out(new, seed=seed, share=min(0.5, wanted / available))
    return old + kept, held
