"""The tables of the annotation loop's studies."""

from collections.abc import Iterator

from benchmarks.figures import Figures, Lines, mean, number
from benchmarks.results import Row


def small_dev(f: Figures) -> Lines:
    columns = {
        "F1, tuned freely": "plain_f1",
        "F1, shrunk": "shrunk_f1",
        "Calibration error, tuned freely": "plain_ece",
        "Calibration error, shrunk": "shrunk_ece",
    }
    for corpus, rows in _by_corpus(f, "small-dev"):
        cells = {title: _cell(rows, key) for title, key in columns.items()}
        runs = dict(_by_corpus(f, "refit")).get(corpus, [])
        cells["F1 without `--refit`"] = _cell(runs, "plain")
        yield corpus, cells | {"F1 with it": _cell(runs, "refit")}


def suspects(f: Figures) -> Lines:
    for study, title in (("changed-types", "type changed"), ("deleted-entities", "deleted")):
        for corpus, rows in _by_corpus(f, study):
            cells = {"Spoilt entities": _cell(rows, "spoilt", form=".0f")}
            cells["Spoilt, % of as many top suspects"] = _cell(rows, "top")
            yield f"{corpus}, {title}", cells | {"Listed at all, %": _cell(rows, "listed")}


def uncertainty(f: Figures) -> Lines:
    columns = {"Before": "before", "Random": "random", "Most uncertain": "uncertain"}
    counts = {"Errors expected": "expected", "Errors made": "errors"}
    for corpus, rows in _by_corpus(f, "uncertainty"):
        cells = {"Seeds": str(len(rows))} | {t: _cell(rows, key) for t, key in columns.items()}
        yield corpus, cells | {t: _cell(rows, key, form=",.0f") for t, key in counts.items()}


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
