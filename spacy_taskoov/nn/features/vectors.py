"""The vectors that a `tok2vec` layer or `pooled_memory` gives each token, layer-normalized."""

from torch import Tensor, nn

from spacy_taskoov.nn.features.base import TokenFeature
from spacy_taskoov.runtime.batch import Batch


class VectorFeature(TokenFeature):
    def __init__(self, *, width: int) -> None:
        super().__init__()
        self.norm, self.width = nn.LayerNorm(width), width

    def forward(self, batch: Batch) -> Tensor:
        return self.norm(batch.vectors)
