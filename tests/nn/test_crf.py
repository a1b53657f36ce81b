"""The CRF against enumerating every path. float32 takes the compiled path, float64 torch's."""

import itertools

import numpy as np
import pytest
import torch

from spacy_taskoov.nn.crf import Crf, restrict, span_probabilities
from spacy_taskoov.text.schemes import FREE, BiluoScheme, Scheme

pytestmark = [
    pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=["compiled", "torch"]),
    pytest.mark.parametrize("scheme", [Scheme("abc"), BiluoScheme("a")], ids=["plain", "biluo"]),
    pytest.mark.parametrize("lengths", [[0], [1], [2], [3], [2, 0, 4, 1]], ids=str),
]


class Problem:
    def __init__(self, scheme, lengths, dtype):
        torch.manual_seed(sum(lengths))
        self.scheme, self.lengths = scheme, np.array(lengths)
        self.crf = Crf(legal=scheme.legal()).to(dtype)
        torch.nn.init.normal_(self.crf.weights)
        self.emissions = (2 * torch.randn(sum(lengths), scheme.size, dtype=dtype)).requires_grad_()

    def sequences(self):
        """Each sequence's tokens, its [paths, length] legal paths, and their [paths] scores."""
        legal, start = self.scheme.legal(), 0
        for length in filter(None, self.lengths):
            every = itertools.product(range(self.scheme.size), repeat=length)
            paths = np.array([path for path in every if legal[(-1, *path), (*path, -1)].all()])
            edged = np.pad(paths + 1, ((0, 0), (1, 1)))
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


def test_the_loss_and_its_gradients(scheme, lengths, dtype):
    problem = Problem(scheme, lengths, dtype)
    for permitted in problem.masks():
        expected = torch.zeros((), dtype=dtype)
        for tokens, paths, scores in problem.sequences():
            fits = permitted[tokens, paths].all(1)
            expected = expected + scores.logsumexp(0) - scores[fits].logsumexp(0)
        found = problem.crf.loss(problem.emissions, permitted, problem.lengths)
        pairs = [(loss, *gradients(problem, loss)) for loss in (found, expected)]
        torch.testing.assert_close(*pairs, atol=1e-4, rtol=1e-4)


def test_the_best_path_and_the_probability_of_each_part_of_it(scheme, lengths, dtype):
    problem = Problem(scheme, lengths, dtype)
    for permitted in problem.masks():
        emissions = restrict(problem.emissions.detach(), permitted)
        best = problem.crf.best_path(emissions, problem.lengths)
        steps = problem.crf.probabilities(emissions, problem.lengths, best)
        assert len(best) == len(steps) == sum(lengths)
        for tokens, paths, scores in problem.sequences():
            fits = permitted[tokens, paths].all(1)
            paths, chances = paths[fits], scores[fits].detach().softmax(0).numpy()
            assert best[tokens].tolist() == paths[chances.argmax()].tolist()
            for a, b in itertools.combinations(range(len(tokens) + 1), 2):
                expected = chances[(paths[:, a:b] == best[tokens[a:b]]).all(1)].sum()
                found = span_probabilities(steps, tokens[[a]], tokens[[b - 1]] + 1)
                assert found == pytest.approx([expected], abs=1e-4)
