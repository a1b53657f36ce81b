"""How a name is spelled for matching, and what a list of names holds."""

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from spacy_taskoov.text.folding import fold

MAX_LISTS = 63  # A name's lists are the bits of one integer.
MAX_NAME_CHARACTERS = 300

TokenPattern = list[dict[str, Any]]  # As spaCy's Matcher takes it.

# Thai, Lao, Myanmar, Khmer, kana and Han put no spaces between words.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_PIECE = re.compile(rf"[^\W{_UNSPACED}]+|[^\s\-\ud800-\udfff]")


def name_key(text: str) -> str:
    """The text's runs of letters and digits and its other marks, each followed by a space.

    Hyphens are left out. A text's key is its tokens' keys end to end, so a name matches however
    its punctuation is cut into tokens. Keys are stored, so this must never change.
    """
    if text.isascii() and text.isalnum():
        return text + " "
    return " ".join([*_PIECE.findall(fold(text).replace("n't", " n't")), ""])


class ListId(NamedTuple):
    """A file gives one list for each of its labels."""

    file: str  # The file's name, without folders and suffixes.
    label: str = ""

    def __str__(self) -> str:
        return f"{self.file}:{self.label}" if self.label else self.file


@dataclass
class NameList:
    place: str = ""  # For messages: the file and line of its first entry.
    keys: set[str] = field(default_factory=set)  # From `name_key`, in their own case.
    patterns: list[TokenPattern] = field(default_factory=list)  # Those that are no fixed words.
