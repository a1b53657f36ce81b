"""The table of spans.py's results."""

from benchmarks.figures import Figures, Lines, number

_SCORES = {"f": "F1", "oov_f": "OOV F1", "inner_r": "Inner spans found"}
_NAMES = {"spacy": "spaCy's `spancat`", "ner": "`--task ner`", "spans": "`--task spans`"}


def spans(f: Figures) -> Lines:
    for row in sorted(f.spans, key=lambda row: (row["corpus"], [*_NAMES].index(row["system"]))):
        cells = {title: number(row["test"].get(key), ".1f") for key, title in _SCORES.items()}
        cells["Calibration error"] = number(row["test"].get("ece"), ".3f")
        cells["Words/s"] = number(row.get("words_per_s"), ",.0f")
        cells["Training"] = number(row.get("cpu_s"), ",.0f", " s")
        cells["Step limit"] = number(row.get("max_steps") or None, ",.0f")
        yield f"{row['corpus']}, {_NAMES[row['system']]}", cells
