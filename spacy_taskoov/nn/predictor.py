"""Prediction: cached word features, bounded batches, and windows over long sequences."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from spacy_taskoov.nn.batch import Batch
from spacy_taskoov.nn.crf import span_probabilities
from spacy_taskoov.nn.mentions import pool_mentions
from spacy_taskoov.nn.network import Decoding, Network, Output
from spacy_taskoov.nn.word_cache import WordCache
from spacy_taskoov.text.lexicon import OOV_BELOW
from spacy_taskoov.text.schemes import OUTSIDE, Spans

BUDGET = 2048  # Tokens in one pass, and so the window over a longer sequence.
MARGIN = 64  # Tokens of context that a window reads beyond what it labels, on each side.
_SCORES_AT_ONCE = 1 << 19  # Tokens times tags, in a pass that is larger than BUDGET.


class Prediction(NamedTuple):
    spans: Spans
    scores: np.ndarray  # [spans]: the calibrated probability of that span and label.
    rare: np.ndarray  # [tokens]
    errors: np.ndarray | None = None  # [tokens], from `_expected_errors`.


class _Path(NamedTuple):
    tags: np.ndarray  # [tokens]. If spans nest, this and the next have an axis for the levels.
    steps: np.ndarray  # [tokens, 2], from `Decoder.probabilities`.
    rare: np.ndarray  # [tokens]


class Predictor:
    """Runs one network whose weights no longer change. Safe to share between threads."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self.cache = WordCache(network)

    @torch.no_grad()
    def __call__(self, batch: Batch, decoding: Decoding) -> Prediction:
        """The best labelling that keeps the batch's preset tags."""
        none = self.network.scheme.free(0)
        paths = [_Path(none, np.zeros((*none.shape, 2)), np.zeros(0, bool))]
        budget = self._budget(batch)
        for part in batch.split(budget):
            if len(part) > budget:
                paths.extend(self._windows(part, decoding))
            else:
                emissions, rare = self.emissions(part, decoding.replace_below)
                paths.append(self._decode(emissions, rare, part, decoding))
        tags, steps, rare = map(np.concatenate, zip(*paths, strict=True))
        spans = self.network.scheme.spans(tags)
        raw = span_probabilities(steps, spans.starts, spans.stops, spans.levels)
        scores = decoding.calibration(raw, any_within(rare, spans))
        return Prediction(
            spans, scores, rare, _expected_errors(steps, spans, scores, batch.lengths)
        )

    @torch.no_grad()
    def run(self, batch: Batch, replace_below: int) -> tuple[Output, np.ndarray]:
        """The network's output, and how often training held each token's word ([tokens])."""
        words, slots = self.cache.look_up(batch.words, replace_below)
        index = slots[batch.index]
        counts = words.counts.numpy()[index]
        return self.network(batch, words, index, np.flatnonzero(counts < replace_below)), counts

    def emissions(self, batch: Batch, replace_below: int) -> tuple[Tensor, np.ndarray]:
        """[tokens, tags] emissions, and [tokens] flags for rare words."""
        output, counts = self.run(batch, replace_below)
        return output.emissions, counts < OOV_BELOW

    def adjust(
        self, emissions: Tensor, rare: np.ndarray, batch: Batch, decoding: Decoding
    ) -> Tensor:
        """The emissions with the decoding's corrections at rare words."""
        emissions = _favour_recall(emissions, rare, decoding.recall_bias)
        return pool_mentions(emissions, rare, batch, self.network.scheme, decoding.mention_weight)

    def _budget(self, batch: Batch) -> int:
        """Larger passes are faster, and give the same labels unless they move a cut in a Doc."""
        if len(batch) <= BUDGET or batch.docs is None or np.bincount(batch.docs).max() > BUDGET:
            return BUDGET
        return min(max(_SCORES_AT_ONCE // self.network.scheme.width, BUDGET), 4 * BUDGET)

    def _decode(
        self, emissions: Tensor, rare: np.ndarray, batch: Batch, decoding: Decoding
    ) -> _Path:
        decoder = self.network.teacher.decoder
        emissions = decoder.restrict(self.adjust(emissions, rare, batch, decoding), batch.tags)
        tags = decoder.best_path(emissions, batch.lengths)
        return _Path(tags, decoder.probabilities(emissions, batch.lengths, tags), rare)

    def _windows(self, batch: Batch, decoding: Decoding) -> Iterator[_Path]:
        """Label one long sequence. Each window starts between two spans of the one before."""
        scheme, total, start = self.network.scheme, len(batch), 0
        cuts = np.append(np.flatnonzero(~scheme.continues(batch.tags)), total)
        last, size = scheme.free(0), BUDGET
        while start < total:
            stop = int(cuts[np.searchsorted(cuts, min(start + size, total))])
            lead = min(start, MARGIN)
            window = batch.take(start - lead, np.array([stop - start + lead]))
            emissions, rare = self.emissions(window, decoding.replace_below)
            # The tokens before `start` are decoded again, but must end on the tag they were given.
            preset = np.concatenate([scheme.free(lead - len(last)), last, window.tags[lead:]])
            led = self._decode(emissions, rare, replace(window, tags=preset), decoding)
            path = _Path(*(array[lead:] for array in led))
            kept = stop - start
            if stop < total:
                between = np.flatnonzero(~scheme.continues(path.tags[: kept - MARGIN]))
                kept = int(between[-1])
            size = BUDGET if kept else 2 * size
            if not kept:  # One span fills the window, so a longer one is needed.
                continue
            yield _Path(*(array[:kept] for array in path))
            start, last = start + kept, path.tags[kept - 1 : kept]


def _expected_errors(
    steps: np.ndarray, spans: Spans, scores: np.ndarray, lengths: np.ndarray
) -> np.ndarray:
    """[tokens]: 1 - score where a span starts, and outside spans the chance that a missed one does.

    That chance is P(the tag before is as predicted) * (1 - P(outside | the tag before)), summed
    over the levels if spans nest.
    """
    size = len(steps)
    steps = steps[:, None] if spans.levels is None else steps  # [tokens, levels, 2]
    missed = np.roll(steps[..., 0], 1, axis=0) * (1 - steps[..., 1])
    firsts = (lengths.cumsum() - lengths)[lengths > 0]
    missed[firsts] = 1 - steps[firsts, :, 0]
    edges = np.zeros((size + 1, steps.shape[1]), np.int64)
    levels = 0 if spans.levels is None else spans.levels
    edges[spans.starts, levels] = 1
    edges[spans.stops, levels] -= 1
    missed[(edges.cumsum(axis=0)[:-1] > 0) | (missed < 0)] = 0
    return missed.sum(axis=1) + np.bincount(spans.starts, 1 - scores, size)


def _favour_recall(emissions: Tensor, rare: np.ndarray, bias: float) -> Tensor:
    """Lower the score of O at rare words, which are entities more often than training shows."""
    if not bias:
        return emissions
    shifted = emissions.clone()
    shifted[:, OUTSIDE] -= bias * torch.as_tensor(rare, device=emissions.device)
    return shifted


def any_within(flags: np.ndarray, spans: Spans) -> np.ndarray:
    """[spans]: is any of the span's [tokens] flags set?"""
    totals = np.append(0, flags.cumsum())
    return totals[spans.stops] > totals[spans.starts]
