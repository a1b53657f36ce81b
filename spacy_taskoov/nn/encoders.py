"""Sequence encoders, which turn each token's features into a state that knows its context."""

from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import linear, pad

from spacy_taskoov import kernels
from spacy_taskoov.kernels.matrices import aligned_copy, aligned_empty, panels
from spacy_taskoov.nn.batch import float_array, is_compiled, neighbours, padding, rows_or_zeros

_LARGE_PRODUCT = 50_000  # Weights. With fewer, converting to bfloat16 costs more than it saves.


class Encoder(nn.Module):
    output_width: int

    def forward(self, inputs: Tensor, lengths: np.ndarray) -> Tensor:
        """[tokens, input width] to [tokens, output width], for sequences that lie end to end."""
        raise NotImplementedError

    def first_product(self, inputs: Tensor) -> Tensor:
        """What a student may add to. An encoder with no first linear map gives its inputs."""
        return inputs

    def mix(self, projected: Tensor, lengths: np.ndarray) -> Tensor:
        """Everything after `first_product`. It may overwrite `projected`."""
        return self(projected, lengths)


class ProjectingEncoder(Encoder):
    """An encoder that starts with a linear map of each token, to which a student may add."""

    project: nn.Linear

    def forward(self, inputs: Tensor, lengths: np.ndarray) -> Tensor:
        return self.mix(self.project(inputs), lengths)

    def first_product(self, inputs: Tensor) -> Tensor:
        return self.project(inputs)

    def mix(self, projected: Tensor, lengths: np.ndarray) -> Tensor:
        raise NotImplementedError


class _RoundedLinear(nn.Linear):
    """Trains in bfloat16 where that is twice as fast. Dropout's noise is far above its rounding."""

    def forward(self, inputs: Tensor) -> Tensor:
        is_large = self.weight.numel() >= _LARGE_PRODUCT
        if not (self.training and is_large and is_compiled(inputs) and _has_bfloat16()):
            return super().forward(inputs)
        # Each new number of rows compiles a kernel, so the number is rounded up.
        rounded = pad(inputs.bfloat16(), (0, 0, 0, -len(inputs) % 32))
        return linear(rounded, self.weight.bfloat16(), self.bias.bfloat16())[: len(inputs)].float()


class BiLstm(ProjectingEncoder):
    """h[t] = [LSTM(x[0..t]), LSTM(x[end..t])], as [tokens, 2 * width]."""

    def __init__(self, *, input_width: int, width: int) -> None:
        super().__init__()
        self.project = _RoundedLinear(input_width, 8 * width)
        self.recurrent = nn.Parameter(torch.empty(2, width, 4 * width))
        self.output_width = 2 * width
        nn.init.uniform_(self.recurrent, -(width**-0.5), width**-0.5)

    def mix(self, projected: Tensor, lengths: np.ndarray) -> Tensor:
        gates = projected.unflatten(1, (2, -1))
        if not is_compiled(gates):
            return _recur(gates, self.recurrent, lengths).flatten(1)
        weights: Tensor = self.recurrent
        width = weights.shape[1]
        if spare := -width % 16:  # The kernel needs whole vectors. The added units stay at zero.
            gates, weights = (
                pad(part.unflatten(2, (4, width)), (0, spare)).flatten(2)
                for part in (gates, weights)
            )
            weights = pad(weights, (0, 0, 0, spare))
        return _Recurrence.apply(gates, weights, lengths)[:, :, :width].flatten(1)


class Cnn(ProjectingEncoder):
    """h[t] = relu(A x[t - 1] + B x[t] + C x[t + 1] + b), `depth` times, as [tokens, width]."""

    def __init__(self, *, input_width: int, width: int, depth: int) -> None:
        super().__init__()
        self.project = _RoundedLinear(input_width, 3 * width)
        self.layers = nn.ModuleList(nn.Linear(width, 3 * width) for _ in range(depth - 1))
        self.output_width = width

    def mix(self, projected: Tensor, lengths: np.ndarray) -> Tensor:
        sides = neighbours(lengths, np.arange(len(projected)), (-1, 1))

        def convolve(taps: Tensor) -> Tensor:
            left, own, right = taps.chunk(3, dim=1)
            total = rows_or_zeros(left, sides[:, 0]) + own + rows_or_zeros(right, sides[:, 1])
            return total.relu()

        states = convolve(projected)
        for layer in self.layers:
            states = convolve(layer(states))
        return states


@cache
def _has_bfloat16() -> bool:
    """Does the CPU multiply bfloat16 itself? Elsewhere torch imitates it, slowly."""
    features: Any = getattr(torch.cpu, "get_capabilities", dict)()
    return torch.backends.mkldnn.is_available() and bool(features.get("avx512_bf16"))


def _recur(gates: Tensor, weights: Tensor, lengths: np.ndarray) -> Tensor:
    """kernels/c/lstm.h in plain torch: the path for GPUs, and the reference."""
    ahead = _recur_one_way(gates[:, 0], weights[0], lengths)
    back = _recur_one_way(gates[:, 1].flip(0), weights[1], lengths[::-1]).flip(0)
    return torch.stack([ahead, back], dim=1)


def _recur_one_way(gates: Tensor, weights: Tensor, lengths: np.ndarray) -> Tensor:
    tokens, present = padding(lengths, gates.device)
    state = cell = gates.new_zeros(len(lengths), len(weights))
    states = []
    for step in gates[tokens].unbind(1):
        entry, forget, output, candidate = torch.addmm(step, state, weights).chunk(4, dim=1)
        cell = forget.sigmoid() * cell + entry.sigmoid() * candidate.tanh()
        state = output.sigmoid() * cell.tanh()
        states.append(state)
    return torch.stack(states, dim=1)[present]


class _Recurrence(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, gates: Tensor, weights: Tensor, lengths: np.ndarray) -> Tensor:
        activations, lengths = float_array(gates), np.ascontiguousarray(lengths)
        states, cells = aligned_empty((2, len(gates), 2, weights.shape[1]))
        recurrent = panels(float_array(weights))
        kernels.native.lstm_forward(activations, lengths, recurrent, states, cells)
        ctx.kept = activations, states, cells, weights.detach(), lengths
        return torch.from_numpy(states)

    @staticmethod
    def backward(ctx: Any, d_states: Tensor) -> tuple[Tensor, Tensor | None, None]:
        activations, states, cells, weights, lengths = ctx.kept
        transposed, d_gates = panels(weights.numpy().swapaxes(1, 2)), torch.empty(activations.shape)
        gradients = aligned_copy(d_states.numpy()), d_gates.numpy()
        kernels.native.lstm_backward(activations, lengths, transposed, cells, *gradients)
        if not ctx.needs_input_grad[1]:
            return d_gates, None, None
        before = neighbours(lengths, np.arange(len(states)), (-1, 1))
        d_weights = [
            rows_or_zeros(torch.from_numpy(states[:, side]), before[:, side]).T @ d_gates[:, side]
            for side in range(2)
        ]
        return d_gates, torch.stack(d_weights), None
