"""The forms of a word that the lexicon and the models look up."""

import re
from collections.abc import Iterable
from itertools import groupby, islice

import numpy as np

# Private-use characters, so that no real word is mistaken for a number or a URL.
NUMBER = "\ue000"
URL = "\ue001"

_DIGITS = re.compile(r"\d+")
_URL_STARTS = ("http://", "https://", "www.")
_SHAPE_LENGTH = 8
_KEPT_ENDS = 20
CLIPPED_LENGTH = 2 * _KEPT_ENDS


def normalize(word: str) -> str:
    """Lower-case a word, and turn a URL or each run of digits into one symbol."""
    lower = word.lower()
    if lower.isalpha():
        return lower
    if lower.startswith(_URL_STARTS):
        return URL
    return _DIGITS.sub(NUMBER, lower)


def shape(word: str) -> str:
    """The word's character classes with runs collapsed: "McCoy-3" gives "XxXx-d"."""
    if word.isalpha():
        if word.islower():
            return "x"
        if word[0].isupper() and word[1:].islower():
            return "Xx"
    classes = word.translate(_ASCII_CLASSES) if word.isascii() else map(_class_of, word)
    return "".join([kind for kind, _ in islice(groupby(classes), _SHAPE_LENGTH)])


def _class_of(char: str) -> str:
    return "X" if char.isupper() else "x" if char.isalpha() else "d" if char.isdigit() else char


_ASCII_CLASSES = "".join(map(_class_of, map(chr, range(128))))


def clip(words: Iterable[str]) -> list[str]:
    """A very long word is spelled by its two ends."""
    return [w if len(w) <= CLIPPED_LENGTH else w[:_KEPT_ENDS] + w[-_KEPT_ENDS:] for w in words]


def code_points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), dtype=np.uint32)
