"""The CRF against enumerating every path."""

import functools
import itertools
import re

import numpy as np
import pytest
import torch
from network_samples import INSTRUCTION_SETS, REFERENCE, using

from spacy_taskoov.nn.crf import Crf
from spacy_taskoov.runtime.decoding import CrfPaths, span_probabilities
from spacy_taskoov.text.schemes import FREE, BiluoScheme, Scheme

SCHEMES = {
    "plain": Scheme("abc"),
    "plain-shared": Scheme("abcde", own_transitions=4),
    "biluo": BiluoScheme("ab"),
    "biluo-shared": BiluoScheme("ab", own_transitions=5),
}
pytestmark = [
    pytest.mark.parametrize("scheme", SCHEMES.values(), ids=SCHEMES),
    pytest.mark.parametrize("lengths", [[0], [1], [2, 0, 4, 1, 3]], ids=str),
]


@pytest.fixture(autouse=True, params=[*INSTRUCTION_SETS, REFERENCE])
def _kernels(request):
    with using(request.param):
        yield


def is_legal(scheme, path):
    names = ["O", *(role + label for label in scheme.labels for role in "BILU")]
    text = "".join(names[tag] for tag in path)
    return scheme.name == "plain" or re.fullmatch(r"(O|U.|B(.)(I\2)*L\2)*", text)


@functools.cache
def legal_paths(scheme, length):
    every = itertools.product(range(scheme.size), repeat=length)
    return np.array([path for path in every if is_legal(scheme, path)])


class Problem:
    def __init__(self, scheme, lengths):
        torch.manual_seed(sum(lengths))
        self.scheme, self.lengths = scheme, np.array(lengths)
        self.crf = Crf(scheme)
        torch.nn.init.normal_(self.crf.weights)
        self.emissions = (2 * torch.randn(sum(lengths), scheme.size)).requires_grad_()

    def sequences(self):
        """Each sequence's tokens, its [paths, length] legal paths, and their [paths] scores."""
        start = 0
        for length in filter(None, self.lengths):
            paths = legal_paths(self.scheme, length)
            edged = np.pad(self.scheme.transition_groups()[paths] + 1, ((0, 0), (1, 1)))
            moves = self.crf.weights[edged[:, :-1], edged[:, 1:]].sum(1)
            tokens = np.arange(start, start + length)
            yield tokens, paths, moves + self.emissions[tokens, paths].sum(1)
            start += length

    def masks(self):
        """Gold tags: all of them, none, and every other one."""
        rng = np.random.default_rng(0)
        full = np.array([t for _, paths, _ in self.sequences() for t in rng.choice(paths)], int)
        places = np.arange(len(full))
        for free in (places < 0, places >= 0, places % 2 == 0, places % 2 == 1):
            yield self.scheme.permitted(np.where(free, FREE, full))


def gradients(problem, loss):
    inputs = problem.emissions, problem.crf.weights
    return torch.autograd.grad(loss + sum(0 * tensor.sum() for tensor in inputs), inputs)


def test_the_loss_and_its_gradients(scheme, lengths):
    problem = Problem(scheme, lengths)
    for permitted in problem.masks():
        expected = torch.zeros(())
        for tokens, paths, scores in problem.sequences():
            fits = permitted[tokens, paths].all(1)
            expected = expected + scores.logsumexp(0) - scores[fits].logsumexp(0)
        found = problem.crf.loss(problem.emissions, permitted, problem.lengths)
        pairs = [(loss, *gradients(problem, loss)) for loss in (found, expected)]
        torch.testing.assert_close(*pairs, atol=1e-4, rtol=1e-4)


def test_the_best_path_and_the_probability_of_each_part_of_it(scheme, lengths):
    problem = Problem(scheme, lengths)
    for permitted in problem.masks():
        emissions = np.where(permitted, problem.emissions.detach(), -np.inf)
        decoder = CrfPaths(scheme, problem.crf.transitions())
        best = decoder.best_path(emissions, problem.lengths)
        steps = decoder.probabilities(emissions, problem.lengths, best)
        assert len(best) == len(steps) == sum(lengths)
        for tokens, paths, scores in problem.sequences():
            fits = permitted[tokens, paths].all(1)
            paths, chances = paths[fits], scores[fits].detach().softmax(0).numpy()
            assert best[tokens].tolist() == paths[chances.argmax()].tolist()
            for a, b in itertools.combinations(range(len(tokens) + 1), 2):
                expected = chances[(paths[:, a:b] == best[tokens[a:b]]).all(1)].sum()
                found = span_probabilities(steps, tokens[[a]], tokens[[b - 1]] + 1)
                assert found == pytest.approx([expected], abs=1e-4)


def test_scores_hold_where_the_best_tags_are_illegal_and_far_ahead(scheme, lengths):
    """Float32 cannot hold these sums, so the kernel has to notice and use float64."""
    problem = Problem(scheme, lengths)
    decoder = CrfPaths(scheme, problem.crf.transitions())
    emissions = 30 * problem.emissions.detach().numpy()
    emissions[:, 2] += 60
    best = decoder.best_path(emissions, problem.lengths)
    steps = decoder.probabilities(emissions, problem.lengths, best)
    with using(REFERENCE):
        expected = decoder.probabilities(emissions, problem.lengths, best)
    np.testing.assert_allclose(steps, expected, atol=1e-4)
