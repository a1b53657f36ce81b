"""The teacher: a word embedding, a list of features, an encoder and a decoder."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.nn.dropout import Dropout
from spacy_taskoov.nn.features.base import TokenFeature, WordFeature, table
from spacy_taskoov.nn.specs import NetworkSpec
from spacy_taskoov.runtime.batch import Batch
from spacy_taskoov.runtime.materials import Materials
from spacy_taskoov.text.vocabulary import UNKNOWN


class Teacher(nn.Module):
    """A token's input is its word vector, then the word features, then the token features."""

    def __init__(self, spec: NetworkSpec, materials: Materials) -> None:
        super().__init__()
        self.embed = embed = spec.embed
        size = len(materials.vocabulary.lexicon) + 1
        self.words = table(size, embed.word_width, embed.word_scale)
        features = embed(materials)
        features |= {name: spec.features[name](materials) for name in sorted(spec.features)}
        self.word_features = _of_kind(features, WordFeature)
        self.token_features = _of_kind(features, TokenFeature)
        if neither := features.keys() - {*self.word_features, *self.token_features}:
            raise TaskoovError(f"model.features.{min(neither)} is no WordFeature or TokenFeature.")
        self.spelling_width = sum(features[name].width for name in self.word_features)
        self.input_width = embed.word_width + sum(feature.width for feature in features.values())
        if not self.input_width:
            raise TaskoovError("Every input is turned off. Give one a width, or set model.tok2vec.")
        self.encoder = spec.encoder(self.input_width)
        self.dropout = Dropout(spec.dropout)
        self.decoder = spec.decoder(self.encoder.output_width, materials.scheme)

    def word_vectors(self, ids: np.ndarray, counts: np.ndarray) -> Tensor:
        """[len(ids), word width]. Training drops a word with probability a / (a + its count)."""
        unknown = counts < self.embed.min_count
        if self.training and (strength := self.embed.word_dropout):
            unknown |= torch.rand(len(ids)).numpy() * (strength + counts) < strength
        used = torch.as_tensor(np.where(unknown, UNKNOWN, ids), device=self.words.device)
        return embedding(used, self.words, sparse=bool(self.embed.word_width))

    def token_rows(self, batch: Batch) -> Tensor:
        """[tokens, width]: the token features side by side."""
        parts = [feature(batch) for feature in self.token_features.values()]
        return torch.cat([self.words.new_zeros(len(batch), 0), *parts], dim=1)


def _of_kind(features: Mapping[str, nn.Module], kind: type) -> nn.ModuleDict:
    return nn.ModuleDict({name: part for name, part in features.items() if isinstance(part, kind)})
