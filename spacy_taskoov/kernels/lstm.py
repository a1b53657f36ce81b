"""A BiLSTM's recurrence over sequences that lie end to end, so that no sequence is padded.

`gates` is [tokens, 2, 4 * width]: for each direction, the input's share of the input, forget and
output gates and the candidate. `weights` is [2, width, 4 * width]. Everything is contiguous
float32, and the width is a multiple of 16. A row is one token in one direction: 2 * token + side.
`starts` and `lengths` come from `longest_first`.
"""

from typing import Any

import numpy as np

from spacy_taskoov.kernels.jit import kernel
from spacy_taskoov.kernels.vectors import LANES, fused, if_greater, load, splat, splat_at, store


@kernel
def _tanh(x: Any) -> Any:
    """Lambert's continued fraction, cut at degree 7, which is within 1e-4 of tanh."""
    high, low = splat(4.97), splat(-4.97)
    x = if_greater(x, high, high, x)
    x = if_greater(low, x, low, x)
    square = x * x
    top = fused(square, fused(square, square + splat(378), splat(17325)), splat(135135))
    bottom = fused(square, fused(square, splat(28), splat(3150)), splat(62370))
    return x * top / fused(square, bottom, splat(135135))


@kernel
def _sigmoid(x: Any) -> Any:
    half = splat(0.5)
    return fused(half, _tanh(half * x), half)


@kernel
def _add_products(
    out: np.ndarray,
    places: np.ndarray,
    count: int,
    given: np.ndarray,
    rows: np.ndarray,
    shift: int,
    matrices: np.ndarray,
    side: int,
) -> None:
    """out[places[i]] += given[rows[i] + shift] @ matrices[side], for each i below `count`.

    Four rows and two vectors of columns go together, so that eight sums stay in registers. Where
    there are fewer, the last is computed twice.
    """
    (_, depth, size), last = matrices.shape, count - 1
    for left in range(0, size, 2 * LANES):
        right = min(left + LANES, size - LANES)
        for first in range(0, count, 4):
            lanes = first, min(first + 1, last), min(first + 2, last), min(first + 3, last)
            a, b, c, d = places[lanes[0]], places[lanes[1]], places[lanes[2]], places[lanes[3]]
            p, q, r, s = rows[lanes[0]], rows[lanes[1]], rows[lanes[2]], rows[lanes[3]]
            a0, a1 = load(out, a * size + left), load(out, a * size + right)
            b0, b1 = load(out, b * size + left), load(out, b * size + right)
            c0, c1 = load(out, c * size + left), load(out, c * size + right)
            d0, d1 = load(out, d * size + left), load(out, d * size + right)
            for i in range(depth):
                at = (side * depth + i) * size
                m0, m1 = load(matrices, at + left), load(matrices, at + right)
                x = splat_at(given, (p + shift) * depth + i)
                a0, a1 = fused(x, m0, a0), fused(x, m1, a1)
                x = splat_at(given, (q + shift) * depth + i)
                b0, b1 = fused(x, m0, b0), fused(x, m1, b1)
                x = splat_at(given, (r + shift) * depth + i)
                c0, c1 = fused(x, m0, c0), fused(x, m1, c1)
                x = splat_at(given, (s + shift) * depth + i)
                d0, d1 = fused(x, m0, d0), fused(x, m1, d1)
            for row, first_sum, second_sum in ((a, a0, a1), (b, b0, b1), (c, c0, c1), (d, d0, d1)):
                store(out, row * size + left, first_sum)
                store(out, row * size + right, second_sum)


def longest_first(lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sequences' first tokens and lengths, longest first, so that like ones go in step."""
    order = np.argsort(-lengths, kind="stable")
    return (np.cumsum(lengths) - lengths)[order], lengths[order]


@kernel
def _rows_at(
    rows: np.ndarray, starts: np.ndarray, lengths: np.ndarray, first: int, side: int, step: int
) -> int:
    """Fill in this step's rows of the sequences from `first` on, and say how many there are."""
    count = 0
    for i in range(first, min(first + len(rows), len(lengths))):
        if step < lengths[i]:
            rows[count] = 2 * (starts[i] + (lengths[i] - 1 - step if side else step)) + side
            count += 1
    return count


@kernel
def forward(
    inputs: np.ndarray,
    index: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
) -> tuple:
    """The states and cells, each [tokens, 2, width].

    If `index` is empty, `inputs` is the gates, and is overwritten with their activations.
    Otherwise token t's gates are inputs[index[t]], which is only read.
    """
    width = weights.shape[1]
    states = np.empty((len(index) if len(index) else len(inputs), 2, width), np.float32)
    cells = np.empty_like(states)
    rows = places = np.empty(16, np.int64)
    gates = inputs
    if len(index):  # The gates of one step are copied to a place that stays in the CPU's cache.
        gates, places = np.empty((len(rows), 1, 4 * width), np.float32), np.empty_like(rows)
    for side in range(2):
        back = 2 if side else -2  # From a row to that of the step before.
        for first in range(0, len(lengths), len(rows)):
            for step in range(lengths[first]):
                count = _rows_at(rows, starts, lengths, first, side, step)
                for lane in range(count if len(index) else 0):
                    places[lane], source = lane, 4 * width * (2 * index[rows[lane] // 2] + side)
                    for j in range(0, 4 * width, LANES):
                        store(gates, 4 * width * lane + j, load(inputs, source + j))
                if step:
                    _add_products(gates, places, count, states, rows, back, weights, side)
                for lane in range(count):
                    for j in range(0, width, LANES):
                        at, here = 4 * width * places[lane] + j, width * rows[lane] + j
                        entry = _sigmoid(load(gates, at))
                        forget = _sigmoid(load(gates, at + width))
                        output = _sigmoid(load(gates, at + 2 * width))
                        candidate = _tanh(load(gates, at + 3 * width))
                        before = load(cells, here + back * width) if step else splat(0)
                        cell = fused(forget, before, entry * candidate)
                        store(cells, here, cell)
                        store(states, here, output * _tanh(cell))
                        store(gates, at, entry)
                        store(gates, at + width, forget)
                        store(gates, at + 2 * width, output)
                        store(gates, at + 3 * width, candidate)
    return states, cells


@kernel
def backward(
    d_states: np.ndarray,
    gates: np.ndarray,
    cells: np.ndarray,
    transposed: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
) -> np.ndarray:
    """The gradient of `gates`, given `forward`'s activations and [2, 4 * width, width] weights.

    `d_states` is overwritten.
    """
    width, one = cells.shape[2], splat(1)
    d_gates = np.empty_like(gates)
    rows = np.empty(16, np.int64)
    for side in range(2):
        back = 2 if side else -2
        for first in range(0, len(lengths), len(rows)):
            d_cells, running = np.zeros((len(rows), width), np.float32), np.int64(0)
            for step in range(lengths[first] - 1, -1, -1):
                count = _rows_at(rows, starts, lengths, first, side, step)
                _add_products(d_states, rows, running, d_gates, rows, -back, transposed, side)
                running = count  # The sequences that have a later step come first.
                for lane in range(count):
                    for j in range(0, width, LANES):
                        at, here = 4 * width * rows[lane] + j, width * rows[lane] + j
                        entry, forget = load(gates, at), load(gates, at + width)
                        output, candidate = load(gates, at + 2 * width), load(gates, at + 3 * width)
                        before = load(cells, here + back * width) if step else splat(0)
                        d_state, squashed = load(d_states, here), _tanh(load(cells, here))
                        d_cell = load(d_cells, lane * width + j)
                        d_cell = fused(d_state * output, one - squashed * squashed, d_cell)
                        store(d_gates, at, d_cell * candidate * entry * (one - entry))
                        store(d_gates, at + width, d_cell * before * forget * (one - forget))
                        store(d_gates, at + 2 * width, d_state * squashed * output * (one - output))
                        store(
                            d_gates, at + 3 * width, d_cell * entry * (one - candidate * candidate)
                        )
                        store(d_cells, lane * width + j, d_cell * forget)
    return d_gates
