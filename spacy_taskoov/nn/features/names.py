"""A feature of each token: where it stands in the matches of each name list."""

import numpy as np
import torch
from torch import Tensor, nn

from spacy_taskoov.nn.batch import Batch
from spacy_taskoov.nn.features.base import TokenFeature
from spacy_taskoov.nn.name_lists import NameLists, NameMatches

_WIDTH = 32
_SCALE = 4.0
_HIDDEN = 0.3  # The share of matches that training hides, so that the model also learns without.
_PLACES = 4  # A token begins a match, is inside it, ends it, or is all of it.
_BEGINS, _INSIDE, _ENDS, _WHOLE = range(_PLACES)


class NameFeature(TokenFeature):
    """flags @ table, where a token's [places, 2, lists] flags say that some match has it in that
    place: first in any case, then in the list's own case.
    """

    def __init__(self, *, lists: NameLists) -> None:
        super().__init__()
        self.lists, self.width = lists, _WIDTH
        # Zeros, so that a kind of match that training never met changes nothing.
        self.table = nn.Parameter(torch.zeros(_PLACES * 2 * len(lists.ids), _WIDTH))

    def forward(self, batch: Batch) -> Tensor:
        """[tokens, width]"""
        matches = self.lists.find(batch)
        if self.training:
            shown = torch.rand(len(matches.starts)).numpy() >= _HIDDEN
            matches = NameMatches(*(column[shown] for column in matches))
        sizes = matches.stops - matches.starts
        owners = np.repeat(np.arange(len(sizes)), sizes)
        steps = np.arange(len(owners)) - (sizes.cumsum() - sizes)[owners]
        is_first, is_last = steps == 0, steps == sizes[owners] - 1
        places = np.select(
            [is_first & is_last, is_first, is_last], [_WHOLE, _BEGINS, _ENDS], _INSIDE
        )
        bits = np.column_stack([matches.lists, matches.same_case])
        count = len(self.lists.ids)
        rows, columns = np.nonzero(
            (bits[:, :, None] >> np.arange(count) & 1).reshape(-1, 2 * count)[owners]
        )
        flags = np.zeros((len(batch), _PLACES, 2 * count), np.float32)
        flags[(matches.starts[owners] + steps)[rows], places[rows], columns] = 1
        return torch.as_tensor(flags, device=self.table.device).flatten(1) @ self.table * _SCALE
