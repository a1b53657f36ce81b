"""The thinc shim around a Network.

thinc's own shim trains and predicts with one module, switching it between modes, and steps it with
thinc's optimizer. This one only holds the weights that predict and are saved. The training session
trains a copy with torch's optimizer, and says when its weights are to be used.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

import srsly
import torch
from thinc.api import ArgsKwargs, Optimizer, PyTorchShim

from spacy_taskoov import kernels
from spacy_taskoov.models.devices import default_device
from spacy_taskoov.nn.network import Network
from spacy_taskoov.nn.network_format import build_network, dump_network, is_stored_spec
from spacy_taskoov.nn.specs import NetworkSpec
from spacy_taskoov.runtime import weights as stored
from spacy_taskoov.runtime.batch import Batch
from spacy_taskoov.runtime.compiled import compiled_predictor, needs_torch
from spacy_taskoov.runtime.locks import ForkSafeLock
from spacy_taskoov.runtime.predictor import Prediction, Predictor

Weights = Network | stored.Weights


class NetworkShim(PyTorchShim):
    def __init__(self, spec: NetworkSpec) -> None:
        super().__init__(None, serialize_model=_serialize)
        self.spec = spec
        self._get_network: Callable[[], Network] | None = None
        self._network: Network | None = None
        self._loaded: stored.Weights | None = None  # Only until a Network is built from them.
        self._predictor: Predictor | None = None
        self._lock = ForkSafeLock()

    @property
    def is_empty(self) -> bool:
        return self._get_network is None

    @property
    def weights(self) -> Weights:
        """What predicts, for its `scheme`, `vocabulary`, `states`, `decoding` and `stage`."""
        return self._loaded or self.network

    @property
    def network(self) -> Network:
        """The torch network that is saved. Like `predictor`, it is made when it is first needed."""
        with self._lock:
            if self._network is None:
                assert self._get_network is not None
                kernels.warn_once_if_slow()
                _keep_torch_usable_after_fork()
                self._network, self._loaded = self._get_network(), None
            return self._network

    @property
    def predictor(self) -> Predictor:
        with self._lock:
            if self._predictor is None:
                self._predictor = self.network.export()
            return self._predictor

    def use(self, network: Network) -> None:
        """Predict with this network from now on, and save it."""
        self.use_later(lambda: network)

    def use_later(self, get_network: Callable[[], Network] | None) -> None:
        """Like `use`, for a network that costs time to make and may never be asked for."""
        with self._lock:
            self._get_network = get_network
            self._network = self._loaded = self._predictor = None

    @contextmanager
    def using(self, network: Network) -> Iterator[None]:
        """Predict with this network inside the block."""
        earlier = self.network
        self.use(network)
        try:
            yield
        finally:
            self.use(earlier)

    def label(self, batch: Batch, choices: dict[str, Any]) -> Prediction:
        """`choices` overrule the stored `Decoding`."""
        return self.predictor(batch, self.weights.decoding.overruled(**choices))

    def predict(self, inputs: ArgsKwargs) -> Prediction:
        return self.label(inputs.args[0].batch, inputs.args[0].choices)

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
        """Where the compiled runtime serves, torch is not used until something asks for it."""
        if not (data := srsly.msgpack_loads(bytes_data)["state"]):
            self.use_later(None)
            return self
        weights, device = stored.read_weights(data), default_device()
        is_compiled = kernels.native and device.type == "cpu" and not needs_torch(weights)
        if is_compiled and is_stored_spec(self.spec, weights):
            predictor = compiled_predictor(weights, is_loaded=True)
            self.use_later(partial(build_network, weights, self.spec))
            self._loaded, self._predictor = weights, predictor
        else:
            _keep_torch_usable_after_fork()
            self.use(build_network(weights, self.spec).to(device))
        return self

    def __reduce__(self) -> tuple:
        return NetworkShim, (self.spec,), self.to_bytes()

    def __setstate__(self, state: bytes) -> None:
        self.from_bytes(state)


def _serialize(network: Network | None) -> bytes:
    return dump_network(network) if network else b""


@cache
def _keep_torch_usable_after_fork() -> None:
    """Once torch has used several threads, a forked child would wait for them forever."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=partial(torch.set_num_threads, 1))
