"""Forward-backward and Viterbi over sequences that lie end to end.

`emissions` is [tokens, tags] float32 log scores, with -inf for a forbidden tag.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from spacy_taskoov import kernels


class Transitions(NamedTuple):
    """Only what is allowed is listed, so a token costs tags + arcs + the table's size.

    Tag j follows tag i with the log score `table[leave[i], enter[j]]`. Tags may share a row or a
    column. An entry one past the last row or column says that the table does not apply to that tag.
    Such tags follow each other along `arcs`.
    """

    table: np.ndarray
    leave: np.ndarray  # [tags + 1], as is the next. The last entry is the sequence's edge.
    enter: np.ndarray
    arc_scores: np.ndarray  # [arcs]
    arcs: np.ndarray  # [2, arcs]

    def dense(self) -> np.ndarray:
        """[tags + 1, tags + 1] log scores, for the references."""
        table = np.pad(self.table.astype(np.float64), (0, 1), constant_values=-np.inf)
        moves = table[self.leave[:, None], self.enter]
        moves[*self.arcs] = self.arc_scores
        return moves


def viterbi(emissions: np.ndarray, transitions: Transitions, lengths: np.ndarray) -> np.ndarray:
    """The best path's tag at each token."""
    path = np.empty(len(emissions), np.int64)
    if kernels.native:
        kernels.native.viterbi(emissions, lengths, *transitions, path)
        return path
    moves, best = transitions.dense(), emissions.astype(np.float64)
    for step, tokens in _steps(lengths, 1):
        if step:
            best[tokens] += np.array(
                [(best[t, :, None] + moves[:-1, :-1]).max(0) for t in tokens - 1]
            )
        else:
            best[tokens] += moves[-1, :-1]
    for step, tokens in _steps(lengths, -1):
        following = path[tokens + 1] if step else -1
        path[tokens] = (best[tokens] + moves.T[following, :-1]).argmax(axis=1)
    return path


def path_probabilities(
    emissions: np.ndarray, transitions: Transitions, lengths: np.ndarray, path: np.ndarray
) -> np.ndarray:
    """[tokens, 2]: the probability of the path's tag, alone and given the path's tag before it."""
    result = np.empty((len(path), 2))
    if kernels.native:
        kernels.native.path_probabilities(emissions, lengths, *transitions, path, result)
        return result
    moves, own = transitions.dense(), (np.arange(len(path)), path)
    before, after, log_totals = _lattice(emissions, moves, lengths)
    ahead = (emissions + after)[own]
    result[:] = (before[own] + ahead - log_totals)[:, None]
    later = _later_tokens(lengths)
    result[later, 1] = moves[path[later - 1], path[later]] + ahead[later] - after[own][later - 1]
    return np.exp(result)


def expectations(
    emissions: np.ndarray, transitions: Transitions, lengths: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    """The summed log partition, and its gradients for the emissions and for table + arc_scores."""
    if kernels.native:
        marginals = np.empty_like(emissions)
        uses = np.zeros(transitions.table.shape), np.zeros(len(transitions.arc_scores))
        log_total = kernels.native.expectations(emissions, lengths, *transitions, marginals, *uses)
        return log_total, marginals, np.append(*uses)
    moves, later = transitions.dense(), _later_tokens(lengths)
    before, after, log_totals = _lattice(emissions, moves, lengths)
    marginals = np.exp(before + emissions + after - log_totals[:, None])
    lasts = lengths.cumsum()[lengths > 0] - 1
    firsts = lasts + 1 - lengths[lengths > 0]
    leaving = (before + emissions)[later - 1]
    peaks = leaving.max(axis=1, keepdims=True)
    entering = (emissions + after - log_totals[:, None])[later] + peaks
    pairs = np.zeros_like(moves)
    pairs[:-1, :-1] = np.exp(leaving - peaks).T @ np.exp(entering) * np.exp(moves[:-1, :-1])
    pairs[-1, :-1], pairs[:-1, -1] = marginals[firsts].sum(0), marginals[lasts].sum(0)
    cells = np.zeros(np.add(transitions.table.shape, 1))
    np.add.at(cells, (transitions.leave[:, None], transitions.enter), pairs)
    gradient = np.append(cells[:-1, :-1], pairs[*transitions.arcs])
    return log_totals[firsts].sum(), marginals.astype(np.float32), gradient


def _steps(lengths: np.ndarray, direction: int) -> Iterator[tuple[int, np.ndarray]]:
    """Each step's number, and the token at it of each sequence that is long enough."""
    edges = lengths.cumsum() - (lengths if direction > 0 else 1)
    for step in range(lengths.max(initial=0)):
        yield step, edges[lengths > step] + direction * step


def _later_tokens(lengths: np.ndarray) -> np.ndarray:
    """All but the first of each sequence."""
    return np.setdiff1d(np.arange(lengths.sum()), lengths.cumsum() - lengths)


@np.errstate(divide="ignore")
def _lattice(
    emissions: np.ndarray, moves: np.ndarray, lengths: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The log sums of the paths before and after each tag, and each token's log partition."""
    before, after = np.empty((2, *emissions.shape))
    for sums, scores, direction in ((before, moves, 1), (after, moves.T, -1)):
        weights = np.exp(scores[:-1, :-1])
        for step, tokens in _steps(lengths, direction):
            if not step:
                sums[tokens] = scores[-1, :-1]
                continue
            last = sums[tokens - direction] + emissions[tokens - direction]
            peaks = last.max(axis=1, keepdims=True)
            sums[tokens] = np.log(np.exp(last - peaks) @ weights) + peaks
    return before, after, np.logaddexp.reduce(before + emissions + after, axis=1)
