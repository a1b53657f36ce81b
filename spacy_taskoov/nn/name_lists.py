"""Moved to runtime/name_lists.py."""

from spacy_taskoov.runtime.name_lists import NAMES as NAMES
from spacy_taskoov.runtime.name_lists import NameLists as NameLists
