"""How probable a labeller finds labels that it is shown, whether or not it would predict them."""

from collections.abc import Sequence

import numpy as np
from spacy.training import Example

from spacy_taskoov.models.labeller import Request, add_vectors, get_shim
from spacy_taskoov.pipeline.labeller import Labeller
from spacy_taskoov.pipeline.learning.gold import training_batch
from spacy_taskoov.runtime.decoding import span_probabilities
from spacy_taskoov.runtime.predictor import BUDGET

_EXAMPLES_AT_ONCE = 256


def label_probabilities(
    labeller: Labeller, examples: Sequence[Example], stretches: Sequence[tuple[int, int, int]]
) -> np.ndarray:
    """For each (example, start, stop): the probability of the reference's labels on those tokens.

    The pipeline must have processed the predicted Docs, which must have the reference's tokens.
    """
    places, found = np.array(stretches, np.int64).reshape(-1, 3), np.ones(len(stretches))
    for first in np.unique(places[:, 0] // _EXAMPLES_AT_ONCE * _EXAMPLES_AT_ONCE).tolist():
        rows = np.flatnonzero((places[:, 0] >= first) & (places[:, 0] < first + _EXAMPLES_AT_ONCE))
        group = examples[first : first + _EXAMPLES_AT_ONCE]
        found[rows] = _probabilities(labeller, group, places[rows] - (first, 0, 0))
    return found


def _probabilities(
    labeller: Labeller, examples: Sequence[Example], places: np.ndarray
) -> np.ndarray:
    network, predictor = get_shim(labeller.model).weights, get_shim(labeller.model).predictor
    gold, tags = labeller.read_tags(examples, network.scheme)
    batch = training_batch(gold, tags, network.scheme, 0.0)
    batch, _ = add_vectors(labeller.model, Request(gold.tokens, batch, {}), False)
    decoder, steps = predictor.decoder, []
    for part in batch.split(BUDGET):
        emissions, rare = predictor.emissions(part, labeller.effective_replace_below or 0)
        emissions = predictor.adjust(emissions, rare, part, network.decoding)
        path = decoder.best_path(decoder.restrict(emissions, part.tags), part.lengths)
        steps.append(decoder.probabilities(emissions, part.lengths, path))
    offsets = gold.tokens.offsets[places[:, :1]]
    starts, stops = np.searchsorted(gold.tokens.kept, offsets + places[:, 1:]).T
    found, visible = np.ones(len(places)), starts < stops  # The model never sees whitespace.
    if visible.any():
        found[visible] = span_probabilities(np.concatenate(steps), starts[visible], stops[visible])
    return found
