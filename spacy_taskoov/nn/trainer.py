"""One stage's gradient descent, with a moving average of the weights that it trains."""

import torch
from torch import nn

from spacy_taskoov.nn.batch import Batch
from spacy_taskoov.nn.materials import Materials
from spacy_taskoov.nn.network import Network, Stage, fill_corner

_BUDGET = 4096  # Tokens in one pass. A larger batch takes several passes, and still one step.
_LOSS_TOKENS = 20  # The loss is scaled to this many tokens, whatever the batch's size.
_MAX_NORM = 5.0
_AVERAGE_EVERY = 4
_DECAYS_AN_EPOCH = 250  # With more steps than this in an epoch, each one decays the weights less.


class Trainer:
    """Trains the part that `network.stage` names, on a copy that prediction never sees."""

    def __init__(self, network: Network, *, average: float, weight_decay: float = 0.0) -> None:
        self.network = network.clone().requires_grad_(False)
        self.steps = 0
        self._decay, self._weight_decay = average, weight_decay
        self._corpus_tokens, self._step_tokens = network.vocabulary.lexicon.counts.total(), 0
        trained = _trained_part(self.network).requires_grad_(True).train()
        self._parameters: list[torch.Tensor] = list(trained.parameters())
        self._average = [parameter.detach().clone() for parameter in self._parameters]
        self._optimizer = torch.optim.AdamW([{"params": self._parameters}], fused=True)

    def accumulate(self, batch: Batch) -> float:
        """Add the batch's gradients, those of its outside vectors included, and give its loss."""
        total = 0.0
        self._step_tokens += len(batch)
        for part in batch.split(_BUDGET):
            loss = self.network.loss(part, self.network.stage)
            if loss.requires_grad:
                (loss * (_LOSS_TOKENS / len(batch))).backward()
            total += loss.item()
        return total

    @torch.no_grad()
    def step(self, learn_rate: float) -> None:
        gradients = [p.grad for p in self._parameters if p.grad is not None]
        if not gradients:
            return
        share = min(1.0, _DECAYS_AN_EPOCH * self._step_tokens / max(self._corpus_tokens, 1))
        self._optimizer.param_groups[0].update(
            lr=learn_rate, weight_decay=self._weight_decay * share
        )
        self._step_tokens = 0
        norm = sum(float(g.ravel().dot(g.ravel())) for g in gradients) ** 0.5
        if norm > _MAX_NORM:
            torch._foreach_mul_(gradients, _MAX_NORM / norm)
        # The momentum of words that do not recur decays into denormals, which are very slow.
        torch.set_flush_denormal(True)
        self._optimizer.step()
        torch.set_flush_denormal(False)
        self._optimizer.zero_grad()
        self.steps += 1
        decay = min(self._decay, (self.steps - 1) / (self.steps + 8))
        every = _AVERAGE_EVERY if decay > 0.9 else 1
        if self.steps % every == 0:
            torch._foreach_lerp_(self._average, self._parameters, 1 - decay**every)

    @torch.no_grad()
    def averaged(self) -> Network:
        """A new network that holds the averaged weights."""
        network = self.network.clone().eval()
        for parameter, average in zip(
            _trained_part(network).parameters(), self._average, strict=True
        ):
            parameter.copy_(average)
        return network

    @torch.no_grad()
    def grown(self, materials: Materials) -> "Trainer":
        """Go on with more words and labels, keeping the average and the optimizer's moments."""
        grown = Trainer(
            self.network.rebuilt(materials),
            average=self._decay,
            weight_decay=self._weight_decay,
        )
        grown.steps, grown._step_tokens = self.steps, self._step_tokens
        for new_average, average in zip(grown._average, self._average, strict=True):
            fill_corner(new_average, average)
        for new, old in zip(grown._parameters, self._parameters, strict=True):
            if old.grad is not None:
                new.grad = fill_corner(torch.zeros_like(new), old.grad)
            for name, value in self._optimizer.state[old].items():
                padded = fill_corner(torch.zeros_like(new), value) if value.ndim else value
                grown._optimizer.state[new][name] = padded
        return grown


def _trained_part(network: Network) -> nn.Module:
    part = network.teacher if network.stage is Stage.TEACHER else network.oov
    assert part is not None
    return part
