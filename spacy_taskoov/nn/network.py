"""The teacher, its OOV strategy, and all else that one trained labeller consists of."""

import copy
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from spacy_taskoov.nn import specs
from spacy_taskoov.nn.batch import Batch, rows
from spacy_taskoov.nn.calibration import Calibration
from spacy_taskoov.nn.oov import Context, ContextMean, OovStrategy
from spacy_taskoov.nn.pieces import PieceTable
from spacy_taskoov.nn.storage import pack, unpack
from spacy_taskoov.nn.student import Student, WindowStudent
from spacy_taskoov.nn.teacher import Teacher
from spacy_taskoov.text.lexicon import OOV_BELOW
from spacy_taskoov.text.schemes import SCHEMES, Scheme
from spacy_taskoov.text.usage import Usage
from spacy_taskoov.text.vocabulary import UNKNOWN, Spellings, Vocabulary

FORMAT_VERSION = 2  # Version 1 has no `mention_weight` or `word_scale`, and takes their defaults.
TEACHER, STUDENT, DONE = STAGES = ("teacher", "student", "done")


@dataclass(frozen=True)
class Decoding:
    """How one set of weights predicts. All but `mention_weight` is chosen on dev."""

    student_ready: bool = False
    replace_below: int = 0  # The strategy replaces words seen fewer times than this.
    recall_bias: float = 0.0  # Taken from the score of O at rare words.
    mention_weight: float = 0.0  # Of the labels at a rare word's other mentions in the Doc.
    calibration: Calibration = field(default_factory=Calibration)

    def overruled(self, replace_below: int | None = None, **weights: float | None) -> "Decoding":
        """These choices with the user's own in their place. An untrained student stays off."""
        if replace_below is None or not self.student_ready:
            replace_below = self.replace_below
        given: dict[str, Any] = {key: value for key, value in weights.items() if value is not None}
        return replace(self, replace_below=replace_below, **given)


class Network(nn.Module):
    def __init__(
        self,
        *,
        spec: specs.NetworkSpec,
        vocabulary: Vocabulary,
        scheme: Scheme,
        vector_width: int = 0,
        pieces: PieceTable | None = None,
    ) -> None:
        super().__init__()
        self.spec = spec
        self.vocabulary = vocabulary
        self.scheme = scheme
        self.vector_width = vector_width
        self.pieces = pieces
        self.stage = TEACHER
        self.decoding = Decoding()
        self.teacher = Teacher(
            spec=spec,
            vocabulary=vocabulary,
            scheme=scheme,
            vector_width=vector_width,
            pieces=pieces,
        )
        self.oov = self._build_strategy()
        self.eval()

    def forward(self, batch: Batch) -> Tensor:
        """The current stage's loss, summed over the batch."""
        batch, own_tags = batch.by_use()
        spellings = self.vocabulary.spell(batch.words, own_tags)
        if self.stage == TEACHER:
            inputs, _ = self._embed(batch, spellings, np.zeros(0, np.int64))
            return self._task_loss(batch, self.teacher(inputs, batch.lengths))
        spec = self.spec.oov
        assert isinstance(spec, specs.TrainedOovSpec)
        hidden = choose_hidden(spec, spellings.counts[batch.index], batch.lengths)
        if not len(hidden):
            return self.teacher.words.new_zeros(())
        inputs, guessed = self._embed(batch, spellings, hidden)
        if spec.objective == "reconstruction":
            targets = rows(self.teacher.words, spellings.ids[batch.index[hidden]])
            return (guessed - targets).norm(dim=1).sum()
        return self._task_loss(batch, self.teacher(inputs, batch.lengths))

    def emissions(self, batch: Batch, replace_below: int = 0) -> Tensor:
        """[tokens, tags], with no caching: the reference for `Predictor`."""
        spellings = self.vocabulary.spell(batch.words)
        hidden = np.flatnonzero(spellings.counts[batch.index] < replace_below)
        inputs, _ = self._embed(batch, spellings, hidden)
        return self.teacher(inputs, batch.lengths)

    def clone(self) -> "Network":
        """A copy of the weights that shares the parts that never change."""
        return copy.deepcopy(self, {id(part): part for part in (self.vocabulary, self.pieces)})

    def grown(self, vocabulary: Vocabulary, scheme: Scheme) -> "Network":
        """A network for more words and labels, in which every trained weight keeps its place."""
        grown = Network(
            spec=self.spec,
            vocabulary=vocabulary,
            scheme=scheme,
            vector_width=self.vector_width,
            pieces=self.pieces,
        ).to(self.teacher.words.device)
        grown.stage, grown.decoding = self.stage, self.decoding
        with torch.no_grad():
            if self.spec.embed.word_dropout and len(self.vocabulary.lexicon):
                grown.teacher.words[:] = self.teacher.words[UNKNOWN]
            for new, old in zip(grown.parameters(), self.parameters(), strict=True):
                fill_corner(new, old)
        return grown

    def to_bytes(self) -> bytes:
        meta = {
            "spec": self.spec.to_dict(),
            "vocabulary": self.vocabulary.to_dict(),
            "scheme": [self.scheme.name, self.scheme.labels],
            "vector_width": self.vector_width,
            "tokenizer": self.pieces and self.pieces.tokenizer,
            "stage": self.stage,
            "decoding": asdict(self.decoding),
        }
        pieces = {"pieces": self.pieces.table} if self.pieces else {}
        usage = {"usage": np.stack([self.vocabulary.usage.cells, self.vocabulary.usage.counts])}
        return pack("network", FORMAT_VERSION, meta, {**self.state_dict(), **usage, **pieces})

    @classmethod
    def from_bytes(cls, data: bytes) -> "Network":
        meta, tensors = unpack("network", FORMAT_VERSION, data)
        (scheme, labels), tokenizer = meta["scheme"], meta["tokenizer"]
        usage = Usage(*tensors.pop("usage").numpy())
        with torch.random.fork_rng(devices=[]):
            network = cls(
                spec=specs.NetworkSpec.from_dict(meta["spec"]),
                vocabulary=Vocabulary.from_dict(meta["vocabulary"], usage),
                scheme=SCHEMES[scheme](labels),
                vector_width=meta["vector_width"],
                pieces=tokenizer and PieceTable(tokenizer=tokenizer, table=tensors.pop("pieces")),
            )
        network.load_state_dict(tensors)
        calibration = Calibration(**meta["decoding"].pop("calibration"))
        network.stage = meta["stage"]
        network.decoding = Decoding(**meta["decoding"], calibration=calibration)
        return network

    def _embed(
        self, batch: Batch, spellings: Spellings, hidden: np.ndarray
    ) -> tuple[Tensor, Tensor]:
        """The teacher's [tokens, input width] inputs, and the hidden tokens' vectors in them."""
        teacher = self.teacher
        vectors = teacher.word_vectors(spellings, batch.index)
        spelling, outside = teacher.spelling(spellings), teacher.outside(batch)
        guessed = vectors[:0]
        if len(hidden) and self.oov:
            context = Context.around(
                hidden,
                vectors,
                spelling=spelling,
                forms=self.oov.spell(spellings, spelling),
                index=batch.index,
                outside=outside,
                lengths=batch.lengths,
                unknown=teacher.words[UNKNOWN],
            )
            guessed = self.oov(context).vectors
            vectors = vectors.index_copy(0, torch.as_tensor(hidden, device=vectors.device), guessed)
        return torch.cat([vectors, rows(spelling, batch.index), outside], dim=1), guessed

    def _task_loss(self, batch: Batch, emissions: Tensor) -> Tensor:
        return self.teacher.crf.loss(emissions, self.scheme.permitted(batch.tags), batch.lengths)

    def _build_strategy(self) -> OovStrategy | None:
        spec, word_width = self.spec.oov, self.spec.embed.word_width
        if spec is None or not word_width:
            return None
        sizes = {
            "word_width": word_width,
            "input_width": self.teacher.encoder.project.in_features,
        }
        if isinstance(spec, specs.StudentSpec):
            return Student(spec=spec, ngrams=len(self.vocabulary.ngrams), **sizes)
        if isinstance(spec, specs.WindowStudentSpec):
            return WindowStudent(spec=spec, spelling_width=self.teacher.spelling.width, **sizes)
        transform = isinstance(spec, specs.ContextTransformSpec)
        return ContextMean(word_width=word_width, transform=transform)


def fill_corner(larger: Tensor, smaller: Tensor) -> Tensor:
    larger[tuple(map(slice, smaller.shape))] = smaller
    return larger


def choose_hidden(
    spec: specs.TrainedOovSpec, counts: np.ndarray, lengths: np.ndarray
) -> np.ndarray:
    """The tokens that a strategy trains on: rare words, and a random share of the others."""
    draws, order = torch.rand(2, len(counts)).numpy()
    shared = (counts >= OOV_BELOW) & (draws < spec.hide_share)
    hidden = np.flatnonzero((counts < spec.hide_below) | shared)
    if spec.max_hidden is None:
        return hidden
    sequences = np.repeat(np.arange(len(lengths)), lengths)[hidden]
    shuffled = hidden[np.lexsort((order[hidden], sequences))]
    ranks = np.arange(len(hidden)) - np.searchsorted(sequences, sequences)
    return np.sort(shuffled[ranks < spec.max_hidden])
