"""Forward-backward and Viterbi over sequences that lie end to end.

`emissions` is [tokens, tags] and `transitions` is [tags + 1, tags + 1], where the last row opens a
sequence and the last column closes it. Both are log scores, with -inf for what is forbidden.
Sums run on rescaled probabilities, so that there is one `exp` a tag and none a pair of tags.
"""

import numpy as np

from spacy_taskoov.kernels.jit import kernel


@kernel
def _sweep(emissions: np.ndarray, moves: np.ndarray, moves_into: np.ndarray) -> tuple:
    """One sequence's log partition, and [tokens, tags] arrays `alpha`, `beta` and `ahead`.

    P(tag j at t) is alpha[t, j] * beta[t, j], and P(tag i at t - 1, tag j at t) is
    alpha[t - 1, i] * moves[i, j] * ahead[t, j].
    """
    length, size = emissions.shape
    alpha = np.zeros((length, size))
    beta = np.zeros((length, size))
    ahead = np.empty((length, size))
    log_total = 0.0
    for t in range(length):
        peak = emissions[t].max()
        if t == 0:
            alpha[0] = moves[size, :size]
        else:
            _add_product(alpha[t], alpha[t - 1], moves)
        total = 0.0
        for j in range(size):
            ahead[t, j] = np.exp(np.float64(emissions[t, j] - peak))
            alpha[t, j] *= ahead[t, j]
            total += alpha[t, j]
        for j in range(size):
            alpha[t, j] /= total
            ahead[t, j] /= total
        log_total += peak + np.log(total)
    closing = 0.0
    for j in range(size):
        closing += alpha[length - 1, j] * moves[j, size]
    for j in range(size):
        beta[length - 1, j] = moves[j, size] / closing
    for t in range(length - 1, -1, -1):
        for j in range(size):
            ahead[t, j] *= beta[t, j]
        if t:
            _add_product(beta[t - 1], ahead[t], moves_into)
    return log_total + np.log(closing), alpha, beta, ahead


@kernel
def _add_product(out: np.ndarray, vector: np.ndarray, matrix: np.ndarray) -> None:
    for i in range(len(vector)):
        weight = vector[i]
        if weight != 0.0:
            for j in range(len(out)):
                out[j] += weight * matrix[i, j]


@kernel
def expectations(emissions: np.ndarray, transitions: np.ndarray, lengths: np.ndarray) -> tuple:
    """The summed log partition, and its gradients for the emissions and the transitions."""
    size = emissions.shape[1]
    moves = np.exp(transitions.astype(np.float64))
    moves_into = moves.T.copy()
    marginals = np.empty_like(emissions)
    pairs = np.zeros_like(moves)
    log_total = 0.0
    start = 0
    for length in lengths:
        if length == 0:
            continue
        log_z, alpha, beta, ahead = _sweep(emissions[start : start + length], moves, moves_into)
        log_total += log_z
        for t in range(length):
            for i in range(size):
                marginals[start + t, i] = alpha[t, i] * beta[t, i]
                weight = alpha[t, i]
                if t + 1 < length and weight != 0.0:
                    for j in range(size):
                        pairs[i, j] += weight * moves[i, j] * ahead[t + 1, j]
        for i in range(size):
            pairs[size, i] += marginals[start, i]
            pairs[i, size] += marginals[start + length - 1, i]
        start += length
    return log_total, marginals, pairs


@kernel
def viterbi(emissions: np.ndarray, transitions: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The best path's tag at each token."""
    size = emissions.shape[1]
    path = np.empty(len(emissions), np.int64)
    best = np.full_like(emissions, -np.inf)
    start = 0
    for length in lengths:
        for t in range(start, start + length):
            if t == start:
                best[t] = transitions[size, :size]
            else:
                for i in range(size):
                    before = best[t - 1, i]
                    for j in range(size):
                        score = before + transitions[i, j]
                        best[t, j] = score if score > best[t, j] else best[t, j]
            for j in range(size):
                best[t, j] += emissions[t, j]
        following = size
        for t in range(start + length - 1, start - 1, -1):
            choice, top = 0, best[t, 0] + transitions[0, following]
            for i in range(1, size):
                if best[t, i] + transitions[i, following] > top:
                    choice, top = i, best[t, i] + transitions[i, following]
            path[t] = following = choice
        start += length
    return path


@kernel
def path_probabilities(
    emissions: np.ndarray, transitions: np.ndarray, lengths: np.ndarray, path: np.ndarray
) -> np.ndarray:
    """[tokens, 2]: the probability of the path's tag, alone and given the path's tag before it."""
    moves = np.exp(transitions.astype(np.float64))
    moves_into = moves.T.copy()
    result = np.empty((len(path), 2))
    start = 0
    for length in lengths:
        if length == 0:
            continue
        _, alpha, beta, ahead = _sweep(emissions[start : start + length], moves, moves_into)
        for t in range(length):
            tag = path[start + t]
            result[start + t, 0] = result[start + t, 1] = alpha[t, tag] * beta[t, tag]
            if t:
                before = path[start + t - 1]
                result[start + t, 1] = moves[before, tag] * ahead[t, tag] / beta[t - 1, before]
        start += length
    return result
