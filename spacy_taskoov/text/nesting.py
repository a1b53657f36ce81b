"""Spans that overlap, as several rows of BILUO tags: one row for each level of nesting.

Levels are counted from the inside. A span that holds no other is on level 0, so a name is learned
in the same place whether or not a longer span holds it, and a flat corpus has only that level.
"""

from collections.abc import Iterable, Sequence
from functools import reduce
from heapq import heappop, heappush
from operator import or_
from typing import Self

import numpy as np

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.text.schemes import FREE, OUTSIDE, OWN_TRANSITIONS, BiluoScheme, Spans

MAX_LEVELS = 50
MAX_SCORES = 20_000  # Levels times tags.

TOO_DEEP = f"The limit is {MAX_LEVELS} levels of overlapping spans."


class NestedScheme(BiluoScheme):
    """Tags are [tokens, levels]. `size` counts the tags of one level."""

    name = "nested"

    def __init__(
        self, labels: Iterable[str] = (), own_transitions: int = OWN_TRANSITIONS, levels: int = 1
    ) -> None:
        super().__init__(labels, own_transitions)
        self.levels = levels
        if self.width > MAX_SCORES:
            raise TaskoovError(
                f"{len(self.labels):,} labels on {levels} levels of nesting need "
                f"{self.width:,} tags; the limit is {MAX_SCORES:,}. Use fewer labels."
            )

    @property
    def width(self) -> int:
        return self.levels * self.size

    @property
    def settings(self) -> tuple[int, ...]:
        return self.own_transitions, self.levels

    def deepened(self, levels: int) -> Self:
        """This scheme with at least that many levels."""
        is_enough = levels <= self.levels
        return self if is_enough else type(self)(self.labels, self.own_transitions, levels)

    def free(self, tokens: int) -> np.ndarray:
        return np.full((tokens, self.levels), FREE)

    def continues(self, tags: np.ndarray) -> np.ndarray:
        return on_any_level(super().continues(tags))

    def spans(self, tags: np.ndarray) -> Spans:
        """By start, and then longest first. A span that two levels have is given once."""
        starts, stops, labels, _ = super().spans(tags.T.ravel())
        levels = starts // max(len(tags), 1)
        starts, stops = starts - levels * len(tags), stops - levels * len(tags)
        _, kept = np.unique(np.column_stack([starts, -stops, labels]), axis=0, return_index=True)
        return Spans(starts[kept], stops[kept], labels[kept], levels[kept])

    def tags(self, spans: Spans, tokens: int) -> np.ndarray:
        """The tags of gold spans, which must have levels.

        Where a span's label is FREE, or this scheme lacks its level, no level is known to be O.
        """
        shape, unknown = (self.levels, tokens), np.zeros(tokens, bool)
        labels, begins = np.full(shape, FREE), np.zeros(shape, bool)
        for start, stop, label, level in np.column_stack(spans).tolist():  # type: ignore[arg-type]
            if label == FREE or level >= self.levels:
                unknown[start:stop] = True
            else:
                labels[level, start:stop], begins[level, start] = label, True
        tags = self.encode(labels.ravel(), begins.ravel()).reshape(shape).T
        return np.where(unknown[:, None] & (tags == OUTSIDE), FREE, tags)


def on_any_level(flags: np.ndarray) -> np.ndarray:
    """[tokens] flags, from [tokens, levels] flags or those of a scheme that has no levels."""
    return flags if flags.ndim == 1 else np.asarray(flags.any(axis=1))


def innermost(tags: np.ndarray) -> np.ndarray:
    """[tokens]: each token's tag on the lowest level where it is not O."""
    return tags if tags.ndim == 1 else tags[np.arange(len(tags)), (tags != OUTSIDE).argmax(axis=1)]


def assign_levels(ranges: Sequence[tuple[int, int]]) -> list[int]:
    """Each [start, stop) range's level: the lowest that no shorter or earlier range there takes."""
    taken = [0] * max((stop for _, stop in ranges), default=0)  # A bit for each level.
    levels = [0] * len(ranges)
    for number in sorted(range(len(ranges)), key=lambda i: ranges[i][1] - ranges[i][0]):
        start, stop = ranges[number]
        used = reduce(or_, taken[start:stop], 0)
        bit = ~used & (used + 1)
        if bit >> MAX_LEVELS:
            raise TaskoovError(f"Too many spans overlap at tokens {start} to {stop}. {TOO_DEEP}")
        levels[number] = bit.bit_length() - 1
        taken[start:stop] = [bits | bit for bits in taken[start:stop]]
    return levels


def inner_ranges(ranges: Iterable[tuple[int, int]]) -> set[tuple[int, int]]:
    """The ranges that lie inside a longer one."""
    inner, reach = set(), 0
    for start, stop in sorted(set(ranges), key=lambda r: (r[0], -r[1])):
        if stop <= reach:
            inner.add((start, stop))
        reach = max(reach, stop)
    return inner


def crossing_ranges(ranges: Iterable[tuple[int, int]]) -> set[tuple[int, int]]:
    """The ranges that start inside another and end after it."""
    crossing, stops = set(), list[int]()  # A heap of the stops of the ranges that are open.
    for start, stop in sorted(set(ranges), key=lambda r: (r[0], -r[1])):
        while stops and stops[0] <= start:
            heappop(stops)
        if stops and stops[0] < stop:
            crossing.add((start, stop))
        heappush(stops, stop)
    return crossing
