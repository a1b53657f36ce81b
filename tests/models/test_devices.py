"""No GPU is needed: torch is made to report one."""

import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import numpy as np
import pytest
import samples
import torch
from thinc.api import use_ops

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.models import devices
from spacy_taskoov.models.labeller import Request, add_vectors
from spacy_taskoov.models.tokens import DocTokens


def test_a_gpu_that_torch_sees_needs_no_cupy_and_is_left_afterwards(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "device", nullcontext)
    monkeypatch.setattr(devices.compat, "has_cupy_gpu", False)
    monkeypatch.setattr(sys, "platform", "linux")
    with devices.using_gpu(1) as device:
        assert device == devices.default_device() == torch.device("cuda", 1)
    assert devices.default_device().type == "cpu"
    with pytest.raises(TaskoovError, match="is 2, but torch sees 2 GPUs"), devices.using_gpu(2):
        pass


def test_a_mac_stays_on_the_cpu_and_says_so(monkeypatch, caplog):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    monkeypatch.setattr(sys, "platform", "darwin")
    with use_ops("mps"), devices.using_gpu(0) as device:
        assert device.type == "cpu"
    assert "Running on the CPU" in caplog.text


def test_a_loaded_network_keeps_its_device_in_another_thread(monkeypatch):
    static = {"@architectures": "spacy_taskoov.WordVectors.v1"}
    nlp = samples.untrained("ner", model={**samples.TINY_MODEL, "tok2vec": static})
    nlp.vocab.set_vector("left", np.ones(4, np.float32))
    nlp.initialize(lambda: samples.examples(nlp, 20))
    ner, tokens = nlp.get_pipe("ner"), DocTokens([nlp.make_doc("Ilse left")])
    data = ner.to_bytes()
    with monkeypatch.context() as loading:
        loading.setattr(devices, "get_torch_default_device", lambda: torch.device("meta"))
        ner.from_bytes(data)
    with ThreadPoolExecutor(1) as thread:
        adding = thread.submit(add_vectors, ner.model, Request(tokens, tokens.batch(), {}), False)
    assert adding.result()[0].vectors.device.type == ner.network.device.type == "meta"
