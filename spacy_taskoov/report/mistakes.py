"""Errors as a reader counts them: overlapping wrong matches are one mistake, of one kind."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from spacy_taskoov.scoring import Match
from spacy_taskoov.tasks import Task


class Mistake(NamedTuple):
    example: int
    start: int
    stop: int
    kind: str
    labels: tuple[str, ...]  # Gold and predicted.
    frequency: int  # In training, of the rarest word.
    matches: tuple[Match, ...]


def find_mistakes(matches: Iterable[Match], task: Task) -> list[Mistake]:
    """In the file's order."""
    wrong = sorted((m for m in matches if m.gold != m.predicted), key=lambda m: m[:3])
    mistakes = []
    for group in _overlapping(wrong):
        place = group[0].example, group[0].start, max(match.stop for match in group)
        labels = tuple(sorted({label for m in group for label in (m.gold, m.predicted) if label}))
        frequency = min(match.frequency for match in group)
        mistakes.append(Mistake(*place, _kind(group, task), labels, frequency, tuple(group)))
    return mistakes


def choose_listed(mistakes: Sequence[Mistake], limit: int) -> list[Mistake]:
    """Past the limit, each pairing of kind and labels gets an equal share, from its first on."""
    seen: Counter[tuple[str, tuple[str, ...]]] = Counter()
    ranks = []
    for mistake in mistakes:
        seen[mistake.kind, mistake.labels] += 1
        ranks.append(seen[mistake.kind, mistake.labels])
    places = sorted(range(len(mistakes)), key=ranks.__getitem__)[:limit]
    return [mistakes[place] for place in sorted(places)]


def _overlapping(ordered: Iterable[Match]) -> Iterator[list[Match]]:
    group: list[Match] = []
    end = (0, 0)
    for match in ordered:
        if group and (match.example, match.start) >= end:
            yield group
            group = []
        group.append(match)
        end = max(end, (match.example, match.stop))
    if group:
        yield group


def _kind(group: Sequence[Match], task: Task) -> str:
    gold, predicted = group[0].gold, group[0].predicted
    if not task.labels_spans:
        return f"{gold} tagged as {predicted}" if gold and predicted else "Different tokens"
    if len({(match.gold is None, match.predicted is None) for match in group}) > 1:
        return "Wrong boundary"
    return "Missed" if predicted is None else "Spurious" if gold is None else "Wrong label"
