"""How the module is compiled. The setup.py of this package, or of a standalone sdist, runs this."""

import sys
from pathlib import Path

from setuptools import Extension, setup

SOURCES = Path("spacy_taskoov/kernels/c")
# The last two change no result. They let the compiler vectorize loops that compare or take roots.
FLAGS = ["-O3", "-g0", "-fvisibility=hidden", "-fno-trapping-math", "-fno-math-errno"]


def run_setup(*, optional: bool) -> None:
    """If the module is `optional`, installing goes on where it cannot be compiled."""
    native = Extension(
        "spacy_taskoov.kernels._native",
        sources=sorted(file.as_posix() for file in SOURCES.glob("*.c")),
        depends=sorted(file.as_posix() for file in SOURCES.glob("*.h")),
        extra_compile_args=["/std:c11"] if sys.platform == "win32" else FLAGS,
        define_macros=[("Py_LIMITED_API", "0x030B0000")],
        py_limited_api=True,
        optional=optional,
    )
    setup(ext_modules=[native], options={"bdist_wheel": {"py_limited_api": "cp311"}})
