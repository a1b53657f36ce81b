"""The gold labels that are most likely to be wrong, and phrases that are labelled in two ways."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from spacy.tokens import Doc
from spacy.training import Example

from spacy_taskoov.corpora.gold import known_tokens
from spacy_taskoov.pipeline.labeller import Labeller
from spacy_taskoov.pipeline.labels import read_labels
from spacy_taskoov.pipeline.probabilities import label_probabilities
from spacy_taskoov.report.mistakes import Mistake
from spacy_taskoov.report.outcome import Outcome

# What the model's kind of error means for the gold label, if the model is right.
_KINDS = {
    "Missed": "spurious",
    "Spurious": "missed",
    "Wrong label": "wrong type",
    "Wrong boundary": "wrong boundary",
}
# Fitted roughly to entities that were spoilt on purpose in two corpora's dev sets. The weights are
# for -log P(given), the log-odds of P(suggested), and the other mentions that agree with each.
_WEIGHTS = (0.3, 0.25, 1.2, -2.0)
_USUAL_PRIOR = -3.5
_PRIORS = {"Wrong boundary": -5.5, "Missed": -6.0}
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


def held_out_probabilities(labeller: Labeller, outcome: Outcome) -> list[tuple[float, float]]:
    """For each mistake: the probability of the given labels on its tokens, and of the suggested."""
    stretches = [mistake[:3] for mistake in outcome.mistakes]
    given = label_probabilities(labeller, outcome.labelled, stretches)
    own = [Example(example.predicted, example.predicted) for example in outcome.labelled]
    suggested = label_probabilities(labeller, own, stretches)
    known = outcome.task.written_labels(labeller.labels)
    is_known = np.array([known.issuperset(mistake.labels) for mistake in outcome.mistakes], bool)
    return list(zip((given * is_known).tolist(), suggested.tolist(), strict=True))


def rank_suspects(
    outcome: Outcome, probabilities: Mapping[Mistake, Sequence[float]]
) -> list[Suspect]:
    """Score each mistake from 0 to 1, and put the likeliest wrong label first.

    A model that has never met a word is often sure and wrong. So the log-odds add up its
    probabilities, how the same words are labelled elsewhere, and how common that kind of slip is.
    """
    votes, suspects = _count_labels(outcome), []
    for mistake, (given, suggested) in probabilities.items():
        rows = list(_other_mentions(mistake, outcome.golds[mistake.example], votes)) or [(0, 0)]
        mentions = np.log1p(2 * np.array(rows)).mean(axis=0)
        evidence = -np.log(max(given, 1e-9)), np.log(max(suggested, 1e-9) / (1.0001 - suggested))
        odds = np.dot(_WEIGHTS, [*evidence, *mentions]) + _PRIORS.get(mistake.kind, _USUAL_PRIOR)
        suspects.append(Suspect(mistake, float(1 / (1 + np.exp(-odds)))))
    return sorted(suspects, key=lambda suspect: (-suspect.score, suspect.mistake[:2]))


def _count_labels(outcome: Outcome) -> Counter[tuple[str, str | None]]:
    """How often each word has each gold label, or None for lying outside any span."""
    votes: Counter[tuple[str, str | None]] = Counter()
    for gold in outcome.golds:
        words, is_free = [token.text for token in gold], known_tokens(gold, outcome.task)
        for start, stop, label, _ in read_labels(gold, outcome.task, outcome.prefix):
            votes.update((word, label) for word in words[start:stop])
            is_free[start:stop] = False
        votes.update((word, None) for word in compress(words, is_free))
    return votes


def _other_mentions(
    mistake: Mistake, gold: Doc, votes: Counter[tuple[str, str | None]]
) -> Iterator[tuple[int, int]]:
    """For each disputed token: its word's other mentions with the suggested and the given label."""
    labels: dict[int, tuple[set[str], set[str]]] = defaultdict(lambda: (set(), set()))
    for match in mistake.matches:
        for i in range(match.start, match.stop):
            for side, label in zip(labels[i], (match.gold, match.predicted), strict=True):
                side.update([label] if label else [])
    for i, (given, suggested) in labels.items():
        if given != suggested:
            new, old = min(suggested - given, default=None), min(given - suggested, default=None)
            yield votes[gold[i].text, new], max(0, votes[gold[i].text, old] - 1)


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
