"""Features of a word by itself, computed once for each distinct word of a batch."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, pad

from spacy_taskoov.nn.batch import is_compiled, rows
from spacy_taskoov.nn.pieces import PieceTable
from spacy_taskoov.nn.specs import EmbedSpec
from spacy_taskoov.nn.usage import UsageFeatures
from spacy_taskoov.text.vocabulary import CHAR_REACH, Spellings, Vocabulary


def table(size: int, width: int, scale: float) -> nn.Parameter:
    return nn.Parameter(torch.randn(size, width) * scale)


class CharCnn(nn.Module):
    """Filters of widths 3 and 5 over the characters, each max-pooled over the word."""

    def __init__(self, *, chars: int, width: int, filters: int) -> None:
        super().__init__()
        self.table = table(chars, width, 0.5)
        self.narrow = nn.Linear(3 * width, filters)
        self.wide = nn.Linear((2 * CHAR_REACH + 1) * width, filters)

    def folded(self) -> Callable[[Spellings], Tensor]:
        """A faster `forward` for weights that no longer change, with the table in the filters."""
        if not is_compiled(self.table):
            return self
        from spacy_taskoov.kernels.chars import pooled_responses

        width = self.table.shape[1]
        filters = torch.cat([pad(self.narrow.weight, (width, width)), self.wide.weight])
        taps = torch.einsum("cw,fpw->pcf", self.table, filters.unflatten(1, (-1, width)))
        taps[0] += torch.cat([self.narrow.bias, self.wide.bias])
        array = taps.detach().contiguous().numpy()
        return lambda s: torch.from_numpy(
            pooled_responses(s.char_windows, s.char_offsets, array)
        ).tanh_()

    def forward(self, spellings: Spellings) -> Tensor:
        """[words, 2 * filters]"""
        width = self.table.shape[1]
        windows = rows(self.table, spellings.char_windows.ravel()).view(-1, self.wide.in_features)
        responses = torch.cat([self.narrow(windows[:, width:-width]), self.wide(windows)], dim=1)
        positions = torch.arange(len(responses), device=responses.device)
        offsets = torch.as_tensor(spellings.char_offsets, device=responses.device)
        return embedding_bag(positions, responses, offsets, mode="max").tanh()


class NgramBag(nn.Module):
    """The sum or mean of the vectors of a word's character n-grams."""

    def __init__(self, *, ngrams: int, width: int, dropout: float, mode: str) -> None:
        super().__init__()
        self.table = table(ngrams + 1, width, 0.02)  # With a spare row, it is never empty.
        self.dropout = dropout
        self.mode = mode

    def forward(self, spellings: Spellings) -> Tensor:
        """[words, width]"""
        ngrams, offsets, scale = spellings.ngrams, spellings.ngram_offsets, 1.0
        if self.training and self.dropout:
            kept = torch.rand(len(ngrams)).numpy() >= self.dropout
            ngrams, offsets = ngrams[kept], np.append(0, kept.cumsum())[offsets]
            scale = 1 / (1 - self.dropout) if self.mode == "sum" else 1.0
        ids, starts = (torch.as_tensor(a, device=self.table.device) for a in (ngrams, offsets))
        vectors = self.table if self.training else self.table.detach()  # Which is faster.
        return embedding_bag(ids, vectors, starts, mode=self.mode) * scale


class Spelling(nn.Module):
    """Everything about a word except its own embedding, so that it serves unseen words too."""

    def __init__(
        self, *, spec: EmbedSpec, vocabulary: Vocabulary, tags: int, pieces: PieceTable | None
    ) -> None:
        super().__init__()
        self.shapes = table(len(vocabulary.shapes) + 1, spec.shape_width, 0.3)
        self.chars = self.ngrams = self.usage = self.from_pieces = None
        self.pieces = pieces
        self.width = spec.shape_width + 2 * spec.char_filters + spec.ngram_width + spec.usage_width
        if spec.char_filters:
            size = len(vocabulary.chars) + 1
            self.chars = CharCnn(chars=size, width=spec.char_width, filters=spec.char_filters)
        if spec.ngram_width:
            size, width = len(vocabulary.ngrams), spec.ngram_width
            self.ngrams = NgramBag(ngrams=size, width=width, dropout=spec.ngram_dropout, mode="sum")
        if spec.usage_width:
            self.usage = UsageFeatures(vocabulary=vocabulary, tags=tags, width=spec.usage_width)
        if pieces:
            self.from_pieces = nn.Linear(pieces.width, spec.pieces_width)
            self.width += spec.pieces_width

    def forward(
        self, spellings: Spellings, folded: Callable[[Spellings], Tensor] | None = None
    ) -> Tensor:
        """[words, width]. `folded` stands in for the character CNN."""
        parts = [rows(self.shapes, spellings.shapes)]
        parts += [
            part(spellings) for part in (folded or self.chars, self.ngrams, self.usage) if part
        ]
        if self.pieces and self.from_pieces:
            features = self.pieces.features(spellings.words).to(self.shapes.device)
            parts.append(self.from_pieces(features))
        return torch.cat(parts, dim=1)
