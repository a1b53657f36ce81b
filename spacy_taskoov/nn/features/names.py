"""A feature of each token: its place in each name list's matches, and how the list uses it."""

import torch
from torch import Tensor, nn

from spacy_taskoov.nn.features.base import TokenFeature
from spacy_taskoov.runtime.batch import Batch
from spacy_taskoov.runtime.name_lists import FLAG_SCALE, FLAGS, NameLists

_WIDTH = 32
_HIDDEN = 0.4  # The share of matches that training hides, so that the model also learns without.


class NameFeature(TokenFeature):
    """`NameLists.flags` @ table"""

    def __init__(self, *, lists: NameLists) -> None:
        super().__init__()
        self.lists, self.width = lists, _WIDTH
        # Zeros, so that a kind of match that training never met changes nothing.
        self.table = nn.Parameter(torch.zeros(FLAGS * len(lists.ids), _WIDTH))

    def forward(self, batch: Batch) -> Tensor:
        """[tokens, width]"""
        matches, hidden = self.lists.find(batch), None
        if self.training or torch.is_grad_enabled():  # The student trains on a frozen teacher.
            hidden = torch.rand(len(matches.starts)).numpy() < _HIDDEN
        flags = self.lists.flags(batch, matches, hidden)
        return torch.as_tensor(flags).to(self.table) @ (self.table * FLAG_SCALE)
