"""The tables about few labels with no dev file, and about unlabelled text."""

import statistics
from collections.abc import Sequence

from benchmarks.figures import Figures, Lines, mean, name, number, score, spread
from benchmarks.jobs import CURVE, FEW_LABELS, FEW_TAGS, PICTURED

# Each column's system, variant and view.
_MAIN = {
    "CRFsuite": ("crfsuite", "small", "test"),
    "`default`": ("default", "small", "test"),
    "`--text`": ("default", "small-text", "test"),
    "`--text`, adapted": ("default", "small-text", "test/adapted"),
}
_OTHER_WAYS = {
    "Own loop": ("own-loop", "small", "test"),
    "`spacy train`": ("stock-config", "small", "test"),
}


def no_dev(f: Figures) -> Lines:
    columns = _MAIN | _OTHER_WAYS
    for corpus in (*FEW_LABELS, *FEW_TAGS):
        yield corpus, {k: spread(f.rows(corpus, *v[:2]), v[2], "all") for k, v in columns.items()}
        if corpus == FEW_LABELS[-1]:
            yield "Mean of these four", {k: number(mean_score(f, *v)) for k, v in columns.items()}


def no_dev_headline(f: Figures) -> Lines:
    for label, subset in (("F1", "all"), ("F1 on rare words", "oov")):
        yield label, {k: number(mean_score(f, *v, subset), ".1f") for k, v in _MAIN.items()}


def curve(f: Figures) -> Lines:
    for variant, tokens in CURVE.items():
        systems = ("crfsuite", "default")
        yield f"{tokens:,} tokens", {name(s): number(mean_score(f, s, variant)) for s in systems}


def presets(f: Figures) -> Lines:
    for title, system, variant in (
        ("`default`", "default", "small"),
        ("`default --text`", "default", "small-text"),
        ("`pieces`", "pieces", "small"),
        ("`distilled`", "distilled", "small-text"),
        ("`transformer`", "transformer", "small"),
    ):
        rows = f.rows(PICTURED, system, variant)
        seconds = mean(rows, "training", "cpu_s")
        cells = {
            "F1": number(score(rows, "test", "all"), ".1f"),
            "Training": number(seconds and seconds / 60, ".0f", " min"),
            "Size": number(mean(rows, "training", "mb"), ".0f", " MB"),
        }
        yield title, cells


def estimates(f: Figures) -> Lines:
    for corpus in (*FEW_LABELS, *FEW_TAGS):
        rows = [row for row in f.rows(corpus, "default", "small") if "unused" in row["scores"]]
        found = [(row["estimate"], row["scores"]["unused"]["all"]) for row in rows]
        held = sum(own["low"] <= true <= own["high"] for own, true in found)
        with_text = f.rows(corpus, "default", "small-text")
        cells = {
            "Estimate": number(mean(rows, "estimate", "score"), ".1f"),
            "Unused sentences": number(score(rows, "unused", "all"), ".1f"),
            "Inside the interval": f"{held} of {len(rows)}" if rows else number(None),
            "Calibration error": number(score(rows, "unused", "all_ece"), ".3f"),
            "Training": number(mean(rows, "training", "cpu_s"), ".0f", " s"),
            "With `--text`": number(mean(with_text, "training", "cpu_s"), ".0f", " s"),
        }
        yield corpus, cells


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


def mean_score(
    f: Figures, system: str, variant: str, view: str = "test", subset: str = "all"
) -> float | None:
    """Over the four corpora of entities, or None if one of them lacks it."""
    scores: Sequence = [score(f.rows(c, system, variant), view, subset) for c in FEW_LABELS]
    return None if None in scores else statistics.mean(scores)
