"""The texts that a trained model is scored on, and the one scorer for every system.

A view is a text's name and, after a slash, perhaps a change of setting: "test/student-off".
"""

import random
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from itertools import accumulate

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.training import Example

from benchmarks.data import Data, words_of
from benchmarks.results import Row
from spacy_taskoov.pipeline.adapting import adapted_to
from spacy_taskoov.pipeline.loading import find_labellers
from spacy_taskoov.pipeline.pooled_memory import PooledMemory
from spacy_taskoov.scoring import SUBSETS, Match, match_entities, match_tags, tally
from spacy_taskoov.text.lexicon import OOV_BELOW, Lexicon

_SETTINGS: dict[str, dict[str, int]] = {
    "": {},
    "adapted": {},  # The memory reads the text's words first.
    "student-off": {"replace_below": 0},
    "all-oov": {"replace_below": OOV_BELOW},
    "mentions-off": {"mention_weight": 0},
}
_BINS = 10

_TEXTS: dict[str, Callable[[Data, Lexicon], list[Doc]]] = {
    "dev": lambda data, _: data.sentences("dev"),
    "test": lambda data, _: data.sentences("test"),
    "unused": lambda data, lexicon: _unused(data.sentences("train"), lexicon),
    "lower": lambda data, _: [_recase(doc, str.lower) for doc in data.sentences("test")],
    "upper": lambda data, _: [_recase(doc, str.upper) for doc in data.sentences("test")],
    "swapped": lambda data, lexicon: swap_names(data.sentences("test"), lexicon),
    "articles": lambda data, _: data.documents("test"),
    "marked": lambda data, _: data.documents("test"),  # With their sentence starts.
    "marked-dev": lambda data, _: data.documents("dev"),
}


def score_view(nlp: Language, view: str, data: Data, lexicon: Lexicon) -> Row:
    """F1 or accuracy in percent, overall and by subset; gold counts; and calibration errors."""
    text, _, setting = view.partition("/")
    golds = _TEXTS[text](data, lexicon)
    with ExitStack() as stack:
        for labeller in find_labellers(nlp) if setting == "adapted" else ():
            stack.enter_context(adapted_to(labeller, golds))
        examples = _predict(nlp, golds, _SETTINGS[setting], marked=text.startswith("marked"))
    is_ner = data.task == "ner"
    found = match_entities(examples, lexicon) if is_ner else match_tags(examples, lexicon, "TAG")
    subsets = {"all": list(found)}
    subsets |= {
        k: [m for m in subsets["all"] if holds(m.frequency)] for k, holds in SUBSETS.items()
    }
    scores: Row = {k: round(100 * tally(ms).fscore, 2) if ms else None for k, ms in subsets.items()}
    if not setting:
        for key in ("all", "oov"):
            scores[f"{key}_gold"] = sum(match.gold is not None for match in subsets[key])
            if is_ner and find_labellers(nlp):
                scores[f"{key}_ece"] = _entity_calibration(subsets[key], examples)
    return scores


def calibration_error(confidences: Sequence[float], correct: Sequence[bool]) -> float:
    """The gap between confidence and precision, averaged over ten bins of equal width."""
    bins = np.minimum((np.array(confidences) * _BINS).astype(int), _BINS - 1)
    gaps = np.bincount(bins, weights=np.subtract(confidences, correct))
    return round(float(np.abs(gaps).sum()) / len(bins), 4)


def swap_names(sentences: Sequence[Doc], lexicon: Lexicon) -> list[Doc]:
    """Replace each entity by a random one of its label, none of whose words training has seen."""
    unseen, choose = defaultdict(list), random.Random(0).choice
    for span in (span for doc in sentences for span in doc.ents):
        if all(lexicon.is_unseen(token.text) for token in span):
            unseen[span.label_].append([token.text for token in span])
    swapped = []
    for doc in sentences:
        old, words, spans, done = words_of(doc), [], [], 0
        for span in doc.ents:
            name = choose(unseen[span.label_] or [old[span.start : span.end]])
            words += old[done : span.start] + name
            spans.append((len(words) - len(name), len(words), span.label_))
            done = span.end
        new = Doc(doc.vocab, words=words + old[done:])
        new.ents = [Span(new, *span) for span in spans]
        swapped.append(new if spans else doc)
    return swapped


def _unused(sentences: Sequence[Doc], lexicon: Lexicon) -> list[Doc]:
    """Every third of the sentences after those that the lexicon has counted."""
    counted = bisect_left(list(accumulate(map(len, sentences))), lexicon.counts.total())
    return list(sentences[counted + 1 :: 3])


def _recase(doc: Doc, change: Callable[[str], str]) -> Doc:
    labels: list[int | str] = ["ENT_IOB", "ENT_TYPE", "TAG"]
    new = Doc(doc.vocab, words=[change(token.text) for token in doc])
    return new.from_array(labels, doc.to_array(labels))  # type: ignore[arg-type]


def _predict(
    nlp: Language, golds: Sequence[Doc], settings: dict[str, int], *, marked: bool
) -> list[Example]:
    for labeller in find_labellers(nlp):
        own = nlp.get_pipe_config(labeller.name)
        labeller.cfg |= {key: own[key] for keys in _SETTINGS.values() for key in keys} | settings
    docs = [Doc(nlp.vocab, words=words_of(gold)) for gold in golds]
    if marked:
        for doc, gold in zip(docs, golds, strict=True):
            doc.from_array(["SENT_START"], gold.to_array("SENT_START"))  # type: ignore[arg-type]
    examples = [Example(doc, gold) for doc, gold in zip(nlp.pipe(docs), golds, strict=True)]
    for _, component in nlp.pipeline:
        if isinstance(component, PooledMemory):
            component.score(examples)  # Takes this text out of the memory again.
    return examples


def _entity_calibration(matches: Sequence[Match], examples: Sequence[Example]) -> float | None:
    found = [match for match in matches if match.predicted]
    confidences = [examples[m.example].predicted[m.start : m.stop]._.ent_score for m in found]
    return calibration_error(confidences, [m.gold == m.predicted for m in found]) if found else None
