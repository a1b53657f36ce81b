"""Which line breaks only wrap prose, and which end a heading or an item of a list.

Stored pipelines rely on these rules, so other rules need a new version of the layout.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from spacy_taskoov.text.markup import BULLETS

LINE_BREAK = re.compile(r"\r\n?|[\n\v\x85\u2028]")

_NEARBY = 4  # How many lines on each side show how wide the text is.
_FULL = 0.88  # A line is full if, with the next word, it would pass this share of the width.
WIDE = 50  # Characters. Few names or headings are longer.
_UNWRAPPED = 120  # Characters. Nobody wraps text wider.
_ITEM = re.compile(rf"(?:[-*+{BULLETS}]|\d{{1,3}}[.)]) ")
_MARKED_HEADING = re.compile(r"#{1,6} |\*\*[^*]+\*\*$")
_PUNCTUATION = re.compile(r"[.,!?\u3002\uff0c]")
SENTENCE_END = re.compile(r"[.!?:\u3002][\"')\u201d\u2019\u00bb]?$")


def ending_breaks(text: str) -> Iterator[int]:
    """The offsets of the single line breaks that do more than wrap prose."""
    lines = LINE_BREAK.split(text)
    ends = [found.start() for found in LINE_BREAK.finditer(text)]
    first = 0
    for is_filled, group in groupby(map(str.strip, lines), bool):
        block = list(group)
        if is_filled:
            wrapped = wraps(block, may_start_midway=first == 0)
            yield from (ends[first + i] for i, is_wrap in enumerate(wrapped) if not is_wrap)
        first += len(block)


def wraps(lines: Sequence[str], *, may_start_midway: bool = False) -> list[bool]:
    """For each of a block's stripped lines but the last: does its prose go on in the next line?"""
    block = _Block(lines, may_start_midway)
    return [block.wraps(i) for i in range(len(lines) - 1)]


class _Block:
    """Lines with no blank line between them."""

    def __init__(self, lines: Sequence[str], may_start_midway: bool) -> None:
        self.lines = lines
        self.first_whole = 1 if may_start_midway else 0
        self.lengths = [len(line) for line in lines]
        # Scripts with no spaces are counted by their characters.
        self.words = [max(line.count(" ") + 1, len(line) // 10) for line in lines]
        self.is_item = [bool(_ITEM.match(line)) for line in lines]
        # How long each line would be with the next line's first word.
        self.reach = [
            len(line) + 1 + len(following.split(None, 1)[0])
            for line, following in zip(lines, lines[1:], strict=False)
        ]

    def wraps(self, i: int) -> bool:
        line, following = self.lines[i : i + 2]
        start, stop = max(0, i - _NEARBY), min(len(self.reach), i + _NEARBY + 1)
        if _MARKED_HEADING.match(line) or _MARKED_HEADING.match(following):
            return False
        if self.is_item[i + 1] and sum(self.is_item[start : stop + 1]) > 1:
            return False
        lengths = sorted(self.lengths[start : stop + 1])
        # In wide text one line may run over, as with a long URL.
        width = lengths[-2] if len(lengths) > 3 and lengths[-2] >= WIDE else lengths[-1]
        is_full = self.reach[i] > _FULL * width
        is_wide = len(line) >= WIDE and self.words[i] >= 7
        if is_wide and (following[0].islower() or len(self.lines) <= 3):
            return True
        if self._all_start_anew(start, stop, width):
            return False
        if is_wide and is_full:
            return True
        whole = range(max(start, self.first_whole), stop)
        if i < self.first_whole:
            return not _is_heading(line, following) and (not whole or self._is_prose(whole, width))
        return (is_full or following[0].islower()) and self._is_prose(whole, width)

    def _all_start_anew(self, start: int, stop: int, width: int) -> bool:
        """In wrapped prose, some lines start with a small letter. In rows of a table none does."""
        following = self.lines[start + 1 : stop + 1]
        return (
            len(following) >= (3 if width < WIDE else 6)
            and not any(line[0].islower() for line in following)
            and any(line != line.upper() for line in following)
        )

    def _is_prose(self, numbers: range, width: int) -> bool:
        """Do these lines have several words each, and are they full unless they end a sentence?"""
        if len(numbers) < 3 and width < WIDE and not any(map(_PUNCTUATION.search, self.lines)):
            return False  # So few short lines can be full by chance.
        full = [i for i in numbers if self.reach[i] > _FULL * width]
        short = [i for i in numbers if i not in full and not SENTENCE_END.search(self.lines[i])]
        counted = [*full, *short] or numbers
        has_words = sum(self.words[i] for i in counted) >= 3 * len(counted)
        return has_words and len(full) >= 3 * len(short)


def _is_heading(line: str, following: str) -> bool:
    """For a text's first line, which may be short only because the text was cut from another."""
    if line.endswith(":"):
        return True
    if line[0].islower() or following[0].islower():
        return False
    words, next_words = line.split(), following.split()
    if len(following) > _UNWRAPPED and len(words) <= 8:
        return True
    if len(words) == 1:
        return False
    if line.isupper() and not following.isupper():
        return True
    is_title = all(word[0].isupper() for word in words if len(word) > 4 or word == words[-1])
    capitals = sum(word[0].isupper() for word in words)
    is_name_too = 1 < len(next_words) == sum(word[0].isupper() for word in next_words)
    return is_title and (capitals >= 3 or (capitals == len(words) and is_name_too))
