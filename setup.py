"""The compiled module. Everything else is described in pyproject.toml."""

import sys
from pathlib import Path

from setuptools import Extension, setup

SOURCES = Path("spacy_taskoov/kernels/c")
# These flags change no result. They let the compiler vectorize loops that compare or take roots.
FLAGS = ["-O3", "-g0", "-fno-trapping-math", "-fno-math-errno", "-fvisibility=hidden"]

native = Extension(
    "spacy_taskoov.kernels._native",
    sources=sorted(file.as_posix() for file in SOURCES.glob("*.c")),
    depends=sorted(file.as_posix() for file in SOURCES.glob("*.h")),
    extra_compile_args=["/std:c11"] if sys.platform == "win32" else FLAGS,
    define_macros=[("Py_LIMITED_API", "0x030B0000")],
    py_limited_api=True,
    optional=True,  # Without a C compiler, the slower reference code serves.
)
setup(ext_modules=[native], options={"bdist_wheel": {"py_limited_api": "cp311"}})
