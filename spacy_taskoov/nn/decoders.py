"""Decoders, which turn the encoder's states into tags."""

import numpy as np
import torch
from torch import Tensor, nn

from spacy_taskoov.nn.crf import Crf, restrict
from spacy_taskoov.text.schemes import FREE, Scheme


class Decoder(nn.Module):
    """`emissions` is [tokens, tags], for sequences of `lengths` that lie end to end."""

    def forward(self, states: Tensor) -> Tensor:
        """[tokens, encoder width] to emissions."""
        raise NotImplementedError

    def loss(self, emissions: Tensor, tags: np.ndarray, lengths: np.ndarray) -> Tensor:
        """-log P(the [tokens] gold tags), where FREE permits any tag. Summed over the batch."""
        raise NotImplementedError

    def marginals(self, emissions: Tensor, lengths: np.ndarray) -> np.ndarray:
        """[tokens, tags]: the probability of each tag."""
        raise NotImplementedError

    def soft_loss(self, emissions: Tensor, targets: np.ndarray, lengths: np.ndarray) -> Tensor:
        """The distance from the [tokens, tags] target probabilities, summed over the batch.

        Its gradient for the emissions is that of the cross-entropy: marginals - targets.
        """
        gap = torch.as_tensor(self.marginals(emissions, lengths) - targets).to(emissions)
        return ((emissions - emissions.detach()) * gap).sum() + gap.abs().sum() / 2

    def restrict(self, emissions: Tensor, tags: np.ndarray) -> Tensor:
        """Emissions under which only the [tokens] preset tags are possible, or any where FREE."""
        raise NotImplementedError

    def best_path(self, emissions: Tensor, lengths: np.ndarray) -> np.ndarray:
        """The most probable [tokens] tags."""
        raise NotImplementedError

    def probabilities(self, emissions: Tensor, lengths: np.ndarray, path: np.ndarray) -> np.ndarray:
        """[tokens, 2]: the probability of the path's tag, alone and given its tag before."""
        raise NotImplementedError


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

    def marginals(self, emissions: Tensor, lengths: np.ndarray) -> np.ndarray:
        return self.crf.marginals(emissions, lengths)

    def restrict(self, emissions: Tensor, tags: np.ndarray) -> Tensor:
        is_free = (tags == FREE).all()
        return emissions if is_free else restrict(emissions, self.scheme.permitted(tags))

    def best_path(self, emissions: Tensor, lengths: np.ndarray) -> np.ndarray:
        return self.crf.best_path(emissions, lengths)

    def probabilities(self, emissions: Tensor, lengths: np.ndarray, path: np.ndarray) -> np.ndarray:
        return self.crf.probabilities(emissions, lengths, path)
