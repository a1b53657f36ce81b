"""A feature of each word: the tags that training gave to it and to its relatives."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag

from spacy_taskoov.nn.features.base import WordFeature
from spacy_taskoov.text.label_counts import (
    CASE_BANDS,
    CASELESS,
    COUNT_BANDS,
    FIRST_TAG,
    FIXED_INPUTS,
    cases,
)
from spacy_taskoov.text.relatives import RELATIVES
from spacy_taskoov.text.vocabulary import Spellings, Vocabulary

_FORGET_OWN = 1.2  # Training forgets a word's n other uses with probability this / (2 + n).
_FORGET_RELATIVE = 0.2
_WORDS = 1 + RELATIVES


class LabelCountFeature(WordFeature):
    """A linear map of 2 * sqrt(count(word, tag) / (count(word) + 0.5)), for the word and for each
    of its relatives. A training token's own label is left out of the counts.

    So a word that occurs once looks in training just as an unseen word does later, and the model
    learns how far a few uses, or a relative's, can be trusted.
    """

    def __init__(self, *, vocabulary: Vocabulary, tags: int, width: int) -> None:
        super().__init__()
        self.vocabulary, self.width = vocabulary, width
        whole = nn.Linear(FIXED_INPUTS + _WORDS * tags, width)
        self.bias = whole.bias
        self.fixed = nn.Parameter(whole.weight[:, :FIXED_INPUTS].T.detach().contiguous())
        # A row for each tag and word. A word has few tags, so only their rows are read.
        self.by_tag = nn.Parameter(whole.weight[:, FIXED_INPUTS:].T.detach().contiguous())

    def forward(self, spellings: Spellings) -> Tensor:
        """[words, width]"""
        size, device = len(spellings.ids), self.bias.device
        relatives, matches = self.vocabulary.relatives.find(spellings.keys, spellings.ids)
        rows = np.column_stack([spellings.ids, relatives]).ravel()
        owners, columns, counts = self.vocabulary.label_counts.entries(rows)
        words, slots = np.divmod(owners, _WORDS)  # Slot 0 is the word itself.
        is_own, is_tag = slots == 0, columns >= FIRST_TAG
        by_case, own_case = np.zeros((size, FIRST_TAG), np.float32), is_own & ~is_tag
        by_case[words[own_case], columns[own_case]] = counts[own_case]
        if spellings.own_tags is not None:
            _leave_out(by_case, cases(spellings.words))
            counts -= is_own & (columns == FIRST_TAG + spellings.own_tags[words])
        if self.training:
            draws = torch.rand(size, _WORDS).numpy()
            remembered = draws[:, 0] * (2 + by_case.sum(1)) > _FORGET_OWN
            by_case *= remembered[:, None]
            counts *= ~is_own | remembered[words]
            matches *= draws[:, 1:, None] > _FORGET_RELATIVE
        owners, counts = owners[is_tag], counts[is_tag]
        totals = np.bincount(owners, counts, size * _WORDS)
        trust = np.column_stack([np.ones(size), matches[:, :, 2]]).ravel()
        shares = (2 * np.sqrt(counts / (totals[owners] + 0.5)) * trust[owners]).astype(np.float32)
        parts = _bands(totals[::_WORDS], COUNT_BANDS), _bands(by_case[:, :CASELESS], CASE_BANDS)
        fixed = np.concatenate([part.reshape(size, -1) for part in (*parts, matches)], axis=1)
        inputs = (columns[is_tag] - FIRST_TAG) * _WORDS + slots[is_tag]
        offsets = np.searchsorted(owners, np.arange(size) * _WORDS)
        dense, ids, starts, weights = (
            torch.as_tensor(array, device=device) for array in (fixed, inputs, offsets, shares)
        )
        tagged = embedding_bag(ids, self.by_tag, starts, mode="sum", per_sample_weights=weights)
        return torch.addmm(self.bias, dense, self.fixed) + tagged


def _leave_out(by_case: np.ndarray, case: np.ndarray) -> None:
    words = np.arange(len(by_case))
    # An augmented copy may have another case than the use that was counted.
    case = np.where(by_case[words, case] > 0, case, by_case.argmax(1))
    by_case[words, case] = np.maximum(by_case[words, case] - 1, 0)


def _bands(counts: np.ndarray, bands: int) -> np.ndarray:
    return np.eye(bands, dtype=np.float32)[np.minimum(np.frexp(counts)[1], bands - 1)]
