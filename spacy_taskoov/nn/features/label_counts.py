"""A feature of each word: the tags that training gave to it and to its relatives."""

import numpy as np
import torch
from torch import Tensor, nn

from spacy_taskoov.nn.features.base import WordFeature
from spacy_taskoov.text.label_counts import CASELESS, FIRST_TAG, RELATIVES, cases
from spacy_taskoov.text.schemes import FREE
from spacy_taskoov.text.vocabulary import Spellings, Vocabulary

_COUNT_BANDS, _CASE_BANDS = 8, 6  # Counts are told apart as 0, 1, 2-3, 4-7 and so on.
_FORGET_OWN = 1.2  # Training forgets a word's n other uses with probability this / (2 + n).
_FORGET_RELATIVE = 0.2


class LabelCountFeature(WordFeature):
    """A linear map of 2 * sqrt(count(word, tag) / (count(word) + 0.5)), for the word and for each
    of its relatives. A training token's own label is left out of the counts.

    So a word that occurs once looks in training just as an unseen word does later, and the model
    learns how far a few uses, or a relative's, can be trusted.
    """

    def __init__(self, *, vocabulary: Vocabulary, tags: int, width: int) -> None:
        super().__init__()
        self.vocabulary = vocabulary
        self.tags, self.width = tags, width
        fixed = _COUNT_BANDS + 2 * _CASE_BANDS + 3 * RELATIVES
        self.linear = nn.Linear(fixed + (1 + RELATIVES) * tags, width)

    def forward(self, spellings: Spellings) -> Tensor:
        """[words, width]"""
        size = len(spellings.ids)
        relatives, matches = self.vocabulary.relatives.find(spellings.keys, spellings.ids)
        rows = np.column_stack([spellings.ids, relatives]).ravel()
        counts = self.vocabulary.label_counts.table(rows, self.tags).reshape(
            size, 1 + RELATIVES, -1
        )
        own = counts[:, 0]
        if spellings.own_tags is not None:
            _leave_out(own, cases(spellings.words), spellings.own_tags)
        if self.training:
            draws = torch.rand(size, 1 + RELATIVES).numpy()
            own *= draws[:, :1] * (2 + own[:, :FIRST_TAG].sum(1, keepdims=True)) > _FORGET_OWN
            matches *= draws[:, 1:, None] > _FORGET_RELATIVE
        by_tag = counts[:, :, FIRST_TAG:]
        totals = by_tag.sum(2, keepdims=True)
        shares = 2 * np.sqrt(by_tag / (totals + 0.5))
        shares[:, 1:] *= matches[:, :, 2:]
        # The tags come last, one after another, so that weights keep their places when they grow.
        parts = [
            _bands(totals[:, 0], _COUNT_BANDS),
            _bands(own[:, :CASELESS], _CASE_BANDS),
            matches,
            shares.transpose(0, 2, 1),
        ]
        features = np.concatenate([part.reshape(size, -1) for part in parts], axis=1)
        return self.linear(torch.as_tensor(features, device=self.linear.weight.device))


def _leave_out(counts: np.ndarray, case: np.ndarray, tags: np.ndarray) -> None:
    words = np.arange(len(counts))
    # An augmented copy may have another case than the use that was counted.
    case = np.where(counts[words, case] > 0, case, counts[:, :FIRST_TAG].argmax(1))
    counts[words, case] -= 1
    counts[words[tags != FREE], FIRST_TAG + tags[tags != FREE]] -= 1
    np.maximum(counts, 0, out=counts)


def _bands(counts: np.ndarray, bands: int) -> np.ndarray:
    return np.eye(bands, dtype=np.float32)[np.minimum(np.frexp(counts)[1], bands - 1)]
