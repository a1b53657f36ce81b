"""A linear-chain CRF that gives illegal sequences no probability."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from spacy_taskoov.kernels.crf import Transitions, expectations
from spacy_taskoov.nn.batch import float_array, rows
from spacy_taskoov.runtime.decoding import TransitionLayout
from spacy_taskoov.text.schemes import Scheme


class Crf(nn.Module):
    """score(path) = the sum of its emissions and transitions, from edge to edge (eq. 7 and 8).

    Only legal transitions are computed, and those of a large tag set are shared, so the cost is
    linear in the tags. It always runs on the CPU.
    """

    def __init__(self, scheme: Scheme) -> None:
        super().__init__()
        self._layout = TransitionLayout(scheme)
        self.weights = nn.Parameter(torch.zeros(self._layout.groups, self._layout.groups))

    def loss(self, emissions: Tensor, permitted: np.ndarray, lengths: np.ndarray) -> Tensor:
        """-log P(any path within the [tokens, tags] mask), summed over the sequences."""
        scores = rows(self.weights.view(-1), self._layout.used)
        return _Loss.apply(emissions, scores, self.transitions(), permitted, lengths)

    def transitions(self) -> Transitions:
        return self._layout.transitions(float_array(self.weights))


class _Loss(torch.autograd.Function):
    """log Z(all paths) - log Z(permitted paths). A log Z's gradient is the expected counts."""

    @staticmethod
    def forward(
        ctx: Any,
        emissions: Tensor,
        scores: Tensor,  # The legal transitions' weights, which take their gradient.
        transitions: Transitions,
        permitted: np.ndarray,
        lengths: np.ndarray,
    ) -> Tensor:
        array = float_array(emissions)
        every: Any = expectations(array, transitions, lengths)
        restricted = np.where(permitted, array, np.float32(-np.inf))
        fitting = expectations(restricted, transitions, lengths)
        loss, *gradients = (a - b for a, b in zip(every, fitting, strict=True))
        ctx.gradients = [torch.from_numpy(gradient).to(emissions) for gradient in gradients]
        return emissions.new_tensor(loss)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        return *(part * gradient for part in ctx.gradients), None, None, None
