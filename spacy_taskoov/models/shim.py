"""The thinc shim around a Network.

thinc's own shim trains and predicts with one module, flipping it between modes, and steps it with
thinc's optimizer. This one serves a network that never changes, and trains a copy with torch's.
"""

import os
import threading
from collections.abc import Callable
from typing import Any

import torch
from thinc.api import ArgsKwargs, Optimizer, PyTorchShim, get_torch_default_device

from spacy_taskoov.nn.network import Network
from spacy_taskoov.nn.predictor import Prediction, Predictor
from spacy_taskoov.nn.trainer import Trainer


class NetworkShim(PyTorchShim):
    def __init__(self) -> None:
        super().__init__(None, serialize_model=_serialize, deserialize_model=_deserialize)
        self.trainer: Trainer | None = None
        self.rate_scale = 1.0
        self.behind = False  # Should the trainer's latest weights be served from now on?
        self._predictor: Predictor | None = None
        self._lock = threading.Lock()
        self._process = os.getpid()

    @property
    def is_empty(self) -> bool:
        return self._model is None

    @property
    def network(self) -> Network:
        """The network that predicts and is saved."""
        return self.predictor.network

    @property
    def newest(self) -> Network:
        """The network with the latest words, labels and stage."""
        return self.trainer.network if self.trainer else self._model

    @property
    def predictor(self) -> Predictor:
        if self._process != os.getpid():
            # After a fork, torch's thread pool hangs, and locks may be held for good.
            torch.set_num_threads(1)
            self._lock, self._predictor, self._process = threading.Lock(), None, os.getpid()
        with self._lock:
            if self.behind and self.trainer:
                self._model, self._predictor, self.behind = self.trainer.averaged(), None, False
            if self._predictor is None:
                self._predictor = Predictor(self._model)
            return self._predictor

    def serve(self, network: Network) -> None:
        with self._lock:
            self._model = network.to(get_torch_default_device())
            self._predictor, self.behind = None, False

    def predict(self, inputs: ArgsKwargs) -> Prediction:
        batch, choices = inputs.args
        predictor = self.predictor
        return predictor(batch, predictor.network.decoding.overruled(**choices))

    def begin_update(self, inputs: ArgsKwargs) -> tuple[float, Callable[[Any], Any]]:
        """The output is the loss, so gradients are taken at once, a bounded part at a time."""
        batch = inputs.args[0]
        return self.trainer.accumulate(batch) if self.trainer else 0.0, lambda _: batch.vectors

    def finish_update(self, optimizer: Optimizer) -> None:
        if self.trainer:
            self.trainer.step(optimizer.learn_rate * self.rate_scale)

    def to_bytes(self) -> bytes:
        if not self.is_empty:
            self._model = self.network
        return super().to_bytes()

    def from_bytes(self, bytes_data: bytes) -> "NetworkShim":
        super().from_bytes(bytes_data)
        self.trainer, self._predictor, self.behind = None, None, False
        return self

    def __reduce__(self) -> tuple:
        return NetworkShim, (), (self.to_bytes(), self.rate_scale)

    def __setstate__(self, state: tuple[bytes, float]) -> None:
        self.from_bytes(state[0]).rate_scale = state[1]


def _serialize(network: Network | None) -> bytes:
    return network.to_bytes() if network else b""


def _deserialize(_: Network | None, data: bytes, device: torch.device) -> Network | None:
    return Network.from_bytes(data).to(device) if data else None
