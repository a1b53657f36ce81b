"""Prediction: cached word features, bounded batches, and windows over long sequences."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from spacy_taskoov.nn.batch import Batch, rows
from spacy_taskoov.nn.crf import restrict, span_probabilities
from spacy_taskoov.nn.mentions import pool_mentions
from spacy_taskoov.nn.network import Decoding, Network
from spacy_taskoov.nn.oov import Context, Guess
from spacy_taskoov.nn.word_cache import WordCache, WordRows
from spacy_taskoov.text.lexicon import OOV_BELOW
from spacy_taskoov.text.schemes import FREE, OUTSIDE, Spans
from spacy_taskoov.text.vocabulary import UNKNOWN

BUDGET = 2048  # Tokens in one pass, and so the window over a longer sequence.
MARGIN = 64  # Tokens of context that a window reads beyond what it labels, on each side.


class Prediction(NamedTuple):
    spans: Spans
    scores: np.ndarray  # [spans]: the calibrated probability of that span and label.
    rare: np.ndarray  # [tokens]


class _Path(NamedTuple):
    tags: np.ndarray  # [tokens]
    steps: np.ndarray  # [tokens, 2], from `Crf.probabilities`.
    rare: np.ndarray  # [tokens]


class Predictor:
    """Runs one network whose weights no longer change. Safe to share between threads."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self.cache = WordCache(network)

    @torch.no_grad()
    def __call__(self, batch: Batch, decoding: Decoding) -> Prediction:
        """The best labelling that keeps the batch's preset tags."""
        paths = [_Path(np.zeros(0, np.int64), np.zeros((0, 2)), np.zeros(0, bool))]
        for part in batch.split(BUDGET):
            if len(part) > BUDGET:
                paths.extend(self._windows(part, decoding))
            else:
                emissions, rare = self.emissions(part, decoding.replace_below)
                paths.append(self._decode(emissions, rare, part, decoding))
        tags, steps, rare = map(np.concatenate, zip(*paths, strict=True))
        spans = self.network.scheme.spans(tags)
        raw = span_probabilities(steps, spans.starts, spans.stops)
        return Prediction(spans, decoding.calibration(raw, any_within(rare, spans)), rare)

    @torch.no_grad()
    def emissions(self, batch: Batch, replace_below: int) -> tuple[Tensor, np.ndarray]:
        """[tokens, tags] as `Network.emissions` gives them, and [tokens] flags for rare words."""
        teacher = self.network.teacher
        tables, slots = self.cache.look_up(batch.words)
        index, outside = slots[batch.index], teacher.outside(batch)
        projected, counts = rows(tables.projected, index), tables.counts.numpy()[index]
        weight = teacher.encoder.project.weight
        if width := outside.shape[1]:
            projected.addmm_(outside, weight[:, -width:].T)
        hidden = np.flatnonzero(counts < replace_below)
        if len(hidden) and self.network.oov:
            guess = self._guess(tables, index, hidden, outside, batch.lengths)
            change = guess.vectors - rows(tables.vectors, index[hidden])
            where = torch.as_tensor(hidden, device=change.device)
            projected.index_add_(0, where, change @ weight[:, : change.shape[1]].T)
        emissions = teacher.output(teacher.encoder.mix(projected, batch.lengths))
        return emissions, counts < OOV_BELOW

    def adjust(
        self, emissions: Tensor, rare: np.ndarray, batch: Batch, decoding: Decoding
    ) -> Tensor:
        """The emissions with the decoding's corrections at rare words."""
        emissions = _favour_recall(emissions, rare, decoding.recall_bias)
        return pool_mentions(emissions, rare, batch, self.network.scheme, decoding.mention_weight)

    @torch.no_grad()
    def guess(self, batch: Batch, hidden: np.ndarray) -> Guess:
        """What the OOV strategy makes of these tokens."""
        tables, slots = self.cache.look_up(batch.words)
        outside = self.network.teacher.outside(batch)
        return self._guess(tables, slots[batch.index], hidden, outside, batch.lengths)

    def _guess(
        self,
        tables: WordRows,
        index: np.ndarray,
        hidden: np.ndarray,
        outside: Tensor,
        lengths: np.ndarray,
    ) -> Guess:
        assert self.network.oov is not None
        context = Context.around(
            hidden,
            rows(tables.vectors, index),
            spelling=tables.spelling,
            forms=tables.forms,
            index=index,
            outside=outside,
            lengths=lengths,
            unknown=self.network.teacher.words[UNKNOWN],
        )
        return self.network.oov(context)

    def _decode(
        self, emissions: Tensor, rare: np.ndarray, batch: Batch, decoding: Decoding
    ) -> _Path:
        emissions = self.adjust(emissions, rare, batch, decoding)
        if (batch.tags != FREE).any():
            emissions = restrict(emissions, self.network.scheme.permitted(batch.tags))
        crf = self.network.teacher.crf
        tags = crf.best_path(emissions, batch.lengths)
        return _Path(tags, crf.probabilities(emissions, batch.lengths, tags), rare)

    def _windows(self, batch: Batch, decoding: Decoding) -> Iterator[_Path]:
        """Label one long sequence. Each window starts between two spans of the one before."""
        scheme, total, start = self.network.scheme, len(batch), 0
        cuts = np.append(np.flatnonzero(~scheme.continues(batch.tags)), total)
        last = np.zeros(0, np.int64)
        while start < total:
            stop = int(cuts[np.searchsorted(cuts, min(start + BUDGET, total))])
            lead = min(start, MARGIN)
            window = batch.take(start - lead, np.array([stop - start + lead]))
            emissions, rare = self.emissions(window, decoding.replace_below)
            # The lead is decoded too, and held to end on the tag that was chosen there.
            preset = np.concatenate([np.full(lead - len(last), FREE), last, window.tags[lead:]])
            led = self._decode(emissions, rare, replace(window, tags=preset), decoding)
            path = _Path(*(array[lead:] for array in led))
            kept = stop - start
            if stop < total:
                between = np.flatnonzero(~scheme.continues(path.tags[: kept - MARGIN]))
                kept = int(between[-1]) or kept
            yield _Path(*(array[:kept] for array in path))
            start, last = start + kept, path.tags[kept - 1 : kept]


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
