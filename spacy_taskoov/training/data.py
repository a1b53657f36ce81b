"""Reading and checking the gold data of a run."""

from typing import NamedTuple

from spacy.language import Language
from spacy.tokens import Doc

from spacy_taskoov.corpora import Findings
from spacy_taskoov.corpora.checks import check_data
from spacy_taskoov.corpora.holdout import hold_out
from spacy_taskoov.report.given import Labelled, name_of, read_gold
from spacy_taskoov.training.options import RunOptions


class Data(NamedTuple):
    train: list[Doc]
    dev: list[Doc]
    upos: bool  # Are the tags Universal POS tags?


def read_data(train: Labelled, dev: "Labelled | None", nlp: Language, options: RunOptions) -> Data:
    """Read and check the gold documents. With no dev data, a tenth of them is held out."""
    splits, upos, task = [], True, options.task
    for data in (train,) if dev is None else (train, dev):
        findings = Findings()
        splits.append(read_gold(data, nlp, options.reading, findings, by_sentence=False))
        options.say(f"{name_of(data)}: {findings.size(task)}.", *findings.lines())
        upos &= findings.upos
    if dev is None:
        check_data(splits[0], None, task)
        splits = list(hold_out(splits[0], seed=options.seed))
        options.say(f"No dev file was given, so {sum(map(len, splits[1])):,} tokens are held out.")
    options.say(*(f"Warning: {line}" for line in check_data(splits[0], splits[1], task)))
    return Data(splits[0], splits[1], upos and any(doc.has_annotation("POS") for doc in splits[0]))
