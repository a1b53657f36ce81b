"""A warning for training that goes on without some of the labels that a model knows."""

import warnings
from collections.abc import Iterable, Sequence

_FEW = 5  # Updates. Fewer say nothing about the data.
_MANY = 100  # Updates after which every label should have occurred.
_NAMED = 10  # Labels in a warning.


class LabelWatch:
    _absent: set[str]
    _updates: int

    def __init__(self, name: str, known: Iterable[str] = ()) -> None:
        self._name = name
        self._start(known)

    def see(self, labels: Sequence[str], known: Sequence[str]) -> None:
        """Note one update's labels. One that is not `known` means that the data has changed."""
        is_new = not set(labels) <= set(known)
        if is_new and not self._absent:
            self._start(known)
        self._has_new |= is_new
        self._absent.difference_update(labels)
        self._updates += 1
        only_new = self._has_new and self._absent == self._watched
        if only_new or self._updates >= _MANY:
            self.report()

    def report(self) -> None:
        if self._absent and self._updates >= _FEW:
            absent, self._absent = sorted(self._absent), set()
            listed = ", ".join(absent[:_NAMED])
            if len(absent) > _NAMED:
                listed += f" and {len(absent) - _NAMED:,} more"
            warnings.warn(
                f"{self._name!r} knows {listed}, which the new training data has not "
                "shown so far. Training on it makes the model forget them. Mix in some of the "
                "earlier data, or leave unlabelled the tokens that you have not checked.",
                stacklevel=2,
            )

    def _start(self, known: Iterable[str]) -> None:
        self._watched = set(known)
        self._absent = set(self._watched)
        self._has_new = False
        self._updates = 0
