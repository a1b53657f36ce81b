"""The tables of morphology.py's results."""

from benchmarks.figures import Figures, Lines, name, number

_SCORES = {
    "morph_acc": "Features",
    "morph_oov_acc": "OOV",
    "morph_unseen_acc": "Unseen",
    "pos_acc": "POS",
    "both_oov_acc": "Both, OOV",
}
_LABELS = {"ner": "entity labels", "tagger": "tags"}


def morphology(f: Figures) -> Lines:
    for row in (row for row in f.morphology if row["measure"] == "accuracy"):
        test = row["test"]
        cells = {title: number(test.get(key), ".1f") for key, title in _SCORES.items()}
        cells["Calibration error"] = number(test.get("ece"), ".3f")
        cells["Words/s"] = number(test["words_per_s"], ",.0f")
        cells["Step limit"] = number(row.get("max_steps") or None, ",.0f")
        cells["Training"] = number(row.get("cpu_s"), ",.0f", " s")
        yield f"{row['corpus']}, {name(row['system'])}", cells


def many_labels(f: Figures) -> Lines:
    rows = [row for row in f.morphology if row["measure"] == "labels"]
    for row in sorted(rows, key=lambda row: (row["system"].split()[0], row["labels"])):
        cells = {key.title(): number(row[key], ",.0f") for key in ("prediction", "training")}
        cells["Peak memory"] = number(row["peak_mb"], ",.0f", " MB")
        yield f"{row['labels']:,} {_LABELS[row['system'].split()[0]]}", cells
