"""Forward-backward and Viterbi over sequences that lie end to end.

`emissions` is [tokens, tags] log scores, with -inf for a forbidden tag. Transitions are a tuple
`table, leave, enter, arc_scores, arcs`, which lists only what is allowed:

- Tag j follows tag i with the log score `table[leave[i], enter[j]]`. Tags may share a row or a
  column. `leave` and `enter` are [tags + 1], and their last entry is the sequence's edge. An entry
  one past the table's last row or column says that the table does not apply to that tag.
- Such tags follow each other along `arcs`, [2, arcs] pairs with the log scores `arc_scores`.

So a token costs tags + arcs + the table's size. Sums run on rescaled probabilities, so that there
is one `exp` a tag and none a pair of tags. Indices are unsigned, which spares numba a check.
"""

import numpy as np

from spacy_taskoov.kernels.jit import kernel

Transitions = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]


@kernel
def _both_ways(transitions: Transitions) -> tuple[Transitions, Transitions]:
    """The transitions as probabilities, from left to right and from right to left."""
    table, leave, enter, arc_scores, arcs = transitions
    table, arc_scores = np.exp(table.astype(np.float64)), np.exp(arc_scores.astype(np.float64))
    forward = table, leave, enter, arc_scores, arcs
    return forward, (table.T.copy(), enter, leave, arc_scores, arcs[::-1].copy())


@kernel
def _sweep(weights: np.ndarray, moves: Transitions, backwards: bool, path: np.ndarray) -> tuple:
    """Sum the paths from one edge of a sequence, given its [tokens, tags] exp(emissions).

    It gives the log of the total; `reach`, the [tokens, tags] sums of the paths up to each tag,
    without that tag's own weight; `scales`, by which reach * weights sums to 1 at each token; and
    `rows`, those shares summed by row of the table. Given a `path` that is not empty, `reach` is
    [tokens, 1] and holds only the path's tags, which saves memory.
    """
    table, leave, enter, arc_scores, arcs = moves
    (length, size), (height, width) = weights.shape, table.shape
    reach, scales = np.empty((length, 1 if len(path) else size)), np.empty(length)
    sums = np.empty(size)
    rows, columns, shares = np.zeros((length, height + 1)), np.zeros(width + 1), np.zeros(size)
    columns[:width] = table[leave[size]]
    log_total, product = 0.0, 1.0
    for step in range(length):
        t = np.uint64(length - 1 - step if backwards else step)
        for j in range(size):
            sums[j] = columns[enter[j]]
        for arc in range(len(arc_scores)):
            sums[arcs[1, arc]] += shares[arcs[0, arc]] * arc_scores[arc]
        if len(path):
            reach[t, 0] = sums[path[t]]
        else:
            for j in range(size):
                reach[t, j] = sums[j]
        total = 0.0
        for j in range(size):
            total += sums[j] * weights[t, j]
        scales[t] = scale = 1 / total
        product *= total
        if not 1e-30 < product < 1e30:
            log_total, product = log_total + np.log(product), 1.0
        for j in range(size):
            shares[j] = share = sums[j] * weights[t, j] * scale
            rows[t, leave[j]] += share
        for column in range(width):
            columns[column] = 0.0
        # Four rows at a time, so that `columns` is read and written less often.
        for row in range(0, height - 3, 4):
            a, b, c, d = rows[t, row], rows[t, row + 1], rows[t, row + 2], rows[t, row + 3]
            if a + b + c + d != 0.0:
                for column in range(width):
                    first = a * table[row, column] + b * table[row + 1, column]
                    second = c * table[row + 2, column] + d * table[row + 3, column]
                    columns[column] += first + second
        for row in range(height - height % 4, height):
            a = rows[t, row]
            for column in range(width):
                columns[column] += a * table[row, column]
    return log_total + np.log(product * columns[enter[size]]), reach, scales, rows


@kernel
def _first_norm(scales: np.ndarray, entering: np.ndarray, backward: Transitions) -> float:
    """1 / sum(alpha * weights * beta) at the first token, from the backward sweep's results.

    At each next token t it changes by the backward scale at t over the forward scale at t - 1.
    """
    table, _, leave = backward[:3]
    total = 0.0
    for column in range(len(table)):
        total += entering[0, column] * table[column, leave[-1]]
    return scales[0] / total


@kernel
def _weights(emissions: np.ndarray) -> tuple[float, np.ndarray]:
    """exp(emissions), divided at each token by its largest, and the summed logs of those."""
    weights, total = np.empty(emissions.shape), 0.0
    for t in range(len(emissions)):
        peak = emissions[t, 0]
        for j in range(emissions.shape[1]):
            peak = emissions[t, j] if emissions[t, j] > peak else peak
        for j in range(emissions.shape[1]):
            weights[t, j] = emissions[t, j] - peak
        total += peak
    flat = weights.ravel()
    for i in range(len(flat)):
        flat[i] = _exp(flat[i])
    return total, weights


@kernel
def _exp(x: float) -> float:
    """exp(x) for x <= 0, as exp(x / 4096) ** 4096. Unlike np.exp, numba runs it in SIMD lanes."""
    y = x / 4096
    result = 1 + y * (1 + y * (1 / 2 + y * (1 / 6 + y * (1 / 24 + y * (1 / 120 + y * (1 / 720))))))
    for _ in range(12):
        result *= result
    return result if x > -700 else 0.0


@kernel
def expectations(emissions: np.ndarray, transitions: Transitions, lengths: np.ndarray) -> tuple:
    """The summed log partition, and its gradients for the emissions and for table + arc_scores."""
    forward, backward = _both_ways(transitions)
    table, leave, enter, arc_scores, arcs = forward
    size, (height, width) = emissions.shape[1], table.shape
    marginals = np.empty_like(emissions)
    pairs, arc_pairs = np.zeros((height, width)), np.zeros(len(arc_scores))
    edges = np.zeros((height + 1, width + 1))
    log_total, start, no_path = 0.0, 0, np.zeros(0, np.int64)
    for length in lengths:
        if length == 0:
            continue
        peaks, weights = _weights(emissions[start : start + length])
        log_z, alpha, alpha_scales, leaving = _sweep(weights, forward, False, no_path)
        _, beta, beta_scales, entering = _sweep(weights, backward, True, no_path)
        log_total += peaks + log_z
        own = marginals[start : start + length]
        norm = _first_norm(beta_scales, entering, backward)
        for t in range(length):
            if t:
                norm *= beta_scales[t] / alpha_scales[t - 1]
            for j in range(size):
                own[t, j] = alpha[t, j] * weights[t, j] * beta[t, j] * norm
            if t == 0:
                continue
            before = np.uint64(t - 1)
            scale = norm / beta_scales[t]
            for row in range(height):
                share = leaving[before, row] * scale
                if share != 0.0:
                    for column in range(width):
                        pairs[row, column] += share * entering[t, column]
            scale = alpha_scales[before] * norm
            for arc in range(len(arc_scores)):
                i, j = arcs[0, arc], arcs[1, arc]
                share = alpha[before, i] * weights[before, i] * scale
                arc_pairs[arc] += share * weights[t, j] * beta[t, j]
        for j in range(size):
            edges[leave[size], enter[j]] += own[0, j]
            edges[leave[j], enter[size]] += own[-1, j]
        start += length
    return log_total, marginals, np.append(pairs * table + edges[:-1, :-1], arc_pairs * arc_scores)


@kernel
def viterbi(emissions: np.ndarray, transitions: Transitions, lengths: np.ndarray) -> np.ndarray:
    """The best path's tag at each token."""
    table, leave, enter, arc_scores, arcs = transitions
    size, (height, width) = emissions.shape[1], table.shape
    path = np.empty(len(emissions), np.int64)
    rows, columns = np.empty(height + 1, table.dtype), np.full(width + 1, -np.inf, table.dtype)
    into = np.full((width + 1, height + 1), -np.inf, table.dtype)
    into[:width, :height] = table.T
    start = 0
    for length in lengths:
        own = emissions[start : start + length]
        best = np.empty_like(own)
        columns[:width] = table[leave[size]]
        for t in range(length):
            for j in range(size):
                best[t, j] = columns[enter[j]] + own[t, j]
            for arc in range(len(arc_scores) if t else 0):
                last, tag = arcs[0, arc], arcs[1, arc]
                best[t, tag] = max(best[t, tag], best[t - 1, last] + arc_scores[arc] + own[t, tag])
            for row in range(height):
                rows[row] = -np.inf
            for j in range(size):
                rows[leave[j]] = max(rows[leave[j]], best[t, j])
            for column in range(width):
                columns[column] = -np.inf
            for row in range(height):
                before = rows[row]
                for column in range(width):
                    score = before + table[row, column]
                    columns[column] = score if score > columns[column] else columns[column]
        following = size
        for t in range(length - 1, -1, -1):
            choice, top = 0, -np.inf
            if enter[following] < width:
                moves = into[enter[following]]
                for i in range(size):
                    if best[t, i] + moves[leave[i]] > top:
                        choice, top = i, best[t, i] + moves[leave[i]]
            else:
                for arc in range(len(arc_scores)):
                    if arcs[1, arc] == following and best[t, arcs[0, arc]] + arc_scores[arc] > top:
                        choice, top = int(arcs[0, arc]), best[t, arcs[0, arc]] + arc_scores[arc]
            path[start + t] = following = choice
        start += length
    return path


@kernel
def path_probabilities(
    emissions: np.ndarray, transitions: Transitions, lengths: np.ndarray, path: np.ndarray
) -> np.ndarray:
    """[tokens, 2]: the probability of the path's tag, alone and given the path's tag before it."""
    forward, backward = _both_ways(transitions)
    table, leave, enter, arc_scores, arcs = forward
    result = np.empty((len(path), 2))
    start = 0
    for length in lengths:
        if length == 0:
            continue
        _, weights = _weights(emissions[start : start + length])
        own = path[start : start + length]
        _, alpha, alpha_scales, _ = _sweep(weights, forward, False, own)
        _, beta, beta_scales, entering = _sweep(weights, backward, True, own)
        norm = _first_norm(beta_scales, entering, backward)
        result[start, :] = alpha[0, 0] * weights[0, own[0]] * beta[0, 0] * norm
        for t in range(1, length):
            before, tag, move = own[t - 1], own[t], 0.0
            if leave[before] < table.shape[0] and enter[tag] < table.shape[1]:
                move = table[leave[before], enter[tag]]
            else:
                for arc in range(len(arc_scores)):
                    if arcs[0, arc] == before and arcs[1, arc] == tag:
                        move = arc_scores[arc]
            norm *= beta_scales[t] / alpha_scales[t - 1]
            ahead = weights[t, tag] * beta[t, 0]
            result[start + t, 0] = alpha[t, 0] * ahead * norm
            result[start + t, 1] = move * ahead * beta_scales[t] / beta[t - 1, 0]
        start += length
    return result
