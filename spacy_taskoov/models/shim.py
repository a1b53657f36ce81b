"""The thinc shim around a Network.

thinc's own shim trains and predicts with one module, switching it between modes, and steps it with
thinc's optimizer. This one only holds the weights that predict and are saved. The training session
trains a copy with torch's optimizer, and says when its weights are to be used.
"""

import os
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from thinc.api import ArgsKwargs, Optimizer, PyTorchShim

from spacy_taskoov.models.devices import default_device
from spacy_taskoov.nn.network import Network
from spacy_taskoov.nn.network_format import dump_network, load_network
from spacy_taskoov.nn.predictor import Prediction, Predictor
from spacy_taskoov.nn.specs import NetworkSpec

Weights = Network


class NetworkShim(PyTorchShim):
    def __init__(self, spec: NetworkSpec) -> None:
        load = partial(_deserialize, spec)
        super().__init__(None, serialize_model=_serialize, deserialize_model=load)
        self.spec = spec
        self._get_network: Callable[[], Network] | None = None
        self._predictor: Predictor | None = None
        self._lock = threading.Lock()
        self._process = os.getpid()

    @property
    def is_empty(self) -> bool:
        return self._get_network is None

    @property
    def network(self) -> Network:
        """The network that predicts and is saved."""
        return self.predictor.network

    @property
    def weights(self) -> Weights:
        """What predicts, for its `scheme`, `vocabulary`, `decoding` and `stage`."""
        return self.network

    @property
    def predictor(self) -> Predictor:
        """Made when it is first needed after `use`, and then kept."""
        if self._process != os.getpid():
            # After a fork, torch's thread pool hangs, and locks may be held for good.
            torch.set_num_threads(1)
            self._lock, self._predictor, self._process = threading.Lock(), None, os.getpid()
        with self._lock:
            if self._predictor is None:
                assert self._get_network is not None
                self._predictor = Predictor(self._get_network())
            return self._predictor

    def use(self, network: Network) -> None:
        """Predict with this network from now on, and save it."""
        self.use_later(lambda: network)

    def use_later(self, get_network: Callable[[], Network]) -> None:
        """Like `use`, for a network that costs time to make and may never be asked for."""
        with self._lock:
            self._get_network, self._predictor = get_network, None

    def predict(self, inputs: ArgsKwargs) -> Prediction:
        request, predictor = inputs.args[0], self.predictor
        return predictor(request.batch, predictor.network.decoding.overruled(**request.choices))

    def begin_update(self, inputs: ArgsKwargs) -> tuple[float, Callable[[Any], Any]]:
        """The output is the loss, so the trainer takes its gradients at once."""
        request = inputs.args[0]
        loss = request.trainer.accumulate(request.batch) if request.trainer else 0.0
        return loss, lambda _: request.batch.vectors

    def finish_update(self, optimizer: Optimizer) -> None:
        """Nothing: the training session steps its own optimizer."""

    def to_device(self, device_type: str, device_id: int) -> None:
        if not self.is_empty:
            self.use(self.network.to("cpu" if device_type == "cpu" else f"cuda:{device_id}"))

    def to_bytes(self) -> bytes:
        self._model = None if self.is_empty else self.network
        return super().to_bytes()

    def from_bytes(self, bytes_data: bytes) -> "NetworkShim":
        super().from_bytes(bytes_data)
        if self._model is None:
            self._get_network = None
        else:
            self.use(self._model)
        return self

    def __reduce__(self) -> tuple:
        return NetworkShim, (self.spec,), self.to_bytes()

    def __setstate__(self, state: bytes) -> None:
        self.from_bytes(state)


def _serialize(network: Network | None) -> bytes:
    return dump_network(network) if network else b""


def _deserialize(spec: NetworkSpec, _: Any, data: bytes, device: torch.device) -> Network | None:
    return load_network(data, spec).to(default_device()) if data else None
