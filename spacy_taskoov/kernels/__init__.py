"""Compiled loops: arrays in, arrays out. The sources are in c/.

`native` is None where the module could not be built. Each kernel has a reference in numpy or torch,
which serves then, and which the tests compare it with.
"""

import warnings
from functools import cache
from importlib import import_module
from typing import Any

try:
    native: Any = import_module(f"{__name__}._native")
except ImportError:
    native = None


@cache
def warn_once_if_slow() -> None:
    if native is None:
        warnings.warn(
            "spacy-taskoov's compiled module is missing, so training and prediction are several "
            "times slower. Install a C compiler and Python's headers, and then the package again.",
            stacklevel=2,
        )
