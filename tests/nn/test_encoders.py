import copy

import numpy as np
import pytest
import torch
from network_samples import INSTRUCTION_SETS, using

from spacy_taskoov.nn import encoders
from spacy_taskoov.nn.encoders import BiLstm, Cnn
from spacy_taskoov.nn.features.characters import CharCnn
from spacy_taskoov.text.vocabulary import Vocabulary

LENGTHS = np.array([3, 1, 0, 7, 2] * 4)


@pytest.fixture(params=INSTRUCTION_SETS)
def instructions(request):
    with using(request.param):
        yield


@pytest.mark.parametrize("width", [1, 16, 43])
def test_the_lstm_kernel_agrees_with_the_torch_path(width, instructions):
    torch.manual_seed(0)
    compiled = BiLstm(input_width=5, width=width).eval()
    inputs, weights = 2 * torch.randn(LENGTHS.sum(), 5), torch.randn(LENGTHS.sum(), 2 * width)
    results = []
    for lstm in (compiled, copy.deepcopy(compiled).double()):
        own = inputs.to(lstm.recurrent.dtype, copy=True).requires_grad_()
        states = lstm(own, LENGTHS)
        results.append(
            [states, *torch.autograd.grad((states * weights).sum(), [own, *lstm.parameters()])]
        )
    torch.testing.assert_close(*results, atol=2e-3, rtol=2e-3, check_dtype=False)


def test_the_rounded_product_of_training_is_close_to_the_exact_one(monkeypatch):
    monkeypatch.setattr(encoders, "_has_bfloat16", lambda: True)  # torch imitates it if need be.
    torch.manual_seed(0)
    lstm, inputs = BiLstm(input_width=200, width=64), torch.randn(LENGTHS.sum(), 200)
    assert 0 < (lstm(inputs, LENGTHS) - lstm.eval()(inputs, LENGTHS)).abs().max() < 0.01


def test_the_lstm_is_torchs_own():
    torch.manual_seed(0)
    ours, theirs = BiLstm(input_width=5, width=4).eval(), torch.nn.LSTM(5, 4, bidirectional=True)
    order = torch.arange(16).view(4, 4)[[0, 1, 3, 2]].ravel()  # torch has the candidate third.
    for side, suffix in enumerate(["l0", "l0_reverse"]):
        getattr(theirs, f"weight_ih_{suffix}").data = ours.project.weight.data[16 * side + order]
        getattr(theirs, f"bias_ih_{suffix}").data = ours.project.bias.data[16 * side + order]
        getattr(theirs, f"weight_hh_{suffix}").data = ours.recurrent.data[side].T[order]
        getattr(theirs, f"bias_hh_{suffix}").data.zero_()
    inputs = torch.randn(6, 5)
    torch.testing.assert_close(ours(inputs, np.array([6])), theirs(inputs)[0], atol=1e-3, rtol=0)


@pytest.mark.parametrize("kind, sizes", [(BiLstm, {}), (Cnn, {"depth": 3})])
def test_sequences_do_not_see_each_other(kind, sizes):
    torch.manual_seed(0)
    encoder, inputs = kind(input_width=5, width=8, **sizes).eval(), torch.randn(LENGTHS.sum(), 5)
    parts = [part for part in inputs.split(LENGTHS.tolist()) if len(part)]
    alone = torch.cat([encoder(part, np.array([len(part)])) for part in parts])
    torch.testing.assert_close(encoder(inputs, LENGTHS), alone)


@pytest.mark.parametrize("filters", [3, 8])
def test_the_compiled_character_cnn_has_the_plain_ones_values_and_gradients(filters, instructions):
    torch.manual_seed(0)
    spellings = Vocabulary(chars="\0abcdefg").spell(["a", "bad", "cabbage", "x-ray", "g" * 9 + "d"])
    fast = CharCnn(chars=9, width=4, filters=filters)
    plain, results = copy.deepcopy(fast).double(), []
    for module in (fast, plain):
        values = module(spellings)
        (values * torch.arange(values.numel()).view_as(values).sin()).sum().backward()
        results.append([values.float(), *(p.grad.float() for p in module.parameters())])
    torch.testing.assert_close(*results, atol=1e-4, rtol=0)
