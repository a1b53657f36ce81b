"""A convolution over a word's characters."""

from collections.abc import Callable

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

    def frozen(self) -> Callable[[Spellings], Tensor]:
        """Multiply the table by the filters once, so that a response is a sum of five rows."""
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
