"""The student that learns a rare word from its pooled mentions in unlabelled text."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn

from spacy_taskoov.memory.text_memory import TextMemory
from spacy_taskoov.memory.word_means import DESCRIBED_WIDTH, MEMORY, describe_mentions
from spacy_taskoov.nn.dropout import Dropout
from spacy_taskoov.nn.oov import Context, Guess, OovStrategy
from spacy_taskoov.runtime.materials import Materials, State
from spacy_taskoov.text.vocabulary import Spellings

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
        self.read = nn.Linear(DESCRIBED_WIDTH, width)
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
        mentions, means = self.memory.look_up(words)
        if self.training:
            mentions *= torch.rand(len(words)).numpy() >= _FORGET
        if not len(read := np.flatnonzero(mentions)) and not self.training:
            return shifts
        described = describe_mentions(mentions[read], means[read])
        inputs, places = (torch.as_tensor(a, device=weight.device) for a in (described, read))
        found = self.to_shift(self.dropout(self.read(self.dropout(inputs)).tanh()))
        return shifts.index_copy_(0, places, found)

    def spell(self, spellings: Spellings, spelling: Tensor) -> Tensor:
        return self.sentence.spell(spellings, spelling) if self.sentence else spelling[:, :0]

    def forward(self, context: Context) -> Guess:
        assert self.sentence is not None
        return self.sentence(context)
