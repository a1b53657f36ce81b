"""Scores as tables for a terminal. Every score comes with its count and its interval."""

from collections.abc import Iterable, Iterator, Sequence

from spacy_taskoov.corpora.gold import known_tokens
from spacy_taskoov.report.comparison import Comparison, Difference
from spacy_taskoov.report.intervals import Estimate
from spacy_taskoov.report.outcome import Outcome
from spacy_taskoov.report.tables import Row

TITLES = {"p": "Precision", "r": "Recall", "f": "F1", "acc": "Accuracy"}
_LABELS = 60  # The commonest ones are printed. The JSON and the report have all.
_INTERVAL = "95% interval"


def score_table(outcome: Outcome) -> Iterator[str]:
    """Each subset of words, then each label or feature."""

    def block(title: str, rows: Iterable[Row], measures: Sequence[str]) -> list[list[str]]:
        head = [title, *(TITLES[m] for m in measures), _INTERVAL, outcome.task.items.capitalize()]
        return [head] + [
            [row.name, *(_points(row.measure(m)) for m in measures), *_evidence(row.score, row)]
            for row in rows
        ]

    subsets = block(outcome.name, outcome.subsets.values(), outcome.task.measures)
    title = "By feature" if outcome.features else "By label"
    yield from _lay_out(subsets, block(title, outcome.features or outcome.labels, "prf"))
    yield from inner_remark(outcome)
    yield from unscored_remark(outcome)


def unscored_remark(outcome: Outcome) -> list[str]:
    """What the score leaves out, if some of the gold text has no labels."""
    tokens = sum(map(len, outcome.golds))
    unknown = tokens - sum(int(known_tokens(gold, outcome.task).sum()) for gold in outcome.golds)
    text = f"Not scored: {unknown:,} of {tokens:,} tokens, which the data leaves unlabelled."
    if outcome.task.labels_spans:
        text += (
            " Errors there do not count, so the score may be too high. If blank tags, or records "
            f"with no field of spans, mean that there are no {outcome.task.items}, pass --blanks "
            "outside."
        )
    return [text] if unknown else []


def inner_remark(outcome: Outcome) -> list[str]:
    """A sentence on nested spans, if the gold data has any."""
    inner = outcome.inner
    text = f"It finds {inner.recall:.1%} of the {inner.tp + inner.fn:,} spans inside a longer span."
    return [text] if len(inner) else []


def difference_table(comparison: Comparison) -> Iterator[str]:
    def block(title: str, rows: Iterable[Difference]) -> list[list[str]]:
        head = [title, "Difference", _INTERVAL, comparison.ours.task.items.capitalize(), ""]
        return [head] + [
            [row.name, _points(row.change and row.change.value, "+")]
            + [*_evidence(row.change, row.ours, "+"), row.verdict]
            for row in rows
        ]

    subsets = block(comparison.ours.name, comparison.subsets.values())
    return _lay_out(subsets, block("By label", comparison.labels))


def interval(estimate: Estimate | None, sign: str = "") -> str:
    if estimate is None or estimate.low is None or estimate.high is None:
        return "-"
    return f"{100 * estimate.low:{sign}.1f} to {100 * estimate.high:{sign}.1f}"


def _evidence(estimate: Estimate | None, row: Row, sign: str = "") -> list[str]:
    return [interval(estimate, sign), f"{row.support:,}"]


def _points(share: float | None, sign: str = "") -> str:
    return "-" if share is None else f"{100 * share:{sign}.2f}"


def _lay_out(subsets: list[list[str]], labels: list[list[str]]) -> Iterator[str]:
    shown = labels[: _LABELS + 1]
    first = max(len(row[0]) for row in (*subsets, *shown))
    for rows in (subsets, shown):
        widths = [max(9, *map(len, column)) + 2 for column in zip(*rows, strict=True)]
        for name, *cells in rows:
            yield (name.ljust(first) + "".join(map(str.rjust, cells, widths[1:]))).rstrip()
        if rows is shown and len(labels) > len(shown):
            yield f"and {len(labels) - len(shown):,} rarer labels"
        yield ""
