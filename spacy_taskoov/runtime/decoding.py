"""From emissions to tags: the choices that a network stores for it, and the CRF's paths."""

from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np

from spacy_taskoov.kernels.crf import Transitions, expectations, path_probabilities, viterbi
from spacy_taskoov.runtime.calibration import Calibration
from spacy_taskoov.text.nesting import NestedScheme
from spacy_taskoov.text.schemes import FREE, Scheme


@dataclass(frozen=True)
class Decoding:
    """How one set of weights predicts. All but `mention_weight` is chosen on dev."""

    student_ready: bool = False
    replace_below: int = 0  # The strategy replaces words seen fewer times than this.
    adapted_below: int = 0  # What `replace_below` becomes once the memory has read new text.
    recall_bias: float = 0.0  # Taken from the score of O at rare words.
    mention_weight: float = 0.0  # Of the labels at a rare word's other mentions in the Doc.
    calibration: Calibration = field(default_factory=Calibration)

    def overruled(self, replace_below: int | None = None, **weights: float | None) -> "Decoding":
        """These choices with the user's own in their place. An untrained student stays off."""
        given: dict[str, Any] = {key: value for key, value in weights.items() if value is not None}
        if replace_below is not None and self.student_ready:
            given["replace_below"] = replace_below
        return replace(self, **given) if given else self


class Paths(Protocol):
    """`emissions` is [tokens, scheme.width], for sequences of `lengths` that lie end to end.

    If spans nest, tags and paths are [tokens, levels], and probabilities [tokens, levels, 2].
    """

    def restrict(self, emissions: np.ndarray, tags: np.ndarray) -> np.ndarray:
        """Emissions under which only the [tokens] preset tags are possible, or any where FREE."""

    def best_path(self, emissions: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """The most probable [tokens] tags."""

    def probabilities(
        self, emissions: np.ndarray, lengths: np.ndarray, path: np.ndarray
    ) -> np.ndarray:
        """[tokens, 2]: the probability of the path's tag, alone and given its tag before."""

    def marginals(self, emissions: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """[tokens, scheme.width]: the probability of each tag."""


class TransitionLayout:
    """Where a scheme's legal transitions lie in a CRF's [groups, groups] weights."""

    def __init__(self, scheme: Scheme) -> None:
        # The edge is group 0, so that the weights keep their places when tags are added.
        groups = np.append(scheme.transition_groups() + 1, 0)
        self.groups = size = int(groups.max()) + 1
        self._arcs = arcs = np.ascontiguousarray(scheme.inner_pairs())
        rows, self._leave = _number_groups(groups, arcs[0])
        columns, self._enter = _number_groups(groups, arcs[1])
        self._shape = len(rows), len(columns)
        # Places in the flat weights: the table, row by row, and then the arcs.
        self.used = np.append(
            rows[:, None] * size + columns, groups[arcs[0]] * size + groups[arcs[1]]
        )

    def transitions(self, weights: np.ndarray) -> Transitions:
        scores = weights.reshape(self.groups**2).take(self.used)
        table, arc_scores = np.split(scores, [self._shape[0] * self._shape[1]])
        table = table.reshape(self._shape)
        return Transitions(table, self._leave, self._enter, arc_scores, self._arcs)


class CrfPaths:
    """The `Paths` of a linear-chain CRF. It takes each level of nesting as another sequence."""

    def __init__(self, scheme: Scheme, transitions: Transitions) -> None:
        self._scheme, self._transitions = scheme, transitions
        self._levels = scheme.levels if isinstance(scheme, NestedScheme) else None

    def restrict(self, emissions: np.ndarray, tags: np.ndarray) -> np.ndarray:
        if (tags == FREE).all():
            return emissions
        permitted = self._scheme.permitted(tags.ravel()).reshape(emissions.shape)
        return np.where(permitted, emissions, np.float32(-np.inf))

    def best_path(self, emissions: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        return self._by_token(viterbi(*self._by_level(emissions, lengths)))

    def probabilities(
        self, emissions: np.ndarray, lengths: np.ndarray, path: np.ndarray
    ) -> np.ndarray:
        steps = path_probabilities(*self._by_level(emissions, lengths), path.T.ravel())
        return self._by_token(steps)

    def marginals(self, emissions: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        _, marginals, _ = expectations(*self._by_level(emissions, lengths))
        return self._by_token(marginals).reshape(emissions.shape)

    def _by_level(
        self, emissions: np.ndarray, lengths: np.ndarray
    ) -> tuple[np.ndarray, Transitions, np.ndarray]:
        if self._levels:
            emissions = np.concatenate(np.hsplit(emissions, self._levels))
            lengths = np.tile(lengths, self._levels)
        return np.ascontiguousarray(emissions, np.float32), self._transitions, lengths

    def _by_token(self, values: np.ndarray) -> np.ndarray:
        return np.stack(np.split(values, self._levels), axis=1) if self._levels else values


def span_probabilities(
    steps: np.ndarray, starts: np.ndarray, stops: np.ndarray, levels: np.ndarray | None = None
) -> np.ndarray:
    """The probability of the path's tags on each whole span, from `Paths.probabilities`.

    If the path has levels, it is that of each span's own level, or with no `levels`, of them all.
    """
    if levels is not None:
        starts, stops = starts + levels * len(steps), stops + levels * len(steps)
        steps = steps.swapaxes(0, 1).reshape(-1, 2)
    elif steps.ndim == 3:
        steps = steps.prod(axis=1)
    chain = np.log(np.maximum(steps[:, 1], 1e-30)).cumsum()
    return np.minimum(steps[:, 0][starts] * np.exp(chain[stops - 1] - chain[starts]), 1.0)


def _number_groups(groups: np.ndarray, left_out: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The groups of the tags that are not left out, and each tag's place among those groups."""
    kept = np.bincount(np.delete(groups, left_out)).nonzero()[0]
    places = np.searchsorted(kept, groups)
    places[left_out] = len(kept)
    return kept, places
