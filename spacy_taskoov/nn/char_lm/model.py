"""Contextual string embeddings (Akbik et al., 2018): two character language models."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from spacy_taskoov.text.words import code_points

MAX_ALPHABET = 2000
_CHAR_WIDTH = 48
_UNKNOWN = 0


def as_line(words: Sequence[str]) -> str:
    """The models' view of a text: a line break, then every word between spaces."""
    return "\n " + " ".join(words) + " "


def choose_alphabet(counts: Counter[str]) -> str:
    """The commonest characters. Those seen once stay out, to train the unknown character."""
    common = {char for char, count in counts.most_common(MAX_ALPHABET) if count > 1}
    return "".join(sorted(common | {"\n", " "}))


class _Direction(nn.Module):
    def __init__(self, *, characters: int, hidden_width: int) -> None:
        super().__init__()
        self.embed = nn.Embedding(characters, _CHAR_WIDTH)
        self.lstm = nn.LSTM(_CHAR_WIDTH, hidden_width)
        self.output = nn.Linear(hidden_width, characters)

    def forward(self, ids: Tensor) -> Tensor:
        """The state [length, batch, hidden] after each of `ids` [length, batch]."""
        return self.lstm(self.embed(ids))[0]

    def loss(self, ids: Tensor) -> Tensor:
        logits = self.output(self(ids[:-1]))
        return nn.functional.cross_entropy(logits.flatten(0, 1), ids[1:].flatten())


class CharLM(nn.Module):
    """A forward and a backward LSTM that each predict the next character.

    A word's vector is the forward state after the space that follows it, then the backward state
    after the space that precedes it.
    """

    window = 1024  # These three count characters.
    batch_size = 8192
    step = 16

    def __init__(self, *, alphabet: str, hidden_width: int) -> None:
        super().__init__()
        self.alphabet, self.hidden_width, self.width = alphabet, hidden_width, 2 * hidden_width
        self._codes = code_points(alphabet)
        self.ahead = _Direction(characters=len(alphabet) + 1, hidden_width=hidden_width)
        self.behind = _Direction(characters=len(alphabet) + 1, hidden_width=hidden_width)

    @property
    def device(self) -> torch.device:
        return self.ahead.output.weight.device

    def ids(self, text: str) -> np.ndarray:
        """The id [characters] of each character."""
        codes = code_points(text)
        places = np.searchsorted(self._codes, codes).clip(max=len(self._codes) - 1)
        return np.where(self._codes[places] == codes, places + 1, _UNKNOWN)

    def loss(self, ids: Tensor) -> Tensor:
        """Nats a character on `ids` [length, batch], averaged over both directions."""
        ids = ids.to(self.device)
        return (self.ahead.loss(ids) + self.behind.loss(ids.flip(0))) / 2

    def split(self, words: Sequence[str]) -> list[str]:
        """The characters that each word takes up."""
        return [word + " " for word in words]

    def encode(self, passages: Sequence[Sequence[str]]) -> Tensor:
        """The vectors [words, width] of all words, from passages of what `split` returns."""
        lines = ["\n " + "".join(passage) + "\n" for passage in passages]
        length = max(map(len, lines))
        counts = [len(passage) for passage in passages]
        column = np.repeat(np.arange(len(passages)), counts)
        sizes = np.array([len(word) for passage in passages for word in passage])
        line_sizes = np.array([len(line) for line in lines])
        earlier_lines = np.cumsum(line_sizes - 3) - (line_sizes - 3)
        space_after = np.cumsum(sizes) - earlier_lines[column] + 1
        space_before = line_sizes[column] - 1 - (space_after - sizes)  # Counted from the end.
        ahead = self._states(self.ahead, lines, length)[space_after, column]
        behind = self._states(self.behind, [line[::-1] for line in lines], length)
        return torch.cat([ahead, behind[space_before, column]], dim=1)

    def state(self) -> tuple[dict[str, Any], dict[str, Tensor]]:
        return {"alphabet": self.alphabet, "hidden_width": self.hidden_width}, self.state_dict()

    @classmethod
    def from_state(cls, meta: Mapping[str, Any], arrays: Mapping[str, Tensor]) -> "CharLM":
        model = cls.seeded(meta["alphabet"], meta["hidden_width"], 0)
        model.load_state_dict({name: arrays[name] for name in model.state_dict()})
        return model

    @classmethod
    def seeded(cls, alphabet: str, hidden_width: int, seed: int) -> "CharLM":
        """A new model, made without moving the caller's random numbers."""
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            return cls(alphabet=alphabet, hidden_width=hidden_width)

    def _states(self, direction: _Direction, lines: list[str], length: int) -> Tensor:
        # Padding comes last in reading order, so it cannot reach the states that are used.
        ids = self.ids("".join(line.ljust(length) for line in lines)).reshape(len(lines), length)
        return direction(torch.from_numpy(ids).T.to(self.device))
