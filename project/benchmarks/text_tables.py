"""The tables about unlabelled text."""

import statistics
from collections.abc import Sequence

from benchmarks.figures import Figures, Lines, mean, number, score, spread
from benchmarks.jobs import RELEASE, SMALL_TOKENS

_AVERAGED = list(SMALL_TOKENS)[:5]
# Each column's system, variant and view.
_COLUMNS = {
    "Version 0.1.1": (RELEASE, "small", "test"),
    "No text": ("default", "small", "test"),
    "No text, adapted": ("default", "small", "test/adapted"),
    "`--text`, student off": ("default", "small-text", "test/student-off"),
    "`--text`": ("default", "small-text", "test"),
    "`--text`, adapted": ("default", "small-text", "test/adapted"),
}


def text_gains(f: Figures) -> Lines:
    for corpus, tokens in SMALL_TOKENS.items():
        cells = {
            title: spread(f.rows(corpus, system, variant), view)
            for title, (system, variant, view) in _COLUMNS.items()
        }
        seconds = mean(f.rows(corpus, "default", "small-text"), "training", "cpu_s")
        yield f"{corpus}, {tokens:,}", {**cells, "Training": number(seconds, ".0f", " s")}
        if corpus == _AVERAGED[-1]:
            means = {title: number(_mean(f, title)) for title in _COLUMNS}
            yield "Mean of these five", {**means, "Training": number(None)}


def text_headline(f: Figures) -> Lines:
    """Over the corpora that have both the baseline and a run with text."""
    titles = ("Version 0.1.1", "No text", "`--text`", "`--text`, adapted")
    done = [c for c in _AVERAGED if _mean(f, titles[0], [c]) and _mean(f, titles[2], [c])]
    cells = {title: number(_mean(f, title, done), ".1f") for title in titles}
    yield f"OOV score, mean of {len(done)} corpora", cells


def text_scale(f: Figures) -> Lines:
    for row in (row for row in f.speed if row["measure"] == "text-scale"):
        cells = {
            "Read, words/s": number(row["read_per_s"], ",.0f"),
            "Predicted, words/s": number(row["predicted_per_s"], ",.0f"),
            "Peak RAM": number(row["peak_mb"], ",.0f", " MB"),
            "Added on disk": number(row["added_mb"], ".1f", " MB"),
            "Words kept": number(row["words"], ",.0f"),
        }
        yield f"{int(row['variant']):,} words", cells


def _mean(f: Figures, column: str, corpora: Sequence[str] = _AVERAGED) -> float | None:
    system, variant, view = _COLUMNS[column]
    scores = [score(f.rows(corpus, system, variant), view) for corpus in corpora]
    return None if None in scores or not scores else statistics.mean(scores)
