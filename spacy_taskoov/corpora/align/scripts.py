"""Scripts that put no spaces between words, such as Chinese, Japanese and Thai.

With no dictionary to find their words, each character is a token, so that any entity fits.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

from spacy_taskoov.corpora.records import Entity, Record
from spacy_taskoov.text.scripts import BOUNDARIES, UNSPACED


def is_unspaced(text: str) -> bool:
    return not text.isascii() and len(UNSPACED.findall(text)) * 5 > len(text)


def join_words(words: Sequence[str]) -> str:
    """The text of tokens whose spacing is unknown."""
    text = " ".join(words)
    if text.isascii() or not UNSPACED.search(text):
        return text
    gaps = ("" if UNSPACED.search(a[-1:] + b[:1]) else " " for a, b in pairwise(words))
    return "".join(word + gap for word, gap in zip(words, [*gaps, ""], strict=True))


def split_characters(record: Record, scripts: str) -> Record:
    """The tokenized record with a token for each character, and the same text and entities."""
    words = record.words or []
    pieces = [[word] if word.isspace() else BOUNDARIES[scripts].split(word) for word in words]
    at = list(accumulate(map(len, pieces), initial=0))
    owners = [i for i, parts in enumerate(pieces) for _ in parts]
    spaces, lines, tags = record.spaces, record.lines, record.tags
    return replace(
        record,
        words=[piece for parts in pieces for piece in parts],
        spaces=spaces and [spaces[i] and at[i + 1] == j + 1 for j, i in enumerate(owners)],
        lines=lines and [lines[i] for i in owners],
        tags=tags and [tags[i] for i in owners],
        entities=[Entity(at[start], at[end], label) for start, end, label in record.entities],
    )
