"""Moved to runtime/materials.py."""

from spacy_taskoov.runtime.materials import Materials as Materials
from spacy_taskoov.runtime.materials import State as State
