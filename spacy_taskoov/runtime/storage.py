"""The container for everything we store: safetensors with a kind, a version and a checksum."""

import json
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import safetensors

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.kernels.matrices import aligned_copy

HEADER, META = "__header__", "__meta__"
BFLOAT16 = np.dtype([("bfloat16", "<u2")])  # numpy has no such number, so these are its bits.

_TYPES = {
    "BF16": BFLOAT16,
    "BOOL": np.dtype(bool),
    **{f"F{bits}": np.dtype(f"float{bits}") for bits in (16, 32, 64)},
    **{f"I{bits}": np.dtype(f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"U{bits}": np.dtype(f"uint{bits}") for bits in (8, 16, 32, 64)},
}


def read_arrays(kind: str, version: int, data: bytes) -> tuple[dict[str, Any], dict[str, Any]]:
    """The `meta` and arrays of nn/storage.py's `pack`. `version` is the newest that is known."""
    damaged = f"The stored {kind} is truncated or damaged. Copy or install it again."
    try:
        arrays = {}
        for name, part in safetensors.deserialize(data):
            flat = np.frombuffer(part.pop("data"), _TYPES[part["dtype"]])
            arrays[name] = aligned_copy(flat.reshape(part["shape"]))
        header = json.loads(arrays.pop(HEADER).tobytes())
        found_kind, found_version = header["kind"], int(header["version"])
    except (safetensors.SafetensorError, KeyError, ValueError, TypeError) as error:
        raise TaskoovError(damaged) from error
    if found_kind != kind:
        raise TaskoovError(f"Expected a stored {kind}, but this is a stored {found_kind}.")
    if found_version > version:
        raise TaskoovError(
            f"The stored {kind} has format version {found_version}, from a newer spacy-taskoov; "
            f"this one reads up to version {version}. Upgrade spacy-taskoov."
        )
    expected = checksums(arrays)
    header.setdefault("layout_crc32", expected["layout_crc32"])  # The first formats lack it.
    if any(header.get(key) != value for key, value in expected.items()):
        raise TaskoovError(damaged)
    return json.loads(arrays.pop(META).tobytes()), arrays


def checksums(arrays: Mapping[str, np.ndarray]) -> dict[str, int]:
    """Of the contents, and of the names, types and shapes. Types go by torch's names."""
    contents, layout = 0, []
    for name, array in sorted(arrays.items()):
        contents = zlib.crc32(array.reshape(-1).view(np.uint8).data, contents)
        type_name = "bfloat16" if array.dtype == BFLOAT16 else array.dtype.name
        layout.append([name, f"torch.{type_name}", *array.shape])
    return {"crc32": contents, "layout_crc32": zlib.crc32(json.dumps(layout).encode())}
