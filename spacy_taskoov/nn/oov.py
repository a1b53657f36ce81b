"""What every OOV strategy has in common, and the two baselines that use context alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from spacy_taskoov.errors import check_choice, check_integer, check_number
from spacy_taskoov.nn.batch import rows
from spacy_taskoov.text.lexicon import OOV_BELOW
from spacy_taskoov.text.vocabulary import Spellings


@dataclass(frozen=True)
class Context:
    """All that a strategy may see. The hidden tokens are those whose word vectors it supplies."""

    hidden: np.ndarray  # [hidden]: the tokens that need a vector.
    vectors: Tensor  # [tokens, word width], zero at the hidden tokens.
    spelling: Tensor  # [words, spelling width]
    forms: Tensor  # [words, form width], from the strategy's `spell`.
    index: np.ndarray  # [tokens]: the token's row in `spelling` and `forms`.
    outside: Tensor  # [tokens, width]: the teacher's token features.
    lengths: np.ndarray  # [sequences]
    unknown: Tensor  # [word width]: the teacher's vector for unknown words.

    @classmethod
    def around(cls, hidden: np.ndarray, vectors: Tensor, **known: Tensor | np.ndarray) -> "Context":
        """A Context without the hidden tokens' own vectors."""
        blank = vectors.index_fill(0, torch.as_tensor(hidden, device=vectors.device), 0.0)
        return cls(hidden, blank, **known)  # type: ignore[arg-type]

    def inputs(self, tokens: np.ndarray) -> Tensor:
        """[len(tokens), input width]: the teacher's input, less the hidden embeddings."""
        spelling = rows(self.spelling, self.index[tokens])
        return torch.cat([rows(self.vectors, tokens), spelling, rows(self.outside, tokens)], dim=1)

    def hidden_forms(self) -> Tensor:
        return rows(self.forms, self.index[self.hidden])


class Guess(NamedTuple):
    vectors: Tensor  # [hidden, word width]
    gates: Tensor  # [hidden]: the weight on spelling; the rest is on context.


@dataclass(frozen=True, kw_only=True)
class Hiding:
    """How a strategy is trained: which words are hidden from the teacher, and on what loss."""

    objective: str = "task"
    hide_below: int = 5
    hide_share: float = 0.1
    max_hidden: int | None = None

    def __post_init__(self) -> None:
        check_choice("objective", self.objective, ("task", "reconstruction"))
        check_integer("hide_below", self.hide_below, 0)
        check_number("hide_share", self.hide_share, 0, 1)
        if self.max_hidden is not None:
            check_integer("max_hidden", self.max_hidden, 1)

    def choose(self, counts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """The tokens to hide, from their [tokens] counts: rare words, and a share of the others."""
        draws, order = torch.rand(2, len(counts)).numpy()
        shared = (counts >= OOV_BELOW) & (draws < self.hide_share)
        hidden = np.flatnonzero((counts < self.hide_below) | shared)
        if self.max_hidden is None:
            return hidden
        sequences = np.repeat(np.arange(len(lengths)), lengths)[hidden]
        shuffled = hidden[np.lexsort((order[hidden], sequences))]
        ranks = np.arange(len(hidden)) - np.searchsorted(sequences, sequences)
        return np.sort(shuffled[ranks < self.max_hidden])


class OovStrategy(nn.Module):
    """Gives hidden words their vectors: `forward` takes a Context and returns a Guess."""

    hiding = Hiding()
    gives_vectors = True  # If not, `forward` is never called.
    gives_shifts = False  # If not, `shifts` is never called.

    @property
    def learns(self) -> bool:
        return any(True for _ in self.parameters())

    def spell(self, spellings: Spellings, spelling: Tensor) -> Tensor:
        """[words, form width]: the part of the work that depends on the word alone."""
        return spelling[:, :0]

    def shifts(self, words: Sequence[str]) -> Tensor:
        """[words, first width]: what to add to the encoder's first product at a hidden word."""
        raise NotImplementedError


class ContextMean(OovStrategy):
    """v = A * (mean embedding of the sentence's known words), as [hidden, word width].

    A is the identity in Peng et al.'s eq. 5 (Lazaridou et al.), and learned with `transform`
    (Khodak et al.).
    """

    def __init__(self, *, word_width: int, transform: bool) -> None:
        super().__init__()
        self.transform = (
            nn.Linear(word_width, word_width, bias=False) if transform else nn.Identity()
        )

    def forward(self, context: Context) -> Guess:
        vectors, count = context.vectors, len(context.lengths)
        sequences = np.repeat(np.arange(count), context.lengths)
        totals = vectors.new_zeros(count, vectors.shape[1])
        totals = totals.index_add(0, torch.as_tensor(sequences, device=vectors.device), vectors)
        known = context.lengths - np.bincount(sequences[context.hidden], minlength=count)
        means = totals / torch.as_tensor(np.maximum(known, 1), device=vectors.device)[:, None]
        guessed = self.transform(rows(means, sequences[context.hidden]))
        return Guess(guessed, vectors.new_zeros(len(guessed)))
