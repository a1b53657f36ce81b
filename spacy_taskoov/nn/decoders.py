"""Decoders, which turn the encoder's states into tags."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from spacy_taskoov.nn.batch import float_array
from spacy_taskoov.nn.crf import Crf
from spacy_taskoov.runtime.decoding import CrfPaths, Paths
from spacy_taskoov.text.schemes import Scheme


class Decoder(nn.Module):
    """`emissions` is [tokens, tags], for sequences of `lengths` that lie end to end."""

    def forward(self, states: Tensor) -> Tensor:
        """[tokens, encoder width] to emissions."""
        raise NotImplementedError

    def loss(self, emissions: Tensor, tags: np.ndarray, lengths: np.ndarray) -> Tensor:
        """-log P(the [tokens] gold tags), where FREE permits any tag. Summed over the batch."""
        raise NotImplementedError

    def soft_loss(self, emissions: Tensor, targets: np.ndarray, lengths: np.ndarray) -> Tensor:
        """The distance from the [tokens, tags] target probabilities, summed over the batch.

        Its gradient for the emissions is that of the cross-entropy: marginals - targets.
        """
        marginals = self.export().marginals(float_array(emissions), lengths)
        gap = torch.as_tensor(marginals - targets).to(emissions)
        return ((emissions - emissions.detach()) * gap).sum() + gap.abs().sum() / 2

    def export(self) -> Paths:
        """What finds paths at prediction, with the present weights."""
        return _OwnPaths(self)


class _OwnPaths:
    """For a decoder that has the methods of `Paths` itself, and takes emissions as tensors."""

    def __init__(self, decoder: Any) -> None:
        self._decoder = decoder

    def restrict(self, emissions: np.ndarray, tags: np.ndarray) -> np.ndarray:
        return float_array(self._decoder.restrict(torch.from_numpy(emissions), tags))

    def __getattr__(self, name: str) -> Any:
        method = torch.no_grad()(getattr(self._decoder, name))
        return lambda emissions, *others: method(torch.from_numpy(emissions), *others)


class CrfDecoder(Decoder):
    """A linear map to emissions, and a linear-chain CRF (Peng et al., eq. 7 and 8).

    If tags have parts, as feature sets do, emission(tag) = own(tag) + the sum of shared(part) over
    its parts. So a rare tag gains from every tag that has a part in common with it.
    """

    parts: Tensor  # [parts, tags]

    def __init__(self, *, input_width: int, scheme: Scheme) -> None:
        super().__init__()
        self.scheme = scheme
        self.output = nn.Linear(input_width, scheme.size)
        self.crf = Crf(scheme)
        self.register_buffer("parts", torch.from_numpy(scheme.parts()), persistent=False)
        self.shared = nn.Linear(input_width, len(self.parts)) if len(self.parts) else None

    def forward(self, states: Tensor) -> Tensor:
        emissions = self.output(states)
        return emissions.addmm_(self.shared(states), self.parts) if self.shared else emissions

    def loss(self, emissions: Tensor, tags: np.ndarray, lengths: np.ndarray) -> Tensor:
        return self.crf.loss(emissions, self.scheme.permitted(tags), lengths)

    def export(self) -> Paths:
        return CrfPaths(self.scheme, self.crf.transitions())
