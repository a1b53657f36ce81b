"""Everything that the page shows of one component."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple

from spacy.language import Language
from spacy.tokens import Span
from spacy.training import Example

from spacy_taskoov.corpora import Findings
from spacy_taskoov.pipeline.explaining import Explanation
from spacy_taskoov.pipeline.labeller import Labeller
from spacy_taskoov.report import tables
from spacy_taskoov.report.comparison import Comparison
from spacy_taskoov.report.confidence import calibration_curves
from spacy_taskoov.report.drawing import Drawing, Painter
from spacy_taskoov.report.evaluation import Trial
from spacy_taskoov.report.mistakes import Mistake, choose_listed
from spacy_taskoov.report.outcome import Outcome
from spacy_taskoov.report.plain_text import inner_remark, unscored_remark
from spacy_taskoov.report.runs import EMPTIED_LISTS, Variation, memories_of, run_variations
from spacy_taskoov.scoring import SUBSETS, Match

_ERRORS = 1000  # Listed for each component.
_CHANGES = 100  # Listed of the mended errors, and as many of the new ones.
_WORDS_AN_ERROR = 3
_SAMPLE_WORDS = 6

Explainer = Callable[[int, Span], list[Explanation]]


class Card(NamedTuple):
    mistake: Mistake
    drawing: Drawing
    subsets: list[str]
    explanations: list[Explanation]


def score_section(outcome: Outcome, findings: Findings, remarks: Sequence[str]) -> dict[str, Any]:
    """The values that every page's templates read from a section, as `s`."""
    matches, has_counts = outcome.matches, outcome.lexicon is not None
    return {
        "outcome": outcome,
        "findings": findings,
        "remarks": [*remarks, *inner_remark(outcome), *unscored_remark(outcome)],
        "bands": tables.frequency_rows(matches, outcome.bootstrap) if has_counts else [],
        "matrix": tables.confusions(matches, [row.name for row in outcome.labels]),
        "curves": calibration_curves(outcome.confidences),
    }


def error_section(
    nlp: Language, trial: Trial, outcome: Outcome, comparison: Comparison | None
) -> dict[str, Any]:
    """What the page of `evaluate` adds: the errors, and what the parts of our component do."""
    mistakes, painter, labeller = outcome.mistakes, Painter(outcome), trial.labeller
    explain, listed = _explainer(labeller, outcome.labelled), choose_listed(mistakes, _ERRORS)
    section = {
        "raw": trial.raw,
        "cards": [_card(mistake, painter, explain) for mistake in listed],
        "kind_options": filter_options((m.kind for m in mistakes), {m.kind for m in listed}),
        "label_options": filter_options(
            (label for mistake in mistakes for label in mistake.labels),
            {label for mistake in listed for label in mistake.labels},
        ),
        "comparison": comparison,
        "changes": _changes(comparison, painter) if comparison else {},
        "replace_below": labeller.effective_replace_below if labeller else None,
    }
    if labeller:
        runs = [
            Variation("As it is", outcome.matches),
            *run_variations(nlp, trial, outcome.lexicon),
        ]
        section["effects"] = tables.effects(runs, outcome.bootstrap)
        section["has_lists"] = any(run.name == EMPTIED_LISTS for run in runs)
        section["has_memory"] = bool(memories_of(nlp, labeller))
        section["words"] = _sample_words(outcome.matches, outcome.labelled, explain)
    return section


def _changes(comparison: Comparison, ours: Painter) -> dict[str, tuple[int, list]]:
    """How many errors were mended and broken, and some of each as both pipelines label them."""
    theirs, found = Painter(comparison.theirs), {}
    for title, mistakes in (("Mended", comparison.mended), ("Broken", comparison.broken)):
        listed = choose_listed(mistakes, _CHANGES)
        found[title] = len(mistakes), [(m, ours.draw(m), theirs.draw(m)) for m in listed]
    return found


def _explainer(labeller: Labeller | None, labelled: Sequence[Example]) -> Explainer:
    """Gives the explanations of the words in an example's reference span, by their characters."""
    if labeller is None or labeller.effective_replace_below is None:
        return lambda number, span: []

    @cache
    def by_start(number: int) -> dict[int, Explanation]:
        return {found.token.idx: found for found in labeller.explain(labelled[number].predicted)}

    def explain(number: int, span: Span) -> list[Explanation]:
        found = by_start(number)
        return [found[token.idx] for token in span if token.idx in found]

    return explain


def _card(mistake: Mistake, painter: Painter, explain: Explainer) -> Card:
    drawing = painter.draw(mistake)
    subsets = [key for key, holds in SUBSETS.items() if holds(mistake.frequency)]
    explanations = explain(mistake.example, drawing.focus)[:_WORDS_AN_ERROR]
    return Card(mistake, drawing, subsets, explanations)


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


def filter_options(
    values: Iterable[str], listed: set[str] | None = None
) -> dict[str, tuple[int, int]]:
    """A filter's values, commonest first, each with a number for the page and its count."""
    common = [pair for pair in Counter(values).most_common() if listed is None or pair[0] in listed]
    return {value: (number, count) for number, (value, count) in enumerate(common)}
