"""Labels that are a part of speech with its features, written as spaCy's morphologizer does.

`Case=Nom|Number=Sing|POS=NOUN` is one label, and so one tag. Its parts are the three pairs.
"""

import re
from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.text.schemes import FREE, OWN_TRANSITIONS, Scheme

NO_FEATURES = "_"
UNKNOWN_FEATURES = "?"  # In a label of the readers, for a word of which only the POS is known.
MAX_PARTS = 1000

_POS = "POS="
_PAIR = re.compile(r"([^\s=|,]+)=([^\s=|,]+(?:,[^\s=|,]+)*)")


@lru_cache(1 << 14)
def normal_label(text: str) -> str:
    """The pairs and their values in spaCy's order. A ValueError says what is malformed."""
    pairs: dict[str, str] = {}
    for pair in text.split("|") if text != NO_FEATURES else ():
        if not (match := _PAIR.fullmatch(pair.strip())):
            raise ValueError(f"{pair[:50]!r} is not of the form Name=Value")
        name = "POS" if match[1].upper() == "POS" else match[1]
        if name in pairs:
            raise ValueError(f"{name[:50]} is given twice")
        pairs[name] = f"{name}={','.join(sorted(match[2].split(',')))}"
    return "|".join(sorted(pairs.values())) or NO_FEATURES


def join_label(pos: str, features: str) -> str:
    """`pos` is empty if there is none."""
    pairs = features.split("|") if features != NO_FEATURES else []
    return "|".join(sorted([*pairs, _POS + pos] if pos else pairs)) or NO_FEATURES


@lru_cache(1 << 14)
def split_label(label: str) -> tuple[str, str]:
    """The part of speech, or "", and the features."""
    pairs = label.split("|")
    pos = next((pair.removeprefix(_POS) for pair in pairs if pair.startswith(_POS)), "")
    return pos, "|".join(pair for pair in pairs if not pair.startswith(_POS)) or NO_FEATURES


class MorphScheme(Scheme):
    """Tags share the weights of their parts, and those of one POS share their transitions.

    A number below FREE stands for all the tags of one POS, or all those of one feature set.
    """

    name = "morph"

    def __init__(self, labels: Iterable[str] = (), own_transitions: int = OWN_TRANSITIONS) -> None:
        super().__init__(labels, own_transitions)
        # Everything is numbered as it first appears, so new labels change no number.
        self._numbers: tuple[dict[str, int], dict[str, int]] = ({}, {})
        halves = [
            [
                known.setdefault(half, len(known))
                for known, half in zip(self._numbers, pair, strict=True)
            ]
            for pair in map(split_label, self.labels)
        ]
        self._halves = np.array(halves, np.int64).reshape(-1, 2)  # [tags, POS and features]
        self._codes = FREE - 1 - 2 * self._halves - np.arange(2)
        pairs = dict.fromkeys(pair for label in self.labels for pair in label.split("|"))
        self._parts = {pair: number for number, pair in enumerate(pairs)}
        if len(self._parts) > MAX_PARTS:
            raise TaskoovError(
                f"There are {len(self._parts):,} different features, such as "
                f"{list(self._parts)[-1]!r}; the limit is {MAX_PARTS:,}. Remove any that hold a "
                "lemma, a reading or a gloss."
            )

    def tag_of(self, pos: str, features: str) -> int:
        """The tag id, or the number for what is known. An empty string is unknown."""
        if pos and features:
            return self.places.get(join_label(pos, features), FREE)
        if features in self.places:  # Some data has no parts of speech.
            return self.places[features]
        half = 0 if pos else 1
        number = self._numbers[half].get(pos or features)
        return FREE if number is None else FREE - 1 - 2 * number - half

    def permitted(self, tags: np.ndarray) -> np.ndarray:
        mask, partial = super().permitted(tags), tags < FREE
        mask[partial] = (tags[partial, None, None] == self._codes).any(axis=2)
        return mask

    def transition_groups(self) -> np.ndarray:
        return self._halves[:, 0]

    def parts(self) -> np.ndarray:
        table = np.zeros((len(self._parts), self.size), np.float32)
        for tag, label in enumerate(self.labels):
            table[[self._parts[pair] for pair in label.split("|")], tag] = 1
        return table
