"""Training a character language model, one block of text at a time."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from spacy_taskoov.nn.char_lm.model import CharLM, as_line, choose_alphabet

BLOCK_CHARACTERS = 500_000
_BATCH = 32
_MOMENTS = ("step", "exp_avg", "exp_avg_sq")


class CharLMTrainer:
    """Adam on shuffled stretches of text, at a rate that falls to zero over the last half."""

    def __init__(self, model: CharLM) -> None:
        self.model = model
        # Wider models can use more context, and need smaller steps.
        self.length = min(max(model.hidden_width // 2, 64), 256)
        self.rate = min(0.01, 1.28 / model.hidden_width)
        self.optimizer = torch.optim.Adam(model.parameters(), self.rate, fused=True)

    def train(self, text: str, progress: tuple[float, float], seed: Sequence[int]) -> None:
        """One pass over `text`, which takes the whole run from `progress[0]` to `[1]` of 1."""
        random = np.random.default_rng(seed)
        stretches = self._stretches(text, int(random.integers(self.length)))
        batches = stretches[random.permutation(len(stretches))].split(_BATCH)
        for batch, done in zip(batches, np.linspace(*progress, len(batches) + 1), strict=False):
            self.optimizer.param_groups[0]["lr"] = self.rate * min(1.0, 2 * (1 - float(done)))
            with torch.enable_grad():
                self.model.loss(batch.T).backward()
            torch.nn.utils.clip_grad_norm_(self.model.parameters(), 1.0)
            self.optimizer.step()
            self.optimizer.zero_grad()

    @torch.no_grad()
    def perplexity(self, text: str) -> float:
        """Per character, over both directions."""
        stretches = self._stretches(text, 0)
        nats = sum(len(b) * float(self.model.loss(b.T)) for b in stretches.split(4 * _BATCH))
        return math.exp(nats / len(stretches))

    def state(self) -> dict[str, Tensor]:
        moments = self.optimizer.state_dict()["state"]
        return {f"adam.{i}.{name}": moments[i][name] for i in moments for name in _MOMENTS}

    def restore(self, arrays: Mapping[str, Tensor]) -> None:
        state = self.optimizer.state_dict()
        state["state"] = {
            i: {name: arrays[f"adam.{i}.{name}"].clone() for name in _MOMENTS}
            for i in state["param_groups"][0]["params"]
        }
        self.optimizer.load_state_dict(state)

    def _stretches(self, text: str, shift: int) -> Tensor:
        """Ids [stretches, length + 1]. The text wraps round, so that none of it is left out."""
        ids = np.roll(self.model.ids(text), shift)
        ids = np.resize(ids, math.ceil(len(ids) / self.length) * self.length + 1)
        return torch.from_numpy(ids).unfold(0, self.length + 1, self.length)


def train_on_texts(
    texts: Sequence[Sequence[str]], *, hidden_width: int, epochs: int, device: torch.device
) -> CharLM:
    """A model of tokenized texts that fit in memory. The same texts give the same model."""
    lines = [as_line(words) for words in texts]
    np.random.default_rng(0).shuffle(lines)
    text = "".join(lines)
    model = CharLM.seeded(choose_alphabet(Counter(text)), hidden_width, 0).to(device)
    trainer = CharLMTrainer(model)
    size = math.ceil(len(text) / math.ceil(len(text) / BLOCK_CHARACTERS))
    starts = list(range(0, len(text), size)) * epochs
    for i, start in enumerate(tqdm(starts, "Character LM", disable=None, leave=False)):
        trainer.train(text[start : start + size], (i / len(starts), (i + 1) / len(starts)), [i])
    return model
