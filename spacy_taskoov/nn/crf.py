"""A linear-chain CRF that gives illegal sequences no probability."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from spacy_taskoov.nn import crf_torch
from spacy_taskoov.nn.batch import is_compiled


class Crf(nn.Module):
    """score(path) = sum of its emissions + sum of its transitions, from edge to edge.

    In every method `emissions` is [tokens, tags], for sequences of `lengths` that lie end to end.
    """

    illegal: Tensor

    def __init__(self, *, legal: np.ndarray) -> None:
        """`legal` is [tags + 1, tags + 1]; the last row and column are the sequence's edge."""
        super().__init__()
        self.weights = nn.Parameter(torch.zeros(legal.shape))
        self.register_buffer("illegal", torch.from_numpy(~legal), persistent=False)

    def loss(self, emissions: Tensor, permitted: np.ndarray, lengths: np.ndarray) -> Tensor:
        """-log P(any path within the [tokens, tags] mask), summed over the sequences."""
        partition = _LogPartition.apply if is_compiled(emissions) else crf_torch.log_partition
        transitions = self._transitions()
        fitting = partition(restrict(emissions, permitted), transitions, lengths)
        return (partition(emissions, transitions, lengths) - fitting).to(emissions.dtype)

    def best_path(self, emissions: Tensor, lengths: np.ndarray) -> np.ndarray:
        if not is_compiled(emissions):
            return crf_torch.viterbi(emissions, self._transitions(), lengths)
        from spacy_taskoov.kernels.crf import viterbi

        return viterbi(_array(emissions), _array(self._transitions()), lengths)

    def probabilities(self, emissions: Tensor, lengths: np.ndarray, path: np.ndarray) -> np.ndarray:
        """[tokens, 2]: the probability of the path's tag, alone and given its tag before."""
        if not is_compiled(emissions):
            return crf_torch.path_probabilities(emissions, self._transitions(), lengths, path)
        from spacy_taskoov.kernels.crf import path_probabilities

        return path_probabilities(_array(emissions), _array(self._transitions()), lengths, path)

    def _transitions(self) -> Tensor:
        # The edge is stored first, so that the weights keep their places when tags are added.
        return self.weights.roll((-1, -1), (0, 1)).masked_fill(self.illegal, -torch.inf)


def restrict(emissions: Tensor, permitted: np.ndarray) -> Tensor:
    """Forbid the tags outside a [tokens, tags] mask."""
    return emissions.masked_fill(torch.as_tensor(~permitted, device=emissions.device), -torch.inf)


def span_probabilities(steps: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """The probability of the path's tags on each whole span, from `Crf.probabilities`."""
    chain = np.log(np.maximum(steps[:, 1], 1e-30)).cumsum()
    return np.minimum(steps[starts, 0] * np.exp(chain[stops - 1] - chain[starts]), 1.0)


class _LogPartition(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, emissions: Tensor, transitions: Tensor, lengths: np.ndarray) -> Tensor:
        from spacy_taskoov.kernels.crf import expectations

        total, marginals, pairs = expectations(_array(emissions), _array(transitions), lengths)
        ctx.gradients = torch.from_numpy(marginals), torch.from_numpy(pairs).float()
        return torch.tensor(total, dtype=torch.float64)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        marginals, pairs = ctx.gradients
        return marginals * float(gradient), pairs * float(gradient), None


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().contiguous().numpy()
