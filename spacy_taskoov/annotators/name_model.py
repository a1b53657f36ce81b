"""What the listed names of a text have in common, learned so that it finds the unlisted ones.

A list holds only a share of the names, so P(listed | clues) = share * P(name | clues), as in Elkan
and Noto (2008). Each phrase is judged by what was learned from the other folds. Otherwise a model
would learn the list by heart, and that all else is no name.
"""

import math
from collections.abc import Iterator
from itertools import chain

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, softplus

from spacy_taskoov.annotators.phrases import FOLDS, Phrases
from spacy_taskoov.nn.optimizer import Adam

_PRIOR_NAMES = 2  # A clue's rate is smoothed with this many names of the usual kind.
_WIDTH = 32
_STEPS = 250
_LISTED_A_STEP, _OTHERS_A_STEP = 64, 512
_RATE = 0.01
_DECAY = 1.0


def chances_of_listing(phrases: Phrases, is_listed: np.ndarray) -> np.ndarray:
    """[phrases]: the probability that the list has a phrase with these clues."""
    weights = 1 / phrases.mentions  # The list chose each name once, however common it is.
    features, chances = _features(phrases, is_listed, weights), np.zeros(len(phrases))
    for fold in range(FOLDS):
        is_own = phrases.folds == fold
        listed, others = (weights * ~is_own * flags for flags in (is_listed, ~is_listed))
        if listed.any() and others.any():
            chances[is_own] = _judged(features, listed, others, features[is_own])
    return chances


def _features(phrases: Phrases, is_listed: np.ndarray, weights: np.ndarray) -> Tensor:
    """[phrases, width], standardized, in half precision to save memory."""
    listed = weights * is_listed
    usual = listed.sum() / weights.sum()
    columns = list(map(_standardized, chain(phrases.measures(), phrases.word_uses(listed))))
    for clue, is_context in _clues(phrases):
        hits, total = (phrases.sums_elsewhere(clue, each) for each in (listed, weights))
        rate = np.log((hits + _PRIOR_NAMES * usual) / (total + _PRIOR_NAMES))
        columns += [_standardized(rate), _standardized(np.log1p(hits))]
        if is_context:
            columns.append(_standardized(phrases.pooled(rate)))
    return torch.stack(columns).T.contiguous()


def _standardized(values: np.ndarray) -> Tensor:
    return torch.from_numpy((values - values.mean()) / (values.std() + 1e-3)).half()


def _clues(phrases: Phrases) -> Iterator[tuple[np.ndarray, bool]]:
    """Each clue, and whether it is of the context, which differs between a name's mentions."""
    yield from ((clue, False) for clue in phrases.spelling_clues())
    yield from ((clue, True) for clue in phrases.context_clues())


def _judged(features: Tensor, listed: np.ndarray, others: np.ndarray, asked: Tensor) -> np.ndarray:
    """Train a small classifier on phrases with these two [phrases] weights, and judge `asked`."""
    network = nn.Sequential(nn.Linear(features.shape[1], _WIDTH), nn.ReLU(), nn.Linear(_WIDTH, 1))
    parameters: list[Tensor] = list(network.parameters())
    optimizer = Adam(parameters, max_norm=math.inf)
    draws = zip(_drawn(listed, _LISTED_A_STEP), _drawn(others, _OTHERS_A_STEP), strict=True)
    for step, (yes, no) in enumerate(draws):
        rate = _RATE * (1 - step / _STEPS)
        scores = network(features.index_select(0, torch.cat([yes, no])).float())
        loss = softplus(-scores[: len(yes)]).sum() + softplus(scores[len(yes) :]).sum()
        loss.backward()
        optimizer.step(rate)
        with torch.no_grad():
            torch._foreach_mul_(parameters, 1 - rate * _DECAY)
    # Training saw listed phrases more often than the text has them.
    excess = np.log(_LISTED_A_STEP / _OTHERS_A_STEP * others.sum() / listed.sum())
    with torch.no_grad():
        return (network(asked.float())[:, 0] - excess).sigmoid().numpy()


def _drawn(weights: np.ndarray, count: int) -> Tensor:
    """[_STEPS, count] places, in proportion to their weights."""
    drawn = torch.multinomial(torch.from_numpy(weights), _STEPS * count, replacement=True)
    return drawn.view(_STEPS, count)


def label_scores(phrases: Phrases, asked: np.ndarray, given: np.ndarray) -> np.ndarray:
    """[len(asked), labels] log probabilities, learned from the flags of the `given` labels.

    It is a weighted sum, over the clues, of how much commoner than usual each label is with them.
    `asked` must include the listed phrases.
    """
    size, weights = given.shape[1], 1 / phrases.mentions
    labels = np.full(len(phrases), -1)
    labels[asked] = np.where(given.sum(axis=1) == 1, given.argmax(axis=1), -1)
    if size == 1:
        return np.zeros((len(asked), 1))
    by_label = [weights * (labels == label) for label in range(size)]
    usual = np.array([own.sum() + 0.5 for own in by_label])
    usual /= usual.sum()
    names = np.unique(phrases.names[asked], return_inverse=True)[1]
    columns = []
    for clue, is_context in _clues(phrases):
        hits = np.stack([phrases.sums_elsewhere(clue, own)[asked] for own in by_label], axis=1)
        columns.append(odds := np.log1p(hits / (_PRIOR_NAMES * usual)).astype(np.float32))
        if is_context:  # Many mentions that agree say more than one does.
            sums = np.stack([np.bincount(names, own) for own in odds.T], axis=1)
            columns.append((sums / np.bincount(names)[:, None] ** 0.75)[names].astype(np.float32))
    features = torch.from_numpy(np.stack(columns, axis=2))
    is_listed = labels[asked] >= 0
    inputs, targets = features[is_listed], torch.from_numpy(labels[asked][is_listed])
    shares = torch.from_numpy(weights[asked][is_listed])
    trust, bias = (
        torch.zeros(len(columns), requires_grad=True),
        torch.zeros(size, requires_grad=True),
    )
    optimizer = Adam([trust, bias], max_norm=math.inf)
    for _ in range(100):
        losses = cross_entropy(inputs @ trust + bias, targets, reduction="none")
        ((losses * shares).sum() + 3 * trust.square().sum()).backward()
        optimizer.step(3 * _RATE)
    return (features @ trust + bias).log_softmax(dim=1).detach().numpy()
