"""An embedding of a word's shape, such as "Xx" or "d-d"."""

from torch import Tensor

from spacy_taskoov.nn.batch import rows
from spacy_taskoov.nn.features.base import WordFeature, table
from spacy_taskoov.text.vocabulary import Spellings


class ShapeFeature(WordFeature):
    def __init__(self, *, shapes: int, width: int) -> None:
        super().__init__()
        self.table, self.width = table(shapes + 1, width, 0.3), width

    def forward(self, spellings: Spellings) -> Tensor:
        return rows(self.table, spellings.shapes)
