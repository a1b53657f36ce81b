"""The gold labels that are most likely to be wrong, and phrases that are labelled in two ways."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
from spacy.tokens import Doc
from spacy.training import Example

from spacy_taskoov.pipeline.labeller import Labeller
from spacy_taskoov.pipeline.probabilities import label_probabilities
from spacy_taskoov.report.labels import known_tokens, read_labels
from spacy_taskoov.report.mistakes import Mistake
from spacy_taskoov.report.outcome import Outcome

# What the model's kind of error means for the gold label, if the model is right.
_KINDS = {
    "Missed": "spurious",
    "Spurious": "missed",
    "Wrong label": "wrong type",
    "Wrong boundary": "wrong boundary",
}
_CONTEXT = 30  # Tokens on each side.
_PHRASE_TOKENS = 10


class Suspect(NamedTuple):
    mistake: Mistake
    score: float

    @property
    def kind(self) -> str:
        return _KINDS.get(self.mistake.kind, "wrong tag")


class Way(NamedTuple):
    """One way in which a phrase is labelled, with the example and token of each mention."""

    label: str | None
    mentions: list[tuple[int, int]]


def doubt_scores(labeller: Labeller, outcome: Outcome) -> list[float]:
    """For each mistake, from 0 to 1: how far the model prefers its own labels to the gold ones.

    It is (1 + P(suggested) - P(given)) / 2, for the labels of all of the mistake's tokens together.
    """
    stretches = [mistake[:3] for mistake in outcome.mistakes]
    given = label_probabilities(labeller, outcome.labelled, stretches)
    own = [Example(example.predicted, example.predicted) for example in outcome.labelled]
    suggested = label_probabilities(labeller, own, stretches)
    known = outcome.task.written_labels(labeller.labels)
    is_known = np.array([known.issuperset(mistake.labels) for mistake in outcome.mistakes], bool)
    return ((1 + suggested - given * is_known) / 2).tolist()


def describe(suspect: Suspect, gold: Doc) -> dict[str, Any]:
    """`start` and `end` count the characters of `context`."""
    mistake = suspect.mistake
    span = gold[mistake.start : mistake.stop]
    context = gold[max(0, span.start - _CONTEXT) : span.end + _CONTEXT]
    row: dict[str, Any] = {"kind": suspect.kind, "text": span.text}
    for name, side in (("given", "gold"), ("suggested", "predicted")):
        matches = [match for match in mistake.matches if getattr(match, side)]
        row[name] = " + ".join(getattr(match, side) for match in matches) or None
        if len(mistake.matches) > 1:
            row[f"{name}_text"] = " + ".join(gold[m.start : m.stop].text for m in matches) or None
    start = span.start_char - context.start_char
    place = {"context": context.text, "start": start, "end": start + len(span.text)}
    return {**row, "score": round(suspect.score, 4), **place}


def phrases_in_two_ways(outcome: Outcome) -> list[tuple[str, list[Way]]]:
    """Each phrase with its ways, commonest first. The most lopsided phrases come first.

    A way with no label is the phrase outside any entity.
    """
    found: dict[tuple[str, ...], dict[str | None, list]] = defaultdict(lambda: defaultdict(list))
    sentences = [[token.text for token in gold] for gold in outcome.golds]
    is_free = []
    for number, (gold, words) in enumerate(zip(outcome.golds, sentences, strict=True)):
        is_free.append(known_tokens(gold, outcome.task) & outcome.task.labels_spans)
        for start, stop, label, _ in read_labels(gold, outcome.task, outcome.prefix):
            found[tuple(words[start:stop])][label].append((number, start))
            is_free[-1][start:stop] = False
    firsts = {phrase[0] for phrase in found}
    for number, (words, free) in enumerate(zip(sentences, is_free, strict=True)):
        for start in (i for i in np.flatnonzero(free).tolist() if words[i] in firsts):
            for stop in range(start + 1, min(len(words), start + _PHRASE_TOKENS) + 1):
                if not free[stop - 1]:
                    break
                if (phrase := tuple(words[start:stop])) in found:
                    found[phrase][None].append((number, start))
    phrases = [
        (" ".join(phrase), sorted(map(Way._make, ways.items()), key=lambda w: -len(w.mentions)))
        for phrase, ways in found.items()
        if len(ways) > 1
    ]
    return sorted(phrases, key=lambda row: -len(row[1][0].mentions) / len(row[1][-1].mentions))
