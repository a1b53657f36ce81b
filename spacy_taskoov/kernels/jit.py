"""The numba decorator. Import kernel modules inside functions, so that numba loads on first use.

Kernels never use `fastmath`. numba optimizes a kernel once alone and again inside each caller, and
which copy runs depends on whether the caller came from the cache. If the compiler may reorder or
fuse arithmetic, the copies round differently, and one seed gives two models. So write sums in the
order that they should run, and ask for a fused step with `vectors.fused`.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from spacy_taskoov.kernels import announce_compile

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": False}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first call, and keep the result beside the source or in the user's cache."""
    dispatcher = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # No folder is writable, so each process compiles.
        dispatcher._cache = _OptionalCache(function)
    return dispatcher


class _OptionalCache(FunctionCache):
    """numba's cache, except that a damaged file or a full disk only means compiling again."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            # numba's own method first imports the whole compiler, which loading does not need.
            rtsys.initialize(target_context)
            if (compiled := self._load_overload(sig, target_context)) is not None:
                return compiled
        except Exception:  # A damaged pickle can raise anything.
            with suppress(OSError):
                self.flush()
        announce_compile()
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):  # Saving reads the index first, which may still be damaged.
            super().save_overload(sig, data)

    def _index_key(self, sig: Any, codegen: Any) -> tuple:
        """numba's key leaves the options out, and would load code compiled with earlier ones."""
        return (*super()._index_key(sig, codegen), repr(_OPTIONS))
