"""The one sequence of decoding: emissions, their corrections, the best path, and its scores."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from spacy_taskoov.runtime.batch import Batch
from spacy_taskoov.runtime.decoding import Decoding, Paths, span_probabilities
from spacy_taskoov.runtime.materials import Materials
from spacy_taskoov.runtime.mentions import pool_mentions
from spacy_taskoov.text.lexicon import OOV_BELOW
from spacy_taskoov.text.schemes import OUTSIDE, Spans

BUDGET = 2048  # Tokens in one pass, and so the window over a longer sequence.
MARGIN = 64  # Tokens of context that a window reads beyond what it labels, on each side.
_SCORES_AT_ONCE = 1 << 19  # Tokens times tags, in a pass that is larger than BUDGET.


class Prediction(NamedTuple):
    spans: Spans
    scores: np.ndarray  # [spans]: the calibrated probability of that span and label.
    rare: np.ndarray  # [tokens]
    errors: np.ndarray | None = (
        None  # [tokens]: the expected wrong or missed spans that start here.
    )


class _Path(NamedTuple):
    tags: np.ndarray  # [tokens]. If spans nest, this and the next have an axis for the levels.
    steps: np.ndarray  # [tokens, 2], from `Paths.probabilities`.
    rare: np.ndarray  # [tokens]


class Predictor:
    """Runs one network whose weights no longer change. Safe to share between threads.

    `network(batch, replace_below)` gives the [tokens, tags] emissions, and how often training held
    each token's word.
    """

    def __init__(
        self,
        materials: Materials,
        network: Callable[[Batch, int], tuple[np.ndarray, np.ndarray]],
        decoder: Paths,
    ) -> None:
        self.scheme, self.vocabulary = materials.scheme, materials.vocabulary
        self._network, self.decoder = network, decoder

    def __call__(self, batch: Batch, decoding: Decoding) -> Prediction:
        """The best labelling that keeps the batch's preset tags."""
        paths, budget = list[_Path](), self._budget(batch)
        for part in batch.split(budget):
            if len(part) > budget:
                paths.extend(self._windows(part, decoding))
            else:
                paths.append(self._decode(part, decoding))
        if not paths:
            none = self.scheme.free(0)
            paths.append(_Path(none, np.zeros((*none.shape, 2)), np.zeros(0, bool)))
        tags, steps, rare = map(np.concatenate, zip(*paths, strict=True)) if paths[1:] else paths[0]
        spans = self.scheme.spans(tags)
        if spans.levels is None and len(spans.starts) == len(tags):  # Each token is a span.
            scores = decoding.calibration(steps[:, 0], rare)
            return Prediction(spans, scores, rare, 1 - scores)
        raw = span_probabilities(steps, spans.starts, spans.stops, spans.levels)
        scores = decoding.calibration(raw, any_within(rare, spans))
        errors = _missed_spans(tags, steps, batch.lengths)
        errors += np.bincount(spans.starts, 1 - scores, len(tags))
        return Prediction(spans, scores, rare, errors)

    def emissions(self, batch: Batch, replace_below: int) -> tuple[np.ndarray, np.ndarray]:
        """[tokens, tags] emissions, and [tokens] flags for rare words."""
        emissions, counts = self._network(batch, replace_below)
        return emissions, counts < OOV_BELOW

    def adjust(
        self, emissions: np.ndarray, rare: np.ndarray, batch: Batch, decoding: Decoding
    ) -> np.ndarray:
        """A copy of the emissions with the decoding's corrections at rare words."""
        adjusted = emissions.copy()
        if decoding.recall_bias:  # Rare words are entities more often than training shows.
            adjusted[:, OUTSIDE] -= np.float32(decoding.recall_bias) * rare
        pool_mentions(adjusted, rare, batch, self.scheme, decoding.mention_weight)
        return adjusted

    def _budget(self, batch: Batch) -> int:
        """Larger passes are faster, and give the same labels unless they move a cut in a Doc."""
        if len(batch) <= BUDGET or batch.docs is None or np.bincount(batch.docs).max() > BUDGET:
            return BUDGET
        return min(max(_SCORES_AT_ONCE // self.scheme.width, BUDGET), 4 * BUDGET)

    def _decode(self, batch: Batch, decoding: Decoding) -> _Path:
        emissions, rare = self.emissions(batch, decoding.replace_below)
        emissions = self.decoder.restrict(self.adjust(emissions, rare, batch, decoding), batch.tags)
        tags = self.decoder.best_path(emissions, batch.lengths)
        return _Path(tags, self.decoder.probabilities(emissions, batch.lengths, tags), rare)

    def _windows(self, batch: Batch, decoding: Decoding) -> Iterator[_Path]:
        """Label one long sequence. Each window starts between two spans of the one before."""
        scheme, total, start = self.scheme, len(batch), 0
        cuts = np.append(np.flatnonzero(~scheme.continues(batch.tags)), total)
        last, size = scheme.free(0), BUDGET
        while start < total:
            stop = int(cuts[np.searchsorted(cuts, min(start + size, total))])
            lead = min(start, MARGIN)
            window = batch.take(start - lead, np.array([stop - start + lead]))
            # The tokens before `start` are decoded again, but must end on the tag they were given.
            preset = np.concatenate([scheme.free(lead - len(last)), last, window.tags[lead:]])
            led = self._decode(replace(window, tags=preset), decoding)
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


def _missed_spans(tags: np.ndarray, steps: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """[tokens]: outside spans, the chance that a missed one starts, summed over any levels.

    That chance is P(the tag before is as predicted) * (1 - P(outside | the tag before)).
    """
    before = np.empty((len(tags) + 1, *tags.shape[1:]))
    before[1:] = steps[..., 0]
    before[lengths.cumsum() - lengths] = 1
    missed = np.maximum(before[:-1] * (1 - steps[..., 1]), 0) * (tags == OUTSIDE)
    return missed if missed.ndim == 1 else missed.sum(axis=1)


def any_within(flags: np.ndarray, spans: Spans) -> np.ndarray:
    """[spans]: is any of the span's [tokens] flags set?"""
    totals = np.concatenate([[0], flags.cumsum()])
    return totals[spans.stops] > totals[spans.starts]
