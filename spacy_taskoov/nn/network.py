"""A labeller's network: the teacher, its OOV strategy, and the forward pass through both."""

import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from spacy_taskoov.memory.text_memory import TextMemory
from spacy_taskoov.memory.word_means import MEMORY
from spacy_taskoov.nn.batch import float_array, is_compiled, rows
from spacy_taskoov.nn.encoders import ProjectingEncoder
from spacy_taskoov.nn.memory_student import MemoryState, MemoryStudent
from spacy_taskoov.nn.oov import Context, Guess, Hiding
from spacy_taskoov.nn.specs import NetworkSpec, TeacherWidths, describe_spec
from spacy_taskoov.nn.storage import to_array
from spacy_taskoov.nn.teacher import Teacher
from spacy_taskoov.runtime.batch import Batch
from spacy_taskoov.runtime.compiled import compiled_predictor, needs_torch
from spacy_taskoov.runtime.decoding import Decoding
from spacy_taskoov.runtime.materials import Materials, State
from spacy_taskoov.runtime.predictor import Predictor
from spacy_taskoov.runtime.weights import Stage, Weights
from spacy_taskoov.text.vocabulary import UNKNOWN, Spellings

NO_TOKENS = np.zeros(0, np.int64)


class Output(NamedTuple):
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

    @property
    def memory(self) -> TextMemory | None:
        """The student's memory of text, if it has one."""
        return self.oov.memory if isinstance(self.oov, MemoryStudent) else None

    def forward(self, batch: Batch, spellings: Spellings, hidden: np.ndarray = NO_TOKENS) -> Output:
        """The one forward pass: for training, and the reference for prediction.

        `spellings` are those of `batch.words`. The strategy supplies the word vectors of the
        `hidden` tokens (Peng et al., eq. 16), or shifts the encoder's first product there.
        """
        teacher, index, guess = self.teacher, batch.index, None
        student = self.oov if len(hidden) else None
        places = torch.as_tensor(hidden, device=self.device)
        spelling = torch.cat([feature(spellings) for feature in teacher.word_features.values()], 1)
        outside = teacher.token_rows(batch)
        vectors = teacher.word_vectors(spellings.ids[index], spellings.counts[index])
        if student and student.gives_vectors:
            context = Context.around(
                hidden,
                vectors,
                spelling=spelling,
                forms=student.spell(spellings, spelling),
                index=index,
                outside=outside,
                lengths=batch.lengths,
                unknown=teacher.words[UNKNOWN],
            )
            guess = student(context)
            vectors = vectors.index_copy(0, places, guess.vectors)
        inputs = torch.cat([vectors, rows(spelling, index), outside], dim=1)
        projected = teacher.encoder.first_product(teacher.dropout(inputs))
        if student and student.gives_shifts:
            words, own = np.unique(index[hidden], return_inverse=True)
            shifts = student.shifts([batch.words[word] for word in words.tolist()])
            projected = projected.index_add(0, places, rows(shifts, own))
        states = teacher.encoder.mix(projected, batch.lengths)
        return Output(teacher.decoder(teacher.dropout(states)), guess)

    def export(self) -> Predictor:
        """What predicts with these weights, which must not change any more."""
        if is_compiled(self.teacher.words):
            arrays = {name: to_array(tensor) for name, tensor in self.state_dict().items()}
            weights = Weights(describe_spec(self.spec), arrays, self.materials)
            if not needs_torch(weights):
                return compiled_predictor(weights)
        return Predictor(self.materials, self.emissions, self.teacher.decoder.export())

    @torch.no_grad()
    def emissions(self, batch: Batch, replace_below: int) -> tuple[np.ndarray, np.ndarray]:
        """[tokens, tags] emissions, and how often training held each token's word."""
        spellings = self.vocabulary.spell(batch.words)
        counts = spellings.counts[batch.index]
        output = self(batch, spellings, np.flatnonzero(counts < replace_below))
        return float_array(output.emissions), counts

    def loss(
        self, batch: Batch, stage: Stage, *, counted: bool = True, whole: bool = False
    ) -> Tensor:
        """The loss of the part that trains in this stage, summed over the batch.

        `counted` says that the label counts include this batch, whose share is then left out. With
        `whole`, the teacher trains beside the student, so a batch with no rare word has a loss too.
        """
        batch, own_tags = batch.by_word_and_tag() if counted else (batch, None)
        spellings = self.vocabulary.spell(batch.words, own_tags)
        student, hidden = self.oov if stage is Stage.STUDENT else None, NO_TOKENS
        if student:
            hidden = student.hiding.choose(spellings.counts[batch.index], batch.lengths)
            if not (len(hidden) or whole):
                return self.teacher.words.new_zeros(())
        output = self(batch, spellings, hidden)
        if student and student.hiding.objective == "reconstruction":
            targets = rows(self.teacher.words, spellings.ids[batch.index[hidden]])
            return (output.guess.vectors - targets).norm(dim=1).sum()
        if batch.targets is not None:
            return self.teacher.decoder.soft_loss(output.emissions, batch.targets, batch.lengths)
        return self.teacher.decoder.loss(output.emissions, batch.tags, batch.lengths)

    def clone(self) -> "Network":
        """A copy of the weights. The vocabulary and the States are shared."""
        return copy.deepcopy(self)

    def with_memory(self, memory: TextMemory) -> "Network":
        """A copy whose student reads this memory."""
        network, state = self.clone(), MemoryState.of(memory)
        assert isinstance(network.oov, MemoryStudent)
        network.materials = replace(self.materials, states={**self.states, MEMORY: state})
        network.oov.state = state
        return network

    def with_new_student(self, spec: NetworkSpec) -> "Network":
        """This teacher with the untrained student of `spec`, which may differ only in that."""
        network = Network(spec, self.materials).to(self.device)
        network.teacher.load_state_dict(self.teacher.state_dict())
        network.decoding = replace(self.decoding, student_ready=False, replace_below=0)
        return network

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
