"""Running a pipeline over a trial, as it is and with one thing changed, leaving no trace in it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example

from spacy_taskoov.corpora.gold import GOLD_ATTRIBUTES, known_spaces
from spacy_taskoov.models.span_groups import copy_spans
from spacy_taskoov.pipeline.labeller import Labeller
from spacy_taskoov.pipeline.labels import match_labels
from spacy_taskoov.pipeline.name_lists import lists_of, without_names
from spacy_taskoov.pipeline.pooled_memory import PooledMemory
from spacy_taskoov.report.evaluation import Trial, blank_example
from spacy_taskoov.scoring import Match
from spacy_taskoov.text.lexicon import Lexicon

EMPTIED_LISTS = "Name lists emptied"


class Variation(NamedTuple):
    name: str
    matches: list[Match]
    part: str = ""  # What the run switches on or off, such as "Student" or "Pooling".
    is_on: bool = False


def label_examples(nlp: Language, examples: Sequence[Example]) -> list[Example]:
    """Labelled copies of the examples."""
    labelled = [Example(example.predicted.copy(), example.reference) for example in examples]
    labels = [label for own in nlp.pipe_labels.values() for label in own]
    # A Doc of another vocab cannot show a span unless that vocab has its label.
    for vocab in {id(example.x.vocab): example.x.vocab for example in labelled}.values():
        for label in labels:
            vocab.strings.add(label)
    try:
        for example, doc in zip(labelled, nlp.pipe(eg.predicted for eg in labelled), strict=True):
            example.predicted = doc
    finally:
        for memory in _memories(nlp):
            memory.score(labelled)  # This takes the Docs out of it again.
    return labelled


def memories_of(nlp: Language, labeller: Labeller) -> list[PooledMemory]:
    """The memories whose vectors the labeller reads."""
    return _memories(nlp) if labeller.model.attrs["pooled_width"] else []


def run_variations(nlp: Language, trial: Trial, lexicon: Lexicon | None) -> Iterator[Variation]:
    """The student, the pooling and the name lists each switched, then the text in either case."""
    labeller = trial.labeller
    assert labeller is not None

    def run(examples: Sequence[Example]) -> list[Match]:
        return match_labels(label_examples(nlp, examples), trial.task, trial.prefix, lexicon)

    def switch(part: str, is_on: bool, owners: Sequence[dict], key: str, value: Any) -> Variation:
        with ExitStack() as undo:
            for owner in owners:
                undo.callback(owner.__setitem__, key, owner[key])
                owner[key] = value
            return Variation(f"{part} {'on' if is_on else 'off'}", run(trial.examples), part, is_on)

    if (below := labeller.effective_replace_below) is not None:
        yield switch("Student", not below, [labeller.cfg], "replace_below", 0 if below else 1)
    if memories := memories_of(nlp, labeller):
        is_on = not any(memory.use_memory for memory in memories)
        yield switch("Pooling", is_on, list(map(vars, memories)), "use_memory", is_on)
    if lists_of(labeller.network):
        with without_names(labeller.model):
            matches = run(trial.examples)
        yield Variation(EMPTIED_LISTS, matches)
    for name, recase in (("Lower-cased text", str.lower), ("Upper-cased text", str.upper)):
        golds = (_recased(example.reference, recase) for example in trial.examples)
        yield Variation(name, run([blank_example(nlp, gold, raw=trial.raw) for gold in golds]))


def _memories(nlp: Language) -> list[PooledMemory]:
    return [component for _, component in nlp.pipeline if isinstance(component, PooledMemory)]


def _recased(gold: Doc, recase: Callable[[str], str]) -> Doc:
    doc = Doc(gold.vocab, words=[recase(token.text) for token in gold], spaces=known_spaces(gold))
    copy_spans(gold, [doc])
    return doc.from_array(GOLD_ATTRIBUTES, gold.to_array(GOLD_ATTRIBUTES))  # type: ignore[arg-type]
