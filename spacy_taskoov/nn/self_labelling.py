"""Unlabelled text with the network's own labels, for the last part of training."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from spacy_taskoov.memory.contexts import Sentences
from spacy_taskoov.nn.network import Network
from spacy_taskoov.nn.predictor import Predictor
from spacy_taskoov.runtime.batch import Batch
from spacy_taskoov.runtime.decoding import Decoding
from spacy_taskoov.runtime.predictor import BUDGET
from spacy_taskoov.text.lexicon import OOV_BELOW

_MENTION_WEIGHT = 1.0  # Of the labels at a rare word's other mentions.
_MOST_BIAS = 1.0  # Training on the labels adds to any bias that they were made with.
_SCORES_AT_ONCE = 1 << 24


class SelfLabelled:
    """Labelled once: labelling again as training goes on would compound the mistakes."""

    def __init__(self, network: Network, sentences: Sequence[Sequence[str]]) -> None:
        text = Sentences(sentences)
        whole = Batch(text.words, text.index, text.lengths, network.scheme.free(len(text.index)))
        predictor, size = network.export(), _SCORES_AT_ONCE // network.scheme.width
        tags = np.concatenate(
            [_label(predictor, network.decoding, part) for part in whole.split(size)]
        )
        self._whole = replace(whole, tags=tags)
        self._stops, self._next = text.lengths.cumsum(), 0

    def __len__(self) -> int:
        return len(self._whole)

    def take(self, tokens: int, join: float) -> Batch:
        """The next sentences: about this many tokens, and at least one sentence.

        A share `join` of them is joined to the next.
        """
        first = self._next
        start = int(self._stops[first] - self._whole.lengths[first])
        stops = self._stops[first : np.searchsorted(self._stops, start + max(tokens, 1)) + 1]
        self._next = (first + len(stops)) % len(self._stops)
        is_kept = np.append(torch.rand(len(stops) - 1).numpy() >= join, True)
        return self._whole.take(start, np.diff(stops[is_kept], prepend=start))


def _label(predictor: Predictor, usual: Decoding, text: Batch) -> np.ndarray:
    """The best tags, where a rare word's mentions vote on each other as if in one Doc."""
    bias = min(usual.recall_bias, _MOST_BIAS)
    decoding = replace(usual, recall_bias=bias, mention_weight=_MENTION_WEIGHT)
    results = [predictor.emissions(part, OOV_BELOW) for part in text.split(BUDGET)]
    emissions = np.concatenate([scores for scores, _ in results])
    rare = np.concatenate([flags for _, flags in results])
    as_one = replace(text, docs=np.zeros(len(text), np.int64))
    voted = predictor.adjust(emissions, rare, as_one, decoding)
    return predictor.decoder.best_path(voted, text.lengths)
