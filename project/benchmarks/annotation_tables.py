"""The tables of the annotation loop's studies."""

from collections.abc import Iterator

from benchmarks.figures import Figures, Lines, mean, number
from benchmarks.results import Row


def no_labels(f: Figures) -> Lines:
    columns = {
        "30% list alone": ("no-labels", "list"),
        "`default`": ("no-labels", "model"),
        "`distilled`": ("no-labels-distilled", "model"),
        "80% list alone": ("no-labels-80", "list"),
        "`default`, 80% list": ("no-labels-80", "model"),
    }
    for corpus, _ in _by_corpus(f, "no-labels"):
        found = {study: dict(_by_corpus(f, study)).get(corpus, []) for study, _ in columns.values()}
        yield corpus, {title: _cell(found[study], key) for title, (study, key) in columns.items()}


def distilled(f: Figures) -> Lines:
    sizes = {"Labelled": "gold_tokens", "Text": "text_tokens"}
    scores = {"OOV": "oov", "All": "all", "All, first part": "part", "Annotator": "annotator_part"}
    for corpus, rows in _by_corpus(f, "distilled"):
        cells = {title: _cell(rows, key, form=",.0f") for title, key in sizes.items()}
        cells |= {title: _cell(rows, key) for title, key in scores.items()}
        seconds = mean(rows, "cpu_s")
        cells["Time"] = number(seconds and seconds / 60, ".0f", " min")
        yield corpus, cells | {"Peak memory": number(mean(rows, "peak_mb"), ",.0f", " MB")}


def suspects(f: Figures) -> Lines:
    for study, title in (("changed-types", "type changed"), ("deleted-entities", "deleted")):
        for corpus, rows in _by_corpus(f, study):
            cells = {"Spoilt entities": _cell(rows, "spoilt", form=".0f")}
            cells["Spoilt, % of as many top suspects"] = _cell(rows, "top")
            yield f"{corpus}, {title}", cells | {"Listed at all, %": _cell(rows, "listed")}


def uncertainty(f: Figures) -> Lines:
    columns = {"Before": "before", "Random": "random", "Most uncertain": "uncertain"}
    counts = {"Tokens a record, random": "random_length", "Most uncertain ones": "uncertain_length"}
    for corpus, rows in _by_corpus(f, "uncertainty"):
        cells = {"Seeds": str(len(rows))} | {t: _cell(rows, key) for t, key in columns.items()}
        yield corpus, cells | {t: _cell(rows, key) for t, key in counts.items()}


def going_on(f: Figures) -> Lines:
    models = {
        "First half, PER and LOC": "first",
        "Then the second half, ORG only": "second",
        "Both halves, all three labels": "everything",
    }
    for title, key in models.items():
        yield title, {label: _cell(f.loop, key, label) for label in ("PER", "LOC", "ORG")}


def _by_corpus(f: Figures, study: str) -> Iterator[tuple[str, list[Row]]]:
    rows = [row for row in f.loop if row["study"] == study]
    for corpus in dict.fromkeys(row["corpus"] for row in rows):
        yield corpus, [row for row in rows if row["corpus"] == corpus]


def _cell(rows: list[Row], *path: str, form: str = ".1f") -> str:
    return number(mean(rows, *path), form)
