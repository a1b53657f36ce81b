"""Two pipelines on the same gold Docs: their differences, and what one mends or breaks."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from spacy_taskoov.corpora.findings import listed
from spacy_taskoov.report import tables
from spacy_taskoov.report.intervals import Estimate
from spacy_taskoov.report.mistakes import Mistake
from spacy_taskoov.report.outcome import Outcome
from spacy_taskoov.report.tables import SUBSET_NAMES
from spacy_taskoov.scoring import Match, by_label

_NAMED_LABELS = 8


class Difference(NamedTuple):
    name: str
    ours: tables.Row
    theirs: tables.Row
    change: Estimate | None  # Ours minus theirs, with its paired interval.

    @property
    def verdict(self) -> str:
        if self.change is None or self.change.low is None:
            return "too few to tell"
        return {1: "better", 0: "within noise", -1: "worse"}[self.change.sign]


class Comparison:
    """`known` has the labels that each of the two pipelines can give."""

    def __init__(
        self, ours: Outcome, theirs: Outcome, names: Sequence[str], known: Sequence[Collection[str]]
    ) -> None:
        self.ours, self.theirs, self.names = ours, theirs, names
        self._groups = by_label(ours.matches), by_label(theirs.matches)
        self._used = list(dict.fromkeys([*self._groups[0], *self._groups[1]]))
        one = {*known[0], *(match.predicted for match in ours.matches)}
        other = {*known[1], *(match.predicted for match in theirs.matches)}
        # For each side, the labels in use that the other side lacks.
        self._lone = [[x for x in self._used if x in only] for only in (one - other, other - one)]

    @cached_property
    def subsets(self) -> dict[str, Difference]:
        groups = self.ours.subset_groups, self.theirs.subset_groups
        found = {k: self._compare(SUBSET_NAMES[k], groups[0][k], groups[1][k]) for k in groups[0]}
        if any(self._lone) and self.ours.task.labels_spans:
            left_out = {*self._lone[0], *self._lone[1]}
            shared = [
                [m for label, group in side.items() if label not in left_out for m in group]
                for side in self._groups
            ]
            found["shared"] = self._compare("Shared labels", *shared)
        return found

    @cached_property
    def labels(self) -> list[Difference]:
        ours, theirs = self._groups
        return [self._compare(x, ours.get(x, []), theirs.get(x, [])) for x in self._used]

    @cached_property
    def mended(self) -> list[Mistake]:
        """Their mistakes at places where we make none."""
        return _apart(self.theirs.mistakes, self.ours.mistakes)

    @cached_property
    def broken(self) -> list[Mistake]:
        return _apart(self.ours.mistakes, self.theirs.mistakes)

    def summary(self) -> Iterator[str]:
        """The verdict in words, and any labels that only one of the two has."""
        (name, other), change = self.names, self.subsets[""].change
        if change is None or change.low is None:
            yield "There is too little data to tell the two apart."
        elif change.sign:
            word = "better" if change.sign > 0 else "worse"
            yield f"Overall {name} is {word} than {other}, by {100 * abs(change.value):.1f} points."
        else:
            yield (
                f"The overall difference of {100 * abs(change.value):.1f} points is within noise: "
                "this data does not show that either is better."
            )
        yield f"Errors that {name} mends: {len(self.mended):,}. New errors: {len(self.broken):,}."
        for owner, labels in zip((name, other), self._lone, strict=True):
            if labels:
                yield f"The labels differ: only {owner} has {listed(labels, _NAMED_LABELS)}."
        if "shared" in self.subsets:
            yield "The overall scores count those labels. The row for shared labels does not."

    def scores(self) -> dict[str, Any]:
        def as_json(row: Difference) -> dict[str, Any] | None:
            return row.change and {**row.change._asdict(), "verdict": row.verdict}

        found = {self.ours.key(subset): as_json(row) for subset, row in self.subsets.items()}
        per_type = {row.name: as_json(row) for row in self.labels}
        return {**found, f"{self.ours.prefix}_per_type": per_type}

    def _compare(self, name: str, ours: Sequence[Match], theirs: Sequence[Match]) -> Difference:
        bootstrap = self.ours.bootstrap
        one, other = (tables.row(name, side, bootstrap) for side in (ours, theirs))
        return Difference(name, one, other, bootstrap(ours).minus(bootstrap(theirs)))


def _apart(mistakes: Sequence[Mistake], others: Sequence[Mistake]) -> list[Mistake]:
    taken = {(other.example, i) for other in others for i in range(other.start, other.stop)}
    return [m for m in mistakes if taken.isdisjoint((m.example, i) for i in range(m.start, m.stop))]
