"""A pretrained transformer's input table, used as a fixed feature of each word."""

import torch
from torch import Tensor, nn

from spacy_taskoov.nn.features.base import WordFeature
from spacy_taskoov.runtime.pieces import PieceTable
from spacy_taskoov.text.vocabulary import Spellings


class PieceFeature(WordFeature):
    """A linear map of `PieceTable.features`."""

    def __init__(self, *, pieces: PieceTable, width: int) -> None:
        super().__init__()
        self.pieces, self.width = pieces, width
        self.linear = nn.Linear(pieces.width, width)

    def forward(self, spellings: Spellings) -> Tensor:
        features = self.pieces.features(spellings.words)
        return self.linear(torch.from_numpy(features).to(self.linear.weight))
