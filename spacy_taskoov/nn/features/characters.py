"""A convolution over a word's characters."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, pad

from spacy_taskoov import kernels
from spacy_taskoov.nn.batch import float_array, is_compiled, neighbours, rows
from spacy_taskoov.nn.features.base import WordFeature, table
from spacy_taskoov.text.vocabulary import CHAR_REACH, GAP, Spellings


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
        if not is_compiled(self.table):
            return self._convolve(spellings)
        # The table is multiplied by the filters once, so that a response is a sum of five rows.
        width = self.table.shape[1]
        filters = torch.cat([pad(self.narrow.weight, (width, width)), self.wide.weight])
        taps = self.table @ filters.unflatten(1, (-1, width)).permute(1, 2, 0)
        taps, bias = pad(taps, (0, -self.width % 16)), torch.cat([self.narrow.bias, self.wide.bias])
        return (_Pool.apply(taps, spellings)[:, : self.width] + bias).tanh()

    def _convolve(self, spellings: Spellings) -> Tensor:
        """Plain torch: the path for GPUs, and the reference for the kernel."""
        width = self.table.shape[1]
        chars, reach = spellings.chars, range(-CHAR_REACH, CHAR_REACH + 1)
        lengths = np.diff(spellings.char_offsets, append=len(chars))
        around = np.append(chars, GAP)[neighbours(lengths, np.arange(len(chars)), reach)]
        windows = rows(self.table, around.ravel()).view(-1, self.wide.in_features)
        responses = torch.cat([self.narrow(windows[:, width:-width]), self.wide(windows)], dim=1)
        positions = torch.arange(len(responses), device=responses.device)
        offsets = torch.as_tensor(spellings.char_offsets, device=responses.device)
        return embedding_bag(positions, responses, offsets, mode="max").tanh()


class _Pool(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, taps: Tensor, spellings: Spellings) -> Tensor:
        words = spellings.char_offsets, spellings.chars
        pooled, places = np.zeros((2, len(spellings.ids), taps.shape[2]), np.float32)
        kernels.native.pool_characters(*words, float_array(taps), pooled, places)
        ctx.kept = words, places, taps.shape
        return torch.from_numpy(pooled)

    @staticmethod
    def backward(ctx: Any, d_pooled: Tensor) -> tuple[Tensor, None]:
        words, places, shape = ctx.kept
        d_taps = np.zeros(shape, np.float32)
        kernels.native.tap_gradients(*words, d_taps, places, float_array(d_pooled))
        return torch.from_numpy(d_taps), None
