"""A linear-chain CRF that gives illegal sequences no probability."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from spacy_taskoov.nn.batch import rows
from spacy_taskoov.text.schemes import Scheme


class Crf(nn.Module):
    """score(path) = the sum of its emissions and transitions, from edge to edge (eq. 7 and 8).

    In every method `emissions` is [tokens, tags], for sequences of `lengths` that lie end to end.
    Only legal transitions are computed, and those of a large tag set are shared, so the cost is
    linear in the tags. It always runs on the CPU, where kernels/crf.py describes the layout.
    """

    def __init__(self, scheme: Scheme) -> None:
        super().__init__()
        # The edge is group 0, so that the weights keep their places when tags are added.
        groups = np.append(scheme.transition_groups() + 1, 0)
        size = int(groups.max()) + 1
        self.weights = nn.Parameter(torch.zeros(size, size))
        arcs = scheme.inner_pairs()
        table_rows, self._leave = _number_groups(groups, arcs[0])
        table_columns, self._enter = _number_groups(groups, arcs[1])
        self._arcs = np.ascontiguousarray(arcs, np.uint32)
        self._shape = len(table_rows), len(table_columns)
        table = table_rows[:, None] * size + table_columns
        # The weights of the legal transitions: the table, row by row, and then the arcs.
        self._used = np.append(table, groups[arcs[0]] * size + groups[arcs[1]])

    def loss(self, emissions: Tensor, permitted: np.ndarray, lengths: np.ndarray) -> Tensor:
        """-log P(any path within the [tokens, tags] mask), summed over the sequences."""
        scores = rows(self.weights.view(-1), self._used)
        return _Loss.apply(emissions, scores, self, permitted, lengths)

    def marginals(self, emissions: Tensor, lengths: np.ndarray) -> np.ndarray:
        """[tokens, tags]: the probability of each tag."""
        from spacy_taskoov.kernels.crf import expectations

        return expectations(_array(emissions), self._transitions(), lengths)[1]

    def best_path(self, emissions: Tensor, lengths: np.ndarray) -> np.ndarray:
        from spacy_taskoov.kernels.crf import viterbi

        return viterbi(_array(emissions), self._transitions(), lengths)

    def probabilities(self, emissions: Tensor, lengths: np.ndarray, path: np.ndarray) -> np.ndarray:
        """[tokens, 2]: the probability of the path's tag, alone and given its tag before."""
        from spacy_taskoov.kernels.crf import path_probabilities

        return path_probabilities(_array(emissions), self._transitions(), lengths, path)

    def _transitions(self) -> tuple[np.ndarray, ...]:
        array, cells = _array(self.weights).take(self._used), self._shape[0] * self._shape[1]
        table = array[:cells].reshape(self._shape)
        return table, self._leave, self._enter, array[cells:], self._arcs


def _number_groups(groups: np.ndarray, left_out: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The groups of the tags that are not left out, and each tag's place among those groups."""
    kept = np.unique(np.delete(groups, left_out))
    places = np.searchsorted(kept, groups).astype(np.uint32)
    places[left_out] = len(kept)
    return kept, places


def restrict(emissions: Tensor, permitted: np.ndarray) -> Tensor:
    """Forbid the tags outside a [tokens, tags] mask."""
    return emissions.masked_fill(torch.as_tensor(~permitted, device=emissions.device), -torch.inf)


def span_probabilities(
    steps: np.ndarray, starts: np.ndarray, stops: np.ndarray, levels: np.ndarray | None = None
) -> np.ndarray:
    """The probability of the path's tags on each whole span, from `Decoder.probabilities`.

    If the path has levels, it is that of each span's own level, or with no `levels`, of them all.
    """
    if levels is not None:
        starts, stops = starts + levels * len(steps), stops + levels * len(steps)
        steps = steps.swapaxes(0, 1).reshape(-1, 2)
    elif steps.ndim == 3:
        steps = steps.prod(axis=1)
    chain = np.log(np.maximum(steps[:, 1], 1e-30)).cumsum()
    return np.minimum(steps[starts, 0] * np.exp(chain[stops - 1] - chain[starts]), 1.0)


class _Loss(torch.autograd.Function):
    """log Z(all paths) - log Z(permitted paths). A log Z's gradient is the expected counts."""

    @staticmethod
    def forward(
        ctx: Any,
        emissions: Tensor,
        scores: Tensor,  # The legal transitions' weights, which take their gradient.
        crf: Crf,
        permitted: np.ndarray,
        lengths: np.ndarray,
    ) -> Tensor:
        from spacy_taskoov.kernels.crf import expectations

        array, transitions = _array(emissions), crf._transitions()
        every = expectations(array, transitions, lengths)
        fitting = expectations(
            np.where(permitted, array, np.float32(-np.inf)), transitions, lengths
        )
        loss, *gradients = (a - b for a, b in zip(every, fitting, strict=True))
        ctx.gradients = [torch.from_numpy(gradient).to(emissions) for gradient in gradients]
        return emissions.new_tensor(loss)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        return *(part * gradient for part in ctx.gradients), None, None, None


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().to("cpu", torch.float32).contiguous().numpy()
