"""A feature of each token: its place in each name list's matches, and how the list uses it."""

import numpy as np
import torch
from torch import Tensor, nn

from spacy_taskoov.nn.batch import Batch
from spacy_taskoov.nn.features.base import TokenFeature
from spacy_taskoov.nn.name_lists import WORD_USES, NameLists

_WIDTH = 32
_SCALE = 4.0  # The weights start at zero, and this lets them catch up with the other inputs.
_HIDDEN = 0.4  # The share of matches that training hides, so that the model also learns without.
_PLACES = 4  # A token is inside a match, begins it, ends it, or is all of it.
_FLAGS = 2 * _PLACES + WORD_USES


class NameFeature(TokenFeature):
    """flags @ table. For each list, a token's flags say in which places matches have it, first in
    any case and then in the list's own, and how the list's longer names use its word.
    """

    def __init__(self, *, lists: NameLists) -> None:
        super().__init__()
        self.lists, self.width = lists, _WIDTH
        # Zeros, so that a kind of match that training never met changes nothing.
        self.table = nn.Parameter(torch.zeros(_FLAGS * len(lists.ids), _WIDTH))

    def forward(self, batch: Batch) -> Tensor:
        """[tokens, width]"""
        bits = np.zeros((len(batch), _FLAGS), np.int64)  # A bit for each list.
        uses = bits[:, 2 * _PLACES :]
        uses[:] = self.lists.word_uses(batch)[batch.index]
        matches = self.lists.find(batch)
        sizes = matches.stops - matches.starts
        owners = np.repeat(np.arange(len(sizes)), sizes)
        steps = np.arange(len(owners)) - (sizes.cumsum() - sizes)[owners]
        tokens = matches.starts[owners] + steps
        places = (steps == 0) + 2 * (steps == sizes[owners] - 1)
        if self.training or torch.is_grad_enabled():  # The student trains on a frozen teacher.
            is_hidden = (torch.rand(len(sizes)).numpy() < _HIDDEN)[owners]
            uses[tokens[is_hidden], 0] = 0  # The hidden name may be the word's only one.
            owners, tokens, places = (column[~is_hidden] for column in (owners, tokens, places))
        np.bitwise_or.at(bits, (tokens, places), matches.lists[owners])
        np.bitwise_or.at(bits, (tokens, _PLACES + places), matches.same_case[owners])
        as_bytes = bits.astype("<i8", copy=False).view(np.uint8).reshape(len(batch), _FLAGS, 8)
        flags = np.unpackbits(as_bytes, axis=2, count=len(self.lists.ids), bitorder="little")
        return torch.as_tensor(flags).flatten(1).to(self.table) @ (self.table * _SCALE)
