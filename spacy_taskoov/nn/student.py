"""The students: a rare word's vector from its spelling and its context, mixed by a gate."""

import numpy as np
import torch
from torch import Tensor, nn

from spacy_taskoov.nn.batch import neighbours, rows_or_zeros
from spacy_taskoov.nn.dropout import Dropout
from spacy_taskoov.nn.encoders import BiLstm
from spacy_taskoov.nn.features.ngrams import NgramBag
from spacy_taskoov.nn.oov import Context, Guess, OovStrategy
from spacy_taskoov.text.vocabulary import Spellings


class Gate(nn.Module):
    """v = a * form + (1 - a) * context, where a = sigmoid(w . [form, context] + b) (eq. 14, 15)."""

    def __init__(self, *, width: int) -> None:
        super().__init__()
        self.weigh = nn.Linear(2 * width, 1)

    def forward(self, form: Tensor, context: Tensor) -> Guess:
        """Both are [hidden, width]."""
        gates = self.weigh(torch.cat([form, context], dim=1)).sigmoid()
        return Guess(torch.lerp(context, form, gates), gates[:, 0])


class Student(OovStrategy):
    """The student of Peng et al. (eq. 11 to 16), which gives [hidden, word width] vectors.

    The form is the mean of the word's n-gram vectors. The context is a BiLSTM's states on either
    side of the word. Hidden vectors start at zero, and each round reads those of the last.
    """

    def __init__(
        self,
        *,
        width: int,
        rounds: int,
        dropout: float,
        ngrams: int,
        word_width: int,
        input_width: int,
    ) -> None:
        super().__init__()
        self.rounds = rounds
        self.ngrams = NgramBag(ngrams=ngrams, width=word_width, dropout=dropout, mode="mean")
        self.dropout = Dropout(dropout)
        self.reader = BiLstm(input_width=input_width, width=width)
        self.to_context = nn.Linear(2 * width, word_width)
        self.gate = Gate(width=word_width)

    def spell(self, spellings: Spellings, spelling: Tensor) -> Tensor:
        return self.ngrams(spellings)

    def forward(self, context: Context) -> Guess:
        form = context.hidden_forms()
        hidden = torch.as_tensor(context.hidden, device=form.device)
        sides = neighbours(context.lengths, context.hidden, (-1, 1))
        blank = self.reader.project(self.dropout(context.inputs(np.arange(len(context.index)))))
        from_word = self.reader.project.weight[:, : form.shape[1]].T
        guess = Guess(torch.zeros_like(form), form[:, 0])
        for _ in range(self.rounds):
            projected = blank.index_add(0, hidden, guess.vectors @ from_word)
            ahead, back = self.reader.mix(projected, context.lengths).chunk(2, dim=1)
            states = [rows_or_zeros(ahead, sides[:, 0]), rows_or_zeros(back, sides[:, 1])]
            guess = self.gate(form, self.to_context(self.dropout(torch.cat(states, dim=1))))
        return guess


class WindowStudent(OovStrategy):
    """A light student: one round, a few words of context, and a correction as its output.

    The form is read from the teacher's own spelling features, n-grams included. The output adds to
    the teacher's unknown-word vector and starts at zero, so it starts as good as the teacher alone.
    """

    def __init__(
        self,
        *,
        width: int,
        window: int,
        dropout: float,
        word_width: int,
        spelling_width: int,
        input_width: int,
    ) -> None:
        super().__init__()
        self.offsets = [step for step in range(-window, window + 1) if step]
        self.dropout = Dropout(dropout)
        self.read_form = nn.Linear(spelling_width, width)
        self.read_context = nn.Linear(len(self.offsets) * input_width, width)
        self.to_form = nn.Linear(width, word_width, bias=False)
        self.to_context = nn.Linear(width, word_width, bias=False)
        self.gate = Gate(width=word_width)
        nn.init.zeros_(self.to_form.weight)
        nn.init.zeros_(self.to_context.weight)

    def spell(self, spellings: Spellings, spelling: Tensor) -> Tensor:
        form = self.read_form(self.dropout(spelling))
        return self.to_form(self.dropout(form.tanh()))

    def forward(self, context: Context) -> Guess:
        around = neighbours(context.lengths, context.hidden, self.offsets).ravel()
        inputs = context.inputs(np.maximum(around, 0))
        inputs = inputs * torch.as_tensor(around >= 0, device=inputs.device)[:, None]
        read = self.read_context(self.dropout(inputs.view(len(context.hidden), -1)))
        guess = self.gate(context.hidden_forms(), self.to_context(self.dropout(read.tanh())))
        return Guess(context.unknown + guess.vectors, guess.gates)
