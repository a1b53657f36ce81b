"""Tensors in and out of the container of runtime/storage.py."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from spacy_taskoov.runtime.storage import BFLOAT16, HEADER, META, checksums, read_arrays


def pack(
    kind: str, version: int, meta: Mapping[str, Any], arrays: Mapping[str, np.ndarray | Tensor]
) -> bytes:
    """Serialize JSON-like `meta` and named arrays, from any device."""
    tensors = {name: _own_copy(array) for name, array in arrays.items()}
    tensors[META] = _encode(meta)
    sums = checksums({name: to_array(tensor) for name, tensor in tensors.items()})
    tensors[HEADER] = _encode({"kind": kind, "version": version, **sums})
    return safetensors.torch.save(tensors)


def unpack(kind: str, version: int, data: bytes) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """Read what `pack` wrote onto the CPU. `version` is the newest that the caller understands."""
    meta, arrays = read_arrays(kind, version, data)
    return meta, to_tensors(arrays)


def to_array(tensor: Tensor) -> np.ndarray:
    if tensor.dtype == torch.bfloat16:
        return tensor.view(torch.int16).numpy().view(BFLOAT16)
    return tensor.numpy()


def to_tensors(arrays: Mapping[str, np.ndarray]) -> dict[str, Tensor]:
    def convert(array: np.ndarray) -> Tensor:
        if array.dtype == BFLOAT16:
            return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
        return torch.from_numpy(array)

    return {name: convert(array) for name, array in arrays.items()}


def _own_copy(array: np.ndarray | Tensor) -> Tensor:
    if isinstance(array, np.ndarray):
        return torch.from_numpy(np.array(array, order="C"))
    return array.detach().cpu().clone(memory_format=torch.contiguous_format)


def _encode(value: Mapping[str, Any]) -> Tensor:
    return torch.frombuffer(bytearray(json.dumps(value), "ascii"), dtype=torch.uint8)
