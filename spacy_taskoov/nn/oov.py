"""What every OOV strategy has in common, and the two baselines that use context alone."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from spacy_taskoov.nn.batch import rows
from spacy_taskoov.text.vocabulary import Spellings


@dataclass(frozen=True)
class Context:
    """All that a strategy may see. `around` removes the hidden words' embeddings."""

    hidden: np.ndarray  # [hidden]: the tokens that need a vector.
    vectors: Tensor  # [tokens, word width], zero at the hidden tokens.
    spelling: Tensor  # [words, spelling width]
    forms: Tensor  # [words, form width], from the strategy's `spell`.
    index: np.ndarray  # [tokens]: the token's row in `spelling` and `forms`.
    outside: Tensor  # [tokens, vector width]
    lengths: np.ndarray  # [sequences]
    unknown: Tensor  # [word width]: the teacher's vector for unknown words.

    @classmethod
    def around(cls, hidden: np.ndarray, vectors: Tensor, **known: Tensor | np.ndarray) -> "Context":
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


class OovStrategy(nn.Module):
    """Gives hidden words their vectors: `forward` takes a Context and returns a Guess."""

    def spell(self, spellings: Spellings, spelling: Tensor) -> Tensor:
        """[words, form width]: the part of the work that depends on the word alone."""
        return spelling[:, :0]


class ContextMean(OovStrategy):
    """The mean embedding of the sentence's known words, and optionally a linear map of it."""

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
