"""One stage's gradient descent, with a moving average of the weights that it trains."""

import math
from itertools import chain

import torch
from torch import nn

from spacy_taskoov.nn.network import Network, fill_corner
from spacy_taskoov.nn.optimizer import Adam
from spacy_taskoov.nn.threads import one_thread
from spacy_taskoov.runtime.batch import Batch
from spacy_taskoov.runtime.materials import Materials
from spacy_taskoov.runtime.weights import Stage

_BUDGET = 4096  # Tokens in one pass. A larger batch takes several passes, and still one step.
_LOSS_TOKENS = 20  # The loss is scaled to this many tokens, whatever the batch's size.
_MAX_NORM = 5.0
_AVERAGE_EVERY = 16  # Steps, at most. Averaging and weight decay touch every row of every table.
_DECAYS_AN_EPOCH = 250  # The weights decay this many times in an epoch, however many steps it has,
_MOST_DECAYS = 8  # but no more than this many times in one step.


class Trainer:
    """Trains the part that `network.stage` names, on a copy that prediction never sees.

    With `whole`, the teacher trains on beside the student. If that `alternates`, every other step
    trains the teacher alone. `text_tokens` count towards an epoch.
    """

    def __init__(
        self,
        network: Network,
        *,
        average: float,
        weight_decay: float = 0.0,
        whole: bool = False,
        alternates: bool = False,
        text_tokens: int = 0,
    ) -> None:
        self.whole, self._alternates, self._text_tokens = whole, alternates, text_tokens
        self.network = network.clone().requires_grad_(False)
        self._pending_decay = 1.0  # What the weights are still to be multiplied by.
        self._decay, self._weight_decay = average, weight_decay
        self.corpus_tokens, self.step_tokens = network.vocabulary.lexicon.counts.total(), 0
        trained = self._trained_part(self.network).requires_grad_(True).train()
        if network.oov and not network.oov.gives_vectors:
            # Without its dropout, a frozen teacher knows the training data too well to need help.
            self.network.train()
        self._parameters: list[torch.Tensor] = list(trained.parameters())
        self._average = [parameter.detach().clone() for parameter in self._parameters]
        self._optimizer = Adam(self._parameters, max_norm=_MAX_NORM)

    @property
    def steps(self) -> int:
        return self._optimizer.steps

    @one_thread()
    def accumulate(self, batch: Batch, *, counted: bool = True, weight: float = 1.0) -> float:
        """Add the batch's gradients, those of its outside vectors included, and give its loss."""
        total = 0.0
        stage = Stage.TEACHER if self._alternates and self.steps % 2 else self.network.stage
        self.step_tokens += len(batch)
        for part in batch.split(_BUDGET):
            loss = self.network.loss(part, stage, counted=counted, whole=self.whole)
            if loss.requires_grad:
                (loss * (weight * _LOSS_TOKENS / len(batch))).backward()
            total += loss.item()
        return total

    @torch.no_grad()
    def step(self, learn_rate: float, *, boost: float = 1.0) -> None:
        """`boost` makes the step larger, but not the weight decay."""
        if not self._optimizer.step(learn_rate * boost):
            return
        epoch_tokens = max(self.corpus_tokens + self._text_tokens, 1)
        share = min(_MOST_DECAYS, _DECAYS_AN_EPOCH * self.step_tokens / epoch_tokens)
        self._pending_decay *= math.exp(-learn_rate * self._weight_decay * share)
        self.step_tokens = 0
        decay = min(self._decay, (self.steps - 1) / (self.steps + 8))
        every = max(1, min(_AVERAGE_EVERY, int(0.3 / (1 - decay))))
        if self.steps % every == 0:
            if self._pending_decay != 1:
                torch._foreach_mul_(self._parameters, self._pending_decay)
                self._pending_decay = 1.0
            torch._foreach_lerp_(self._average, self._parameters, 1 - decay**every)

    @torch.no_grad()
    def averaged(self) -> Network:
        """A new network that holds the averaged weights."""
        network = self.network.clone().eval()
        parameters = self._trained_part(network).parameters()
        for parameter, average in zip(parameters, self._average, strict=True):
            parameter.copy_(average)
        return network

    @torch.no_grad()
    def grown(self, materials: Materials) -> "Trainer":
        """Go on with more words and labels, keeping the average and the optimizer's moments."""
        grown = Trainer(
            self.network.rebuilt(materials),
            average=self._decay,
            weight_decay=self._weight_decay,
            whole=self.whole,
            alternates=self._alternates,
            text_tokens=self._text_tokens,
        )
        grown._optimizer.steps, grown.step_tokens = self.steps, self.step_tokens
        for new_average, average in zip(grown._average, self._average, strict=True):
            fill_corner(new_average, average)
        for new, old in zip(grown._parameters, self._parameters, strict=True):
            if old.grad is not None:
                new.grad = fill_corner(torch.zeros_like(new), old.grad.to_dense())
        moments = chain(*grown._optimizer.state), chain(*self._optimizer.state)
        for new, old in zip(*moments, strict=True):
            fill_corner(new, old)
        return grown

    def _trained_part(self, network: Network) -> nn.Module:
        part = network.teacher if network.stage is Stage.TEACHER else network.oov
        assert part is not None
        return network if self.whole else part
