"""A decoder for spans that overlap: a linear-chain CRF for each level of nesting."""

import numpy as np
import torch
from torch import Tensor, nn

from spacy_taskoov.nn.decoders import CrfDecoder
from spacy_taskoov.text.nesting import NestedScheme
from spacy_taskoov.text.schemes import OUTSIDE

_OUTSIDE_BIAS = 3.0  # A level that is added to a trained model starts by finding nothing.


class NestedDecoder(CrfDecoder):
    """P(tags) = the product over levels of P(that level's tags), each as in eq. 7 and 8.

    Each level has its own linear map to emissions, and all share the transitions. Emissions are
    [tokens, levels * tags], the first level first. Tags are [tokens, levels].
    With one level, this is the plain decoder.
    """

    def __init__(self, *, input_width: int, scheme: NestedScheme) -> None:
        super().__init__(input_width=input_width, scheme=scheme)
        self.levels = scheme.levels
        # With an axis for the levels, weights keep their places when levels or tags are added.
        bias = torch.zeros(self.levels - 1, scheme.size)
        bias[:, OUTSIDE] = _OUTSIDE_BIAS
        self.outer_bias = nn.Parameter(bias)
        self.outer_weight = nn.Parameter(torch.zeros(*bias.shape, input_width))

    def forward(self, states: Tensor) -> Tensor:
        if self.levels == 1:
            return self.output(states)
        outer = torch.addmm(self.outer_bias.flatten(), states, self.outer_weight.flatten(0, 1).T)
        return torch.cat([self.output(states), outer], dim=1)

    def loss(self, emissions: Tensor, tags: np.ndarray, lengths: np.ndarray) -> Tensor:
        return super().loss(self._stacked(emissions), tags.T.ravel(), np.tile(lengths, self.levels))

    def _stacked(self, emissions: Tensor) -> Tensor:
        """[levels * tokens, tags]: the CRF takes each level of a sequence as another sequence."""
        return emissions.unflatten(1, (self.levels, -1)).transpose(0, 1).flatten(0, 1)
