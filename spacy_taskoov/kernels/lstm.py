"""A BiLSTM's recurrence over sequences that lie end to end, so that nothing is padded.

`gates` is [tokens, 2, 4 * width]: for each direction, the input's share of the input, forget and
output gates and the candidate. `weights` is [2, width, 4 * width]. Everything is float32.
"""

import numpy as np

from spacy_taskoov.kernels.jit import kernel, multiply_add

_F = np.float32
_ONE, _HALF = _F(1), _F(0.5)
_LIMIT = _F(4.97)


@kernel
def _tanh(x: np.float32) -> np.float32:
    """Lambert's continued fraction, cut at degree 7: within 1e-4 of tanh, and it vectorizes."""
    x = _LIMIT if x > _LIMIT else x
    x = -_LIMIT if x < -_LIMIT else x
    square = x * x
    top = multiply_add(multiply_add(square + _F(378), square, _F(17325)), square, _F(135135))
    bottom = multiply_add(multiply_add(_F(28), square, _F(3150)), square, _F(62370))
    return x * top / multiply_add(bottom, square, _F(135135))


@kernel
def _add_four(total: np.float32, v: tuple, m: tuple) -> np.float32:
    """total + v @ m, for two tuples of four."""
    total = multiply_add(v[1], m[1], multiply_add(v[0], m[0], total))
    return multiply_add(v[3], m[3], multiply_add(v[2], m[2], total))


@kernel
def _add_product(out: np.ndarray, vector: np.ndarray, matrix: np.ndarray) -> None:
    """out += vector @ matrix, eight rows at a time to spare loads and stores of `out`."""
    blocks = len(vector) // 8
    for block in range(blocks):
        v, m = vector[8 * block :], matrix[8 * block :]
        low, high = (v[0], v[1], v[2], v[3]), (v[4], v[5], v[6], v[7])
        for j in range(len(out)):
            total = _add_four(out[j], low, (m[0, j], m[1, j], m[2, j], m[3, j]))
            out[j] = _add_four(total, high, (m[4, j], m[5, j], m[6, j], m[7, j]))
    for i in range(8 * blocks, len(vector)):
        for j in range(len(out)):
            out[j] = multiply_add(vector[i], matrix[i, j], out[j])


@kernel
def _step(gates: np.ndarray, before: np.ndarray, cell: np.ndarray, state: np.ndarray) -> None:
    width = len(cell)
    for j in range(3 * width):
        gates[j] = _HALF + _HALF * _tanh(_HALF * gates[j])
    forget, output, candidate = gates[width:], gates[2 * width :], gates[3 * width :]
    for j in range(width):
        candidate[j] = _tanh(candidate[j])
    for j in range(width):
        cell[j] = forget[j] * before[j] + gates[j] * candidate[j]
    for j in range(width):
        state[j] = output[j] * _tanh(cell[j])


@kernel
def _add_four_products(
    gates: np.ndarray, states: np.ndarray, t: np.ndarray, side: int, matrix: np.ndarray
) -> None:
    """`_add_product` for four tokens `t` at once, which reads the weights a quarter as often."""
    move = 1 - 2 * side
    p, q, r, s = gates[t[0], side], gates[t[1], side], gates[t[2], side], gates[t[3], side]
    a, b = states[t[0] - move, side], states[t[1] - move, side]
    c, d = states[t[2] - move, side], states[t[3] - move, side]
    for i in range(0, len(a), 4):
        m = matrix[i:]
        four_a = a[i], a[i + 1], a[i + 2], a[i + 3]
        four_b = b[i], b[i + 1], b[i + 2], b[i + 3]
        four_c = c[i], c[i + 1], c[i + 2], c[i + 3]
        four_d = d[i], d[i + 1], d[i + 2], d[i + 3]
        for j in range(len(p)):
            column = m[0, j], m[1, j], m[2, j], m[3, j]
            p[j] = _add_four(p[j], four_a, column)
            q[j] = _add_four(q[j], four_b, column)
            r[j] = _add_four(r[j], four_c, column)
            s[j] = _add_four(s[j], four_d, column)


@kernel
def forward(gates: np.ndarray, weights: np.ndarray, lengths: np.ndarray) -> tuple:
    """The states and cells, each [tokens, 2, width]. `gates` is overwritten with activations."""
    width = weights.shape[1]
    states = np.empty((len(gates), 2, width), _F)
    cells = np.empty_like(states)
    zeros = np.zeros(width, _F)
    starts, order = np.cumsum(lengths) - lengths, np.argsort(-lengths)
    for first in range(0, len(order), 4):
        group = order[first : first + 4]  # Sequences of about one length go in step.
        together = lengths[group[-1]] if len(group) == 4 and width % 4 == 0 else 0
        for side in range(2):
            move, places = 1 - 2 * side, starts[group] + side * (lengths[group] - 1)
            for step in range(lengths[group[0]]):
                if 0 < step < together:
                    _add_four_products(gates, states, places, side, weights[side])
                for lane, t in enumerate(places):
                    if step < lengths[group[lane]]:
                        if step and step >= together:
                            _add_product(gates[t, side], states[t - move, side], weights[side])
                        before = cells[t - move, side] if step else zeros
                        _step(gates[t, side], before, cells[t, side], states[t, side])
                        places[lane] += move
    return states, cells


@kernel
def _step_back(
    gates: np.ndarray,
    before: np.ndarray,
    cell: np.ndarray,
    d_state: np.ndarray,
    d_cell: np.ndarray,
    d_gates: np.ndarray,
) -> None:
    width = len(cell)
    forget, output, candidate = gates[width:], gates[2 * width :], gates[3 * width :]
    d_forget, d_output, d_candidate = d_gates[width:], d_gates[2 * width :], d_gates[3 * width :]
    for j in range(width):
        squashed = _tanh(cell[j])
        d_output[j] = d_state[j] * squashed * output[j] * (_ONE - output[j])
        d_cell[j] += d_state[j] * output[j] * (_ONE - squashed * squashed)
    for j in range(width):
        d_gates[j] = d_cell[j] * candidate[j] * gates[j] * (_ONE - gates[j])
        d_candidate[j] = d_cell[j] * gates[j] * (_ONE - candidate[j] * candidate[j])
    for j in range(width):
        d_forget[j] = d_cell[j] * before[j] * forget[j] * (_ONE - forget[j])
        d_cell[j] *= forget[j]


@kernel
def backward(
    d_states: np.ndarray,
    gates: np.ndarray,
    cells: np.ndarray,
    transposed: np.ndarray,
    lengths: np.ndarray,
) -> np.ndarray:
    """The gradient of `gates`, given `forward`'s activations and [2, 4 * width, width] weights.

    `d_states` is overwritten.
    """
    d_gates = np.empty_like(gates)
    zeros = np.zeros(cells.shape[2], _F)
    for side in range(2):
        move, start = 1 - 2 * side, 0
        for length in lengths:
            d_cell = zeros.copy()
            t = start + (1 - side) * (length - 1)
            for step in range(length - 1, -1, -1):
                before = cells[t - move, side] if step else zeros
                d_step = d_gates[t, side]
                _step_back(
                    gates[t, side], before, cells[t, side], d_states[t, side], d_cell, d_step
                )
                if step:
                    _add_product(d_states[t - move, side], d_step, transposed[side])
                t -= move
            start += length
    return d_gates
