"""No GPU is needed: torch is made to report one."""

import sys
from contextlib import nullcontext

import pytest
import torch
from thinc.api import use_ops

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.models import devices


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
