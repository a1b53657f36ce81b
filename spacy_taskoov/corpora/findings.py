"""What was detected, repaired or left out while reading, so that none of it is silent."""

from collections import Counter
from collections.abc import Iterator, Sequence

from spacy_taskoov.tasks import get_task

_KEPT_EXAMPLES = 10_000
_QUOTED_CHARACTERS = 80


class Findings:
    """Pass one to a reader; it is complete once the reader is exhausted.

    detected: for "format", "columns", "tag scheme" and the like, each value that was found.
    counts, examples: for each kind of repair or omission, how many there were and where.
    totals: the "documents", "sentences", "tokens" and "labels" that became Docs, and the
        "unlabelled texts" of an export that did not.
    sentences: the first few labelled sentences, written out.
    upos: whether any tags came from a Universal POS column.
    has_dev_split: whether the folder whose train split was read has one for dev too.
    """

    def __init__(self) -> None:
        self.detected: dict[str, list[str]] = {}
        self.counts: Counter[str] = Counter()
        self.examples: dict[str, list[str]] = {}
        self.totals: Counter[str] = Counter()
        self.sentences: list[str] = []
        self.upos = self.has_dev_split = False

    def detect(self, what: str, value: str) -> None:
        values = self.detected.setdefault(what, [])
        if value not in values:
            values.append(value)

    def note(self, kind: str, place: str, detail: str = "") -> None:
        self.counts[kind] += 1
        examples = self.examples.setdefault(kind, [])
        if len(examples) < _KEPT_EXAMPLES:
            examples.append(f"{place}: {detail}" if detail else place)

    def adopt(self, other: "Findings", kind: str) -> None:
        """Take over the other's notes of one kind."""
        if other.counts[kind]:
            self.counts[kind] += other.counts[kind]
            examples = self.examples.setdefault(kind, [])
            examples += other.examples[kind][: _KEPT_EXAMPLES - len(examples)]

    def description(self) -> Iterator[str]:
        for what in sorted(self.detected, key="format".__ne__):
            yield f"{what.capitalize()}: {listed(self.detected[what], 5, '; ')}"
        yield from (f"Example: {sentence}" for sentence in self.sentences)

    def summary(self) -> Iterator[str]:
        """The description with all that was detected on one line."""
        lines = list(self.description())
        yield ". ".join(lines[: len(self.detected)]) + "."
        yield from lines[len(self.detected) :]

    def size(self, task: str) -> str:
        names = {"labels": get_task(task).items}
        keys = ("documents", "sentences", "tokens", "labels")
        return ", ".join(f"{self.totals[key]:,} {names.get(key, key)}" for key in keys)

    def lines(self, examples: int | None = 3) -> Iterator[str]:
        """Each kind of note with its count and first examples (all that were kept for None)."""
        for kind, count in self.counts.items():
            yield f"{kind}: {count:,}"
            shown = self.examples[kind][:examples]
            yield from (f"  {example}" for example in shown)
            if shown and count > len(shown):
                yield f"  and {count - len(shown):,} more"


def quote(value: object) -> str:
    """A value for a message, shortened if it is long."""
    text = value if isinstance(value, str) else repr(value)
    start = repr(text[:_QUOTED_CHARACTERS]) if text is value else text[:_QUOTED_CHARACTERS]
    return f"{start}..." if len(text) > _QUOTED_CHARACTERS else start


def listed(values: Sequence[str], most: int, separator: str = ", ") -> str:
    """The first values, and how many more there are."""
    first = separator.join(values[:most])
    return f"{first} and {len(values) - most:,} more" if len(values) > most else first
