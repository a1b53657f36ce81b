"""Looking up stored results, and writing them as the cells of a table."""

import csv
import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.results import HERE, Row, open_results, open_study

MISSING = "–"
NAMES = {"spacy": "spaCy", "crfsuite": "CRFsuite"}

Lines = Iterator[tuple[str, dict[str, str]]]  # Of a table: each one's label, and cells by heading.


class Figures:
    """Every figure is a mean over the seeds that have it, and None if none has."""

    def __init__(self, folder: Path, corpora: Sequence[str] | None = None) -> None:
        self.accuracy, self.speed = (
            [row for row in results.rows() if not corpora or row["corpus"] in corpora]
            for results in open_results(folder)
        )
        self.morphology, self.spans, self.loop = (
            open_study(folder, study).rows() for study in ("morphology", "spans", "annotation")
        )
        with (HERE / "published.tsv").open(encoding="utf-8", newline="") as file:
            self._published = list(csv.DictReader(file, delimiter="\t"))

    def rows(self, corpus: str, system: str, variant: str = "") -> list[Row]:
        return _select(self.accuracy, corpus=corpus, system=system, variant=variant)

    def measured(self, measure: str, corpus: str, system: str) -> Row:
        return next(iter(_select(self.speed, measure=measure, corpus=corpus, system=system)), {})

    def published(self, split: str, corpus: str, system: str, variant: str = "") -> str:
        """From Tables 1 to 3 of Peng et al. (2019)."""
        found = _select(self._published, corpus=corpus, system=system, variant=variant)
        return found[0][split] if found else MISSING


def name(system: str) -> str:
    return NAMES.get(system, f"`{system}`")


def values(rows: Sequence[Row], *path: str) -> list[float]:
    found: list = list(rows)
    for key in path:
        found = [row[key] for row in found if row.get(key) is not None]
    return found


def mean(rows: Sequence[Row], *path: str) -> float | None:
    found = values(rows, *path)
    return statistics.mean(found) if found else None


def score(rows: Sequence[Row], view: str, subset: str = "oov") -> float | None:
    return mean(rows, "scores", view, subset)


def number(value: float | None, form: str = ".2f", unit: str = "") -> str:
    return MISSING if value is None else f"{value:{form}}{unit}"


def ratio(above: float | None, below: float | None) -> str:
    return number(above / below if above and below else None, ".2f", "×")


def spread(rows: Sequence[Row], view: str, subset: str = "oov") -> str:
    """The mean, and the standard deviation if there are several seeds."""
    found = values(rows, "scores", view, subset)
    deviation = f" ±{statistics.stdev(found):.1f}" if len(found) > 1 else ""
    return number(score(rows, view, subset)) + deviation


def beside(cell: str, other: str) -> str:
    return cell if cell == MISSING else f"{cell} ({other})"


def pair(rows: Sequence[Row], view: str = "test") -> str:
    """The OOV score, with the overall score in brackets."""
    return beside(spread(rows, view), number(score(rows, view, "all")))


def _select(rows: Sequence[Row], **wanted: str) -> list[Row]:
    return [row for row in rows if all(row[key] == value for key, value in wanted.items())]
