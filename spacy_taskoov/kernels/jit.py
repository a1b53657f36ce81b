"""The numba decorator. Import kernel modules inside functions, so that numba loads on first use."""

from collections.abc import Callable
from typing import Any

import numba

# Reordered sums let loops vectorize. Infinities stay meaningful, since masks rely on them.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first call, and keep the result beside the source or in the user's cache."""
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # No writable folder at all: compile once in each process.
        return numba.njit(**_OPTIONS)(function)
