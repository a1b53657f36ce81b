"""Everything that the page shows of one labeller."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple

from spacy.language import Language
from spacy.tokens import Span
from spacy.training import Example

from spacy_taskoov.pipeline.explaining import Explanation
from spacy_taskoov.pipeline.labeller import Labeller
from spacy_taskoov.report import tables
from spacy_taskoov.report.confidence import calibration_curves, find_confidences
from spacy_taskoov.report.drawing import Drawing, Painter
from spacy_taskoov.report.evaluation import Trial
from spacy_taskoov.report.mistakes import Mistake, choose_listed, find_mistakes
from spacy_taskoov.report.runs import (
    Variation,
    find_matches,
    label_examples,
    memories_of,
    reach_of,
    run_variations,
)
from spacy_taskoov.scoring import SUBSETS, Match

_WORDS_AN_ERROR = 3
_SAMPLE_WORDS = 6

Explainer = Callable[[int, Span], list[Explanation]]


class Card(NamedTuple):
    mistake: Mistake
    drawing: Drawing
    subsets: list[str]
    explanations: list[Explanation]


def build_section(nlp: Language, trial: Trial) -> dict[str, Any]:
    """The values that the templates read from a section, as `s`."""
    labeller, labelled = trial.labeller, label_examples(nlp, trial.examples)
    matches, lengths = find_matches(labeller, labelled), [len(eg.reference) for eg in labelled]
    runs = [Variation("As it is", matches), *run_variations(nlp, trial)]
    labels, confidences = tables.label_rows(matches), find_confidences(labeller, labelled, matches)
    mistakes, explain = find_mistakes(matches, trial.task), _explainer(labeller, labelled)
    painter = Painter(labeller, labelled, matches, confidences)
    cards = [_card(mistake, painter, explain) for mistake in choose_listed(mistakes)]
    return {
        "name": labeller.name,
        "labels_spans": trial.task.labels_spans,
        "raw": trial.raw,
        "totals": trial.findings.totals,
        "notes": list(trial.findings.lines()),
        "reach": reach_of(labeller),
        "has_memory": bool(memories_of(nlp, labeller)),
        "subsets": tables.subset_rows(matches, lengths),
        "bands": tables.frequency_rows(matches, lengths),
        "comparisons": tables.compare(runs, lengths),
        "labels": labels,
        "matrix": tables.confusions(matches, [row.name for row in labels]),
        "curves": calibration_curves(confidences),
        "words": _sample_words(matches, labelled, explain),
        "mistakes": len(mistakes),
        "cards": cards,
        "kind_options": _options((m.kind for m in mistakes), {c.mistake.kind for c in cards}),
        "label_options": _options(
            (label for mistake in mistakes for label in mistake.labels),
            {label for card in cards for label in card.mistake.labels},
        ),
    }


def _explainer(labeller: Labeller, labelled: Sequence[Example]) -> Explainer:
    """Gives the explanations of the words in an example's reference span, by their characters."""

    @cache
    def by_start(number: int) -> dict[int, Explanation]:
        return {found.token.idx: found for found in labeller.explain(labelled[number].predicted)}

    def explain(number: int, span: Span) -> list[Explanation]:
        found = by_start(number)
        return [found[token.idx] for token in span if token.idx in found]

    return explain if reach_of(labeller) is not None else lambda number, span: []


def _card(mistake: Mistake, painter: Painter, explain: Explainer) -> Card:
    drawing = painter.draw(mistake)
    subsets = [key for key, holds in SUBSETS.items() if holds(mistake.frequency)]
    return Card(
        mistake, drawing, subsets, explain(mistake.example, drawing.focus)[:_WORDS_AN_ERROR]
    )


def _sample_words(
    matches: Sequence[Match], labelled: Sequence[Example], explain: Explainer
) -> list[tuple[Match, Explanation]]:
    """Unseen words with a gold label, evenly spaced through the file, whether right or wrong."""
    unseen = [match for match in matches if match.gold and not match.frequency]
    sample = {}
    for match in unseen[:: max(1, len(unseen) // _SAMPLE_WORDS)][:_SAMPLE_WORDS]:
        span = labelled[match.example].reference[match.start : match.stop]
        if found := explain(match.example, span):
            rarest = min(found, key=lambda explanation: explanation.frequency)
            sample[rarest.token.text] = (match, rarest)
    return list(sample.values())


def _options(values: Iterable[str], listed: set[str]) -> dict[str, tuple[int, int]]:
    """A filter's values, commonest first, each with a number for the page and its count."""
    common = [pair for pair in Counter(values).most_common() if pair[0] in listed]
    return {value: (number, count) for number, (value, count) in enumerate(common)}
