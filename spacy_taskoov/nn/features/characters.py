"""A convolution over a word's characters."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, pad

from spacy_taskoov.nn.batch import is_compiled, rows
from spacy_taskoov.nn.features.base import WordFeature, table
from spacy_taskoov.text.vocabulary import CHAR_REACH, Spellings


class CharCnn(WordFeature):
    """tanh(max over the word's characters of each filter's response), for widths 3 and 5."""

    def __init__(self, *, chars: int, width: int, filters: int) -> None:
        super().__init__()
        self.width = 2 * filters
        self.table = table(chars, width, 0.5)
        self.narrow = nn.Linear(3 * width, filters)
        self.wide = nn.Linear((2 * CHAR_REACH + 1) * width, filters)

    def forward(self, spellings: Spellings) -> Tensor:
        """[words, 2 * filters]"""
        return self.frozen()(spellings)

    def frozen(self) -> Callable[[Spellings], Tensor]:
        """Multiply the table by the filters once, so that a response is a sum of five rows."""
        if not is_compiled(self.table):
            return self._convolve
        width = self.table.shape[1]
        filters = torch.cat([pad(self.narrow.weight, (width, width)), self.wide.weight])
        taps = self.table @ filters.unflatten(1, (-1, width)).permute(1, 2, 0)
        taps, bias = pad(taps, (0, -self.width % 16)), torch.cat([self.narrow.bias, self.wide.bias])
        return lambda spellings: (_Pool.apply(taps, spellings)[:, : self.width] + bias).tanh()

    def _convolve(self, spellings: Spellings) -> Tensor:
        """Plain torch: the path for GPUs, and the reference for kernels/chars.py."""
        width = self.table.shape[1]
        windows = rows(self.table, spellings.char_windows.ravel()).view(-1, self.wide.in_features)
        responses = torch.cat([self.narrow(windows[:, width:-width]), self.wide(windows)], dim=1)
        positions = torch.arange(len(responses), device=responses.device)
        offsets = torch.as_tensor(spellings.char_offsets, device=responses.device)
        return embedding_bag(positions, responses, offsets, mode="max").tanh()


class _Pool(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, taps: Tensor, spellings: Spellings) -> Tensor:
        from spacy_taskoov.kernels.chars import pooled_responses

        words = spellings.char_windows, spellings.char_offsets
        pooled, places = pooled_responses(*words, taps.detach().contiguous().numpy())
        ctx.kept, ctx.alphabet = (*words, places), taps.shape[1]
        return torch.from_numpy(pooled)

    @staticmethod
    def backward(ctx: Any, d_pooled: Tensor) -> tuple[Tensor, None]:
        from spacy_taskoov.kernels.chars import tap_gradients

        d_taps = tap_gradients(*ctx.kept, d_pooled.contiguous().numpy(), ctx.alphabet)
        return torch.from_numpy(d_taps), None
