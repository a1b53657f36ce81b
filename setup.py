"""Builds the compiled module. Everything else is described in pyproject.toml."""

import runpy

runpy.run_path("spacy_taskoov/kernels/c/build.py")["run_setup"](optional=True)
