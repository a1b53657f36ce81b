"""The tables about name lists."""

from benchmarks.figures import Figures, Lines, number, pair, ratio

_FEW_LABELS = {
    "No lists": "small",
    "With lists": "small-names",
    "Random words": "small-random",
    "`--text`": "small-text",
    "`--text` and lists": "small-text-names",
}
_ALL_LABELS = {"No lists": "", "With lists": "names"}


def name_gains(f: Figures) -> Lines:
    for label, corpus, system, variants in (
        ("ncbi-disease, 8,000 tokens", "ncbi-disease", "default", _FEW_LABELS),
        ("twitter15, 8,000 tokens", "twitter15", "default", _FEW_LABELS),
        ("wnut17", "wnut17", "default", _ALL_LABELS),
        ("reddit-drugs", "reddit-drugs", "default", _ALL_LABELS),
        ("reddit-drugs, `pieces`", "reddit-drugs", "pieces", _ALL_LABELS),
    ):
        rows = {title: f.rows(corpus, system, variant) for title, variant in variants.items()}
        yield label, {title: pair(rows.get(title, [])) for title in _FEW_LABELS}


def million_names(f: Figures) -> Lines:
    if row := f.measured("million-names", "twitter15", "default"):
        cells = {
            "More loading": number(row["load_s_with"] - row["load_s_without"], ".2f", " s"),
            "More memory": number(row["peak_mb_with"] - row["peak_mb_without"], ",.0f", " MB"),
            "Cold speed": ratio(row["words_per_s_with"], row["words_per_s_without"]),
        }
        yield "A million names, against none", cells
