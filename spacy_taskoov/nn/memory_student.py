"""The student that learns a rare word from its pooled mentions in unlabelled text."""

from collections.abc import Sequence
from functools import cached_property

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from spacy_taskoov.memory.contexts import CONTEXT_WIDTH
from spacy_taskoov.memory.text_memory import TextMemory
from spacy_taskoov.nn.dropout import Dropout
from spacy_taskoov.nn.materials import Materials, State
from spacy_taskoov.nn.oov import Context, Guess, OovStrategy
from spacy_taskoov.text.vocabulary import Spellings

MEMORY = "memory"  # The name of its State.

_BANDS = 7  # Numbers of mentions are told apart as 1, 2-3, 4-7 and so on.
_FORGET = 0.1  # Training hides this share of words' mentions, since new text has words with none.


class MemoryState(State):
    @cached_property
    def memory(self) -> TextMemory:
        return TextMemory.from_state(self.meta, self.arrays)

    @classmethod
    def of(cls, memory: TextMemory) -> "MemoryState":
        state = cls(*memory.state())
        state.memory = memory
        return state


class MemoryStudent(OovStrategy):
    """shift = B tanh(A m + a), where m describes the word's mentions; 0 for a word with none.

    The [words, output width] shifts are added to the encoder's first product. They depend on the
    word alone, so prediction caches them. `sentence` is a further student, which supplies word
    vectors from the spelling and the sentence.
    """

    gives_shifts = True

    def __init__(
        self,
        *,
        materials: Materials,
        width: int,
        dropout: float,
        output_width: int,
        sentence: OovStrategy | None,
    ) -> None:
        super().__init__()
        self.state = materials.state(MEMORY, MemoryState) if MEMORY in materials.states else None
        self.sentence, self.gives_vectors = sentence, sentence is not None
        self.dropout = Dropout(dropout)
        self.read = nn.Linear(CONTEXT_WIDTH + 4 + _BANDS, width)
        self.to_shift = nn.Linear(width, output_width, bias=False)
        nn.init.zeros_(self.to_shift.weight)

    @property
    def memory(self) -> TextMemory | None:
        """None until the student's training begins."""
        return self.state.memory if self.state else None

    def shifts(self, words: Sequence[str]) -> Tensor:
        weight = self.to_shift.weight
        shifts = weight.new_zeros(len(words), len(weight))
        if self.memory is None:
            return shifts
        mentions, means = map(torch.from_numpy, self.memory.look_up(words))
        is_read = mentions > 0
        if self.training:
            is_read &= torch.rand(len(words)) >= _FORGET
        inputs = _describe(mentions[is_read, None].float(), means[is_read]).to(weight.device)
        found = self.to_shift(self.dropout(self.read(self.dropout(inputs)).tanh()))
        return shifts.index_copy_(0, is_read.nonzero()[:, 0].to(weight.device), found)

    def spell(self, spellings: Spellings, spelling: Tensor) -> Tensor:
        return self.sentence.spell(spellings, spelling) if self.sentence else spelling[:, :0]

    def forward(self, context: Context) -> Guess:
        assert self.sentence is not None
        return self.sentence(context)


def _describe(mentions: Tensor, means: Tensor) -> Tensor:
    """[words, 1] and [words, memory width] to the student's input. Few mentions weigh little."""
    contexts = normalize(means[:, :CONTEXT_WIDTH]) * CONTEXT_WIDTH**0.5 * mentions / (mentions + 2)
    cases = means[:, CONTEXT_WIDTH:] * mentions
    of_cased = 2 * cases / (cases.sum(1, keepdim=True) + 0.5)
    of_all = 2 * (cases / (mentions + 0.5)).sqrt()
    bands = torch.frexp(mentions).exponent.clamp(max=_BANDS) == torch.arange(1, _BANDS + 1)
    return torch.cat([contexts, of_cased, of_all, bands], dim=1)
