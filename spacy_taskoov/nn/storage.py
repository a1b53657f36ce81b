"""The container for everything we store: safetensors with a kind, a version and a checksum."""

import json
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from spacy_taskoov.errors import TaskoovError

_HEADER = "__header__"
_META = "__meta__"


def pack(
    kind: str, version: int, meta: Mapping[str, Any], arrays: Mapping[str, np.ndarray | Tensor]
) -> bytes:
    """Serialize JSON-like `meta` and named arrays, from any device."""
    tensors = {name: _own_copy(array) for name, array in arrays.items()}
    tensors[_META] = _encode(meta)
    checksums = {"crc32": _checksum(tensors), "layout_crc32": _layout_checksum(tensors)}
    tensors[_HEADER] = _encode({"kind": kind, "version": version, **checksums})
    return safetensors.torch.save(tensors)


def unpack(kind: str, version: int, data: bytes) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """Read what `pack` wrote onto the CPU. `version` is the newest that the caller understands."""
    damaged = f"The stored {kind} is truncated or damaged. Copy or install it again."
    try:
        tensors = safetensors.torch.load(data)
        header = _decode(tensors.pop(_HEADER))
        found_kind, found_version, checksum = header["kind"], header["version"], header["crc32"]
    except (safetensors.SafetensorError, KeyError, ValueError) as error:
        raise TaskoovError(damaged) from error
    if found_kind != kind:
        raise TaskoovError(f"Expected a stored {kind}, but this is a stored {found_kind}.")
    if found_version > version:
        raise TaskoovError(
            f"The stored {kind} has format version {found_version}, from a newer spacy-taskoov; "
            f"this one reads up to version {version}. Upgrade spacy-taskoov."
        )
    layout = _layout_checksum(tensors)  # Files from versions up to 0.1.1 do not have this one.
    if checksum != _checksum(tensors) or header.get("layout_crc32", layout) != layout:
        raise TaskoovError(damaged)
    return _decode(tensors.pop(_META)), tensors


def _own_copy(array: np.ndarray | Tensor) -> Tensor:
    if isinstance(array, np.ndarray):
        return torch.from_numpy(np.array(array, order="C"))
    return array.detach().cpu().clone(memory_format=torch.contiguous_format)


def _encode(value: Mapping[str, Any]) -> Tensor:
    return torch.frombuffer(bytearray(json.dumps(value), "ascii"), dtype=torch.uint8)


def _decode(tensor: Tensor) -> dict[str, Any]:
    return json.loads(tensor.numpy().tobytes())


def _layout_checksum(tensors: Mapping[str, Tensor]) -> int:
    layout = [[name, str(tensor.dtype), *tensor.shape] for name, tensor in tensors.items()]
    return zlib.crc32(json.dumps(sorted(layout)).encode())


def _checksum(tensors: Mapping[str, Tensor]) -> int:
    checksum = 0
    for name in sorted(tensors):
        if tensors[name].numel():
            checksum = zlib.crc32(
                tensors[name].reshape(-1).view(torch.uint8).numpy().data, checksum
            )
    return checksum
