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

_CHANGES = 100  # Listed of the mended errors, and as many of the new ones.
_WORDS_AN_ERROR = 3
_SAMPLE_WORDS = 6

Explainer = Callable[[int, Span], list[Explanation]]


class Card(NamedTuple):
    mistake: Mistake
    drawing: Drawing
    subsets: list[str]
    explanations: list[Explanation]


def build_section(
    outcome: Outcome,
    findings: Findings,
    remarks: Sequence[str],
    pipeline: tuple[Language, Trial] | None = None,
    comparison: Comparison | None = None,
    *,
    lists_errors: bool = True,
) -> dict[str, Any]:
    """The values that the templates read from a section, as `s`.

    Given a `pipeline` with one of our components, the section also shows what its parts do.
    """
    matches, mistakes, painter = outcome.matches, outcome.mistakes, Painter(outcome)
    has_counts, labeller = outcome.lexicon is not None, pipeline and pipeline[1].labeller
    explain = _explainer(labeller, outcome.labelled)
    cards = [
        _card(mistake, painter, explain) for mistake in choose_listed(mistakes) if lists_errors
    ]
    section = {
        "name": outcome.name,
        "items": outcome.task.items,
        "labels_spans": outcome.task.labels_spans,
        "raw": bool(pipeline and pipeline[1].raw),
        "totals": findings.totals,
        "notes": list(findings.lines()),
        "remarks": [*remarks, *inner_remark(outcome), *unscored_remark(outcome)],
        "subsets": list(outcome.subsets.values()),
        "bands": tables.frequency_rows(matches, outcome.bootstrap) if has_counts else [],
        "labels": outcome.labels,
        "features": outcome.features,
        "matrix": tables.confusions(matches, [row.name for row in outcome.labels]),
        "curves": calibration_curves(outcome.confidences),
        "mistakes": len(mistakes),
        "cards": cards,
        "kind_options": filter_options((m.kind for m in mistakes), {c.mistake.kind for c in cards}),
        "label_options": filter_options(
            (label for mistake in mistakes for label in mistake.labels),
            {label for card in cards for label in card.mistake.labels},
        ),
        "comparison": comparison,
        "changes": _changes(comparison, painter) if comparison else {},
        "effects": [],
        "reach": None,
        "words": [],
        "suspects": None,
    }
    if pipeline and labeller:
        runs = [Variation("As it is", matches), *run_variations(*pipeline, outcome.lexicon)]
        section["effects"] = tables.effects(runs, outcome.bootstrap)
        section["reach"] = labeller.effective_replace_below
        section["has_lists"] = any(run.name == EMPTIED_LISTS for run in runs)
        section["has_memory"] = bool(memories_of(pipeline[0], labeller))
        section["words"] = _sample_words(matches, outcome.labelled, explain)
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


def filter_options(
    values: Iterable[str], listed: set[str] | None = None
) -> dict[str, tuple[int, int]]:
    """A filter's values, commonest first, each with a number for the page and its count."""
    common = [pair for pair in Counter(values).most_common() if listed is None or pair[0] in listed]
    return {value: (number, count) for number, (value, count) in enumerate(common)}
