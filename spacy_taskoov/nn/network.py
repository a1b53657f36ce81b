"""A labeller's network: the teacher, its OOV strategy, and the forward pass through both."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from spacy_taskoov.nn.batch import Batch, rows
from spacy_taskoov.nn.calibration import Calibration
from spacy_taskoov.nn.encoders import ProjectingEncoder
from spacy_taskoov.nn.materials import Materials, State
from spacy_taskoov.nn.oov import Context, Guess, Hiding
from spacy_taskoov.nn.specs import NetworkSpec, TeacherWidths
from spacy_taskoov.nn.teacher import Teacher
from spacy_taskoov.text.vocabulary import UNKNOWN, Spellings

NO_TOKENS = np.zeros(0, np.int64)


class Stage(StrEnum):
    TEACHER = "teacher"
    STUDENT = "student"
    DONE = "done"


@dataclass(frozen=True)
class Decoding:
    """How one set of weights predicts. All but `mention_weight` is chosen on dev."""

    student_ready: bool = False
    replace_below: int = 0  # The strategy replaces words seen fewer times than this.
    adapted_below: int = 0  # What `replace_below` becomes once the memory has read new text.
    recall_bias: float = 0.0  # Taken from the score of O at rare words.
    mention_weight: float = 0.0  # Of the labels at a rare word's other mentions in the Doc.
    calibration: Calibration = field(default_factory=Calibration)

    def overruled(self, replace_below: int | None = None, **weights: float | None) -> "Decoding":
        """These choices with the user's own in their place. An untrained student stays off."""
        if replace_below is None or not self.student_ready:
            replace_below = self.replace_below
        given: dict[str, Any] = {key: value for key, value in weights.items() if value is not None}
        return replace(self, replace_below=replace_below, **given)


class WordRows(NamedTuple):
    """Everything that the network computes from a word alone."""

    ids: Tensor  # [words], on the CPU, as are the counts.
    counts: Tensor  # [words]: how often training held the word.
    spelling: Tensor  # [words, spelling width]: the word features.
    forms: Tensor  # [words, form width]: the strategy's view of the spelling.
    shifts: Tensor  # [words, width or 0]: what the strategy adds to `encoder.project`.
    projected: Tensor  # [words, width or 0]: if cached, the word's share of `encoder.project`.


class Output(NamedTuple):
    states: Tensor  # [tokens, encoder width]
    emissions: Tensor  # [tokens, tags]
    guess: Guess | None  # For the hidden tokens, if there are any.


class Network(nn.Module):
    def __init__(self, spec: NetworkSpec, materials: Materials) -> None:
        super().__init__()
        self.spec, self.materials = spec, materials
        self.vocabulary, self.scheme = materials.vocabulary, materials.scheme
        self.stage = Stage.TEACHER  # How far training had come when these weights were made.
        self.decoding = Decoding()
        self.teacher = teacher = Teacher(spec, materials)
        first = teacher.input_width
        if isinstance(teacher.encoder, ProjectingEncoder):
            first = teacher.encoder.project.out_features
        widths = TeacherWidths(
            spec.embed.word_width, teacher.spelling_width, teacher.input_width, first
        )
        self.oov = spec.oov(materials, widths) if spec.oov and widths.word else None
        if self.oov and isinstance(spec.oov, Hiding):
            self.oov.hiding = spec.oov
        self.eval()

    @property
    def states(self) -> dict[str, State]:
        return self.materials.states

    @property
    def device(self) -> torch.device:
        return self.teacher.words.device

    def word_rows(self, spellings: Spellings, *, with_student: bool = True) -> WordRows:
        features = [feature(spellings) for feature in self.teacher.word_features.values()]
        words = self._rows(spellings, features, with_student)
        if with_student and self.oov and self.oov.gives_shifts:
            return words._replace(shifts=self.oov.shifts(spellings.words))
        return words

    def cached_rows(
        self,
        spellings: Spellings,
        frozen: Sequence[Callable[[Spellings], Tensor]],
        shift_below: int,
    ) -> WordRows:
        """`word_rows` for the word cache, from each word feature's `frozen` form.

        It holds `projected`, with the shifts of words seen fewer than `shift_below` times added.
        """
        teacher, oov = self.teacher, self.oov
        if not isinstance(teacher.encoder, ProjectingEncoder):
            return self.word_rows(spellings)
        words = self._rows(spellings, [feature(spellings) for feature in frozen], True)
        vectors = teacher.word_vectors(spellings.ids, spellings.counts)
        inputs, layer = torch.cat([vectors, words.spelling], dim=1), teacher.encoder.project
        projected = torch.addmm(layer.bias, inputs, layer.weight[:, : inputs.shape[1]].T)
        rare = np.flatnonzero(spellings.counts < shift_below)
        if oov and len(rare):
            shifts = oov.shifts([spellings.words[place] for place in rare.tolist()])
            projected.index_add_(0, torch.as_tensor(rare, device=shifts.device), shifts)
        # Only a student that reads the sentence needs the spelling again.
        spelling = words.spelling if oov and oov.gives_vectors else words.spelling[:, :0]
        return words._replace(spelling=spelling, projected=projected)

    def _rows(self, spellings: Spellings, features: list[Tensor], with_student: bool) -> WordRows:
        spelling = torch.cat(features, dim=1)
        nothing = spelling[:, :0]
        forms = self.oov.spell(spellings, spelling) if self.oov and with_student else nothing
        ids, counts = torch.from_numpy(spellings.ids), torch.from_numpy(spellings.counts)
        return WordRows(ids, counts, spelling, forms, nothing, nothing)

    def forward(
        self, batch: Batch, words: WordRows, index: np.ndarray, hidden: np.ndarray = NO_TOKENS
    ) -> Output:
        """The one forward pass, for training and prediction.

        `index` is each token's row in `words`. The strategy supplies the word vectors of the
        `hidden` tokens (Peng et al., eq. 16), or shifts the encoder's first product there.
        """
        teacher, is_cached = self.teacher, bool(words.projected.shape[1])
        guess, encoder = None, teacher.encoder
        split = encoder if isinstance(encoder, ProjectingEncoder) else None
        is_guessed = len(hidden) and self.oov and self.oov.gives_vectors
        if split and is_cached and not is_guessed and not teacher.token_features:
            states = split.mix_rows(words.projected, index, batch.lengths)
            return Output(states, teacher.decoder(states), None)
        outside, where = teacher.token_rows(batch), torch.as_tensor(hidden, device=self.device)
        if is_guessed or not is_cached:
            vectors = teacher.word_vectors(words.ids.numpy()[index], words.counts.numpy()[index])
        if is_guessed and self.oov:
            known = {"spelling": words.spelling, "forms": words.forms, "outside": outside}
            unknown = teacher.words[UNKNOWN]
            context = Context.around(
                hidden, vectors, index=index, lengths=batch.lengths, unknown=unknown, **known
            )
            guess = self.oov(context)
        if is_cached:
            # `project` is linear, so only what differs from the word's cached share is added.
            assert isinstance(teacher.encoder, ProjectingEncoder)
            projected, weight = rows(words.projected, index), teacher.encoder.project.weight
            if width := outside.shape[1]:
                projected.addmm_(outside, weight[:, -width:].T)
            if guess:
                change = guess.vectors - rows(vectors, hidden)
                projected.index_add_(0, where, change @ weight[:, : change.shape[1]].T)
        else:
            vectors = vectors.index_copy(0, where, guess.vectors) if guess else vectors
            inputs = torch.cat([vectors, rows(words.spelling, index), outside], dim=1)
            projected = (split.project if split else torch.clone)(teacher.dropout(inputs))
        if len(hidden) and words.shifts.shape[1]:
            projected.index_add_(0, where, rows(words.shifts, index[hidden]))
        states = (split.mix if split else encoder)(projected, batch.lengths)
        return Output(states, teacher.decoder(teacher.dropout(states)), guess)

    def loss(self, batch: Batch, stage: Stage, *, counted: bool = True) -> Tensor:
        """The loss of the part that trains in this stage, summed over the batch.

        `counted` says that the label counts include this batch, whose share is then left out.
        """
        batch, own_tags = batch.by_word_and_tag() if counted else (batch, None)
        spellings = self.vocabulary.spell(batch.words, own_tags)
        student, hidden = self.oov if stage is Stage.STUDENT else None, NO_TOKENS
        if student:
            hidden = student.hiding.choose(spellings.counts[batch.index], batch.lengths)
            if not len(hidden):
                return self.teacher.words.new_zeros(())
        words = self.word_rows(spellings, with_student=bool(student))
        output = self(batch, words, batch.index, hidden)
        if student and student.hiding.objective == "reconstruction":
            targets = rows(self.teacher.words, spellings.ids[batch.index[hidden]])
            return (output.guess.vectors - targets).norm(dim=1).sum()
        if batch.targets is not None:
            return self.teacher.decoder.soft_loss(output.emissions, batch.targets, batch.lengths)
        return self.teacher.decoder.loss(output.emissions, batch.tags, batch.lengths)

    def clone(self) -> "Network":
        """A copy of the weights. The vocabulary and the States are shared."""
        return copy.deepcopy(self)

    def rebuilt(self, materials: Materials) -> "Network":
        """A network for more words or labels, or other States. Each weight keeps its place."""
        grown = Network(self.spec, materials).to(self.device)
        grown.stage, grown.decoding = self.stage, self.decoding
        with torch.no_grad():
            if self.spec.embed.word_dropout and len(self.vocabulary.lexicon):
                grown.teacher.words[:] = self.teacher.words[UNKNOWN]
            new = grown.state_dict()
            for name, old in self.state_dict().items():
                fill_corner(new[name], old)
        return grown


def fill_corner(larger: Tensor, smaller: Tensor) -> Tensor:
    larger[tuple(map(slice, smaller.shape))] = smaller
    return larger
