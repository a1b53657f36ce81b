"""Running a pipeline over a trial, as it is and with one thing changed, leaving no trace in it."""

from collections.abc import Callable, Iterator, MutableMapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example

from spacy_taskoov.pipeline.explaining import student_reach
from spacy_taskoov.pipeline.labeller import Labeller
from spacy_taskoov.pipeline.pooled_memory import PooledMemory
from spacy_taskoov.report.evaluation import Trial, blank_example
from spacy_taskoov.scoring import Match, match_entities, match_tags

_GOLD = ["SENT_START", "ENT_IOB", "ENT_TYPE", "TAG", "POS"]


class Variation(NamedTuple):
    name: str
    matches: list[Match]


def label_examples(nlp: Language, examples: Sequence[Example]) -> list[Example]:
    """Labelled copies of the examples."""
    labelled = [Example(example.predicted.copy(), example.reference) for example in examples]
    try:
        for example, doc in zip(labelled, nlp.pipe(eg.predicted for eg in labelled), strict=True):
            example.predicted = doc
    finally:
        for memory in _memories(nlp):
            memory.score(labelled)  # This takes the Docs out of it again.
    return labelled


def find_matches(labeller: Labeller, labelled: Sequence[Example]) -> list[Match]:
    if labeller.task == "ner":
        return list(match_entities(labelled, labeller.lexicon))
    return list(match_tags(labelled, labeller.lexicon, labeller.prefix.upper()))


def reach_of(labeller: Labeller) -> int | None:
    """The count below which the student replaces words, or None if there is no trained one."""
    return student_reach(labeller.model, labeller.cfg["replace_below"])


def memories_of(nlp: Language, labeller: Labeller) -> list[PooledMemory]:
    """The memories whose vectors the labeller reads."""
    return _memories(nlp) if labeller.model.attrs["pooled_width"] else []


def run_variations(nlp: Language, trial: Trial) -> Iterator[Variation]:
    """The student and the pooling each switched the other way, then the text in either case."""
    labeller = trial.labeller

    def run(name: str, examples: Sequence[Example] = trial.examples) -> Variation:
        return Variation(name, find_matches(labeller, label_examples(nlp, examples)))

    if (reach := reach_of(labeller)) is not None:
        with _setting([labeller.cfg], "replace_below", 0 if reach else 1):
            variation = run("Student off" if reach else "Student on")
        yield variation
    if memories := memories_of(nlp, labeller):
        pools = any(memory.use_memory for memory in memories)
        with _setting([vars(memory) for memory in memories], "use_memory", not pools):
            variation = run("Pooling off" if pools else "Pooling on")
        yield variation
    for name, recase in (("Lower-cased text", str.lower), ("Upper-cased text", str.upper)):
        golds = (_recased(example.reference, recase) for example in trial.examples)
        yield run(name, [blank_example(nlp, gold, raw=trial.raw) for gold in golds])


def _memories(nlp: Language) -> list[PooledMemory]:
    return [component for _, component in nlp.pipeline if isinstance(component, PooledMemory)]


@contextmanager
def _setting(owners: Sequence[MutableMapping[str, Any]], key: str, value: Any) -> Iterator[None]:
    with ExitStack() as undo:
        for owner in owners:
            undo.callback(owner.__setitem__, key, owner[key])
            owner[key] = value
        yield


def _recased(gold: Doc, recase: Callable[[str], str]) -> Doc:
    spaces = None if gold.has_unknown_spaces else gold.to_array("SPACY").astype(bool).tolist()
    doc = Doc(gold.vocab, words=[recase(token.text) for token in gold], spaces=spaces)
    return doc.from_array(_GOLD, gold.to_array(_GOLD))
