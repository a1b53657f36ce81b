"""The CRF in plain torch: the path for GPUs, and the reference for kernels/crf.py."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from spacy_taskoov.nn.batch import padding

_FORBIDDEN = -1e9  # In place of -inf, whose logsumexp has no gradient.

Reduce = Callable[[Tensor, int], Tensor]


def log_partition(emissions: Tensor, transitions: Tensor, lengths: np.ndarray) -> Tensor:
    emissions, transitions = _finite(emissions), _finite(transitions)
    alpha = _forward(emissions, transitions, lengths, torch.logsumexp)
    last = torch.as_tensor(lengths.cumsum()[lengths > 0] - 1, device=emissions.device)
    return (alpha[last] + transitions[:-1, -1]).logsumexp(1).sum()


@torch.no_grad()
def viterbi(emissions: Tensor, transitions: Tensor, lengths: np.ndarray) -> np.ndarray:
    emissions, transitions = _finite(emissions), _finite(transitions)
    tokens, present = padding(lengths, emissions.device)
    best = _forward(emissions, transitions, lengths, torch.amax)
    path = torch.zeros_like(tokens)
    following = tokens.new_full((len(lengths),), len(transitions) - 1)
    for step in reversed(range(tokens.shape[1])):
        path[:, step] = (best[tokens[:, step]] + transitions[:-1, following].T).argmax(1)
        following = torch.where(present[:, step], path[:, step], following)
    return path[present].cpu().numpy()


@torch.no_grad()
def path_probabilities(
    emissions: Tensor, transitions: Tensor, lengths: np.ndarray, path: np.ndarray
) -> np.ndarray:
    emissions, transitions = _finite(emissions), _finite(transitions)
    alpha = _forward(emissions, transitions, lengths, torch.logsumexp)
    ahead = _forward(emissions.flip(0), transitions.T, lengths[::-1], torch.logsumexp).flip(0)
    tags = torch.as_tensor(path, device=emissions.device)
    before = tags.roll(1)
    before[(lengths.cumsum() - lengths)[lengths > 0].tolist()] = len(transitions) - 1
    logits = torch.stack([alpha + ahead - emissions, transitions[before, :-1] + ahead], dim=1)
    return logits.softmax(2)[torch.arange(len(tags)), :, tags].cpu().numpy()


def _forward(emissions: Tensor, transitions: Tensor, lengths: np.ndarray, reduce: Reduce) -> Tensor:
    """[tokens, tags]: the reduced score of the paths from the sequence's start to each tag."""
    if not len(emissions):
        return emissions
    tokens, present = padding(lengths, emissions.device)
    padded = emissions[tokens].unbind(1)
    scores = [transitions[-1, :-1] + padded[0]]
    for step in padded[1:]:
        scores.append(reduce(scores[-1][:, :, None] + transitions[:-1, :-1], 1) + step)
    return torch.stack(scores, dim=1)[present]


def _finite(scores: Tensor) -> Tensor:
    return scores.double().clamp(min=_FORBIDDEN)
