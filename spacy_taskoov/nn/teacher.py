"""The teacher: word embedding and spelling, an encoder, and a CRF."""

import numpy as np
import torch
from torch import Tensor, nn

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.nn.batch import Batch, rows
from spacy_taskoov.nn.crf import Crf
from spacy_taskoov.nn.dropout import Dropout
from spacy_taskoov.nn.embeddings import Spelling, table
from spacy_taskoov.nn.encoders import BiLstm, Cnn, Encoder
from spacy_taskoov.nn.pieces import PieceTable
from spacy_taskoov.nn.specs import CnnSpec, EncoderSpec, NetworkSpec
from spacy_taskoov.text.schemes import Scheme
from spacy_taskoov.text.vocabulary import UNKNOWN, Spellings, Vocabulary


class Teacher(nn.Module):
    """A token's input is its word vector, then its spelling, then any outside vector."""

    def __init__(
        self,
        *,
        spec: NetworkSpec,
        vocabulary: Vocabulary,
        scheme: Scheme,
        vector_width: int,
        pieces: PieceTable | None,
    ) -> None:
        super().__init__()
        self.embed = spec.embed
        self.words = table(
            len(vocabulary.lexicon) + 1, spec.embed.word_width, spec.embed.word_scale
        )
        self.spelling = Spelling(
            spec=spec.embed, vocabulary=vocabulary, tags=scheme.size, pieces=pieces
        )
        self.norm = nn.LayerNorm(vector_width) if vector_width else None
        input_width = spec.embed.word_width + self.spelling.width + vector_width
        if not input_width:
            raise TaskoovError("Every input is turned off. Give one a width, or set model.tok2vec.")
        self.encoder = _build_encoder(spec.encoder, input_width)
        self.dropout = Dropout(spec.dropout)
        self.output = nn.Linear(self.encoder.output_width, scheme.size)
        self.crf = Crf(legal=scheme.legal())

    def word_vectors(self, spellings: Spellings, index: np.ndarray) -> Tensor:
        """[len(index), word width]. Training drops a word with probability a / (a + its count)."""
        counts = spellings.counts[index]
        unknown = counts < self.embed.min_count
        if self.training and (strength := self.embed.word_dropout):
            unknown |= torch.rand(len(index)).numpy() * (strength + counts) < strength
        return rows(self.words, np.where(unknown, UNKNOWN, spellings.ids[index]))

    def outside(self, batch: Batch) -> Tensor:
        """[tokens, vector width]: the batch's outside vectors, normalized."""
        return self.norm(batch.vectors) if self.norm else self.words.new_zeros(len(batch), 0)

    def forward(self, inputs: Tensor, lengths: np.ndarray) -> Tensor:
        """[tokens, input width] to [tokens, tags] emissions."""
        return self.output(self.dropout(self.encoder(self.dropout(inputs), lengths)))


def _build_encoder(spec: EncoderSpec, input_width: int) -> Encoder:
    if isinstance(spec, CnnSpec):
        return Cnn(input_width=input_width, width=spec.width, depth=spec.depth)
    return BiLstm(input_width=input_width, width=spec.width)
