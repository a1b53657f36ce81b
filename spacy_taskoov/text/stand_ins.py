"""The common mark that a network reads in place of one that its labels rarely held.

A network takes an unknown token beside a name for a part of that name. Stored pipelines rely on
this table, so another one needs a new version of the layout.
"""

import unicodedata

_SIMILAR = {
    **dict.fromkeys("?!\u00bf\u00a1", "."),
    **dict.fromkeys("[<\u27e8\u3008\u300a\u3010", "("),
    **dict.fromkeys("]>\u27e9\u3009\u300b\u3011", ")"),
    **dict.fromkeys("#^\\\u00a7\u00b6\u2192\u2190\u2194\u21d2\u21d4", ","),
}
_EMOJI_MODIFIERS = "\ufe0f\U0001f3fb\U0001f3fc\U0001f3fd\U0001f3fe\U0001f3ff"


def stand_in(word: str) -> str | None:
    """None for a word, a number, and a mark that has a meaning of its own, such as `%` or `°`."""
    marks = {_SIMILAR.get(character) or _for_picture(character) for character in word}
    return marks.pop() if len(marks) == 1 else None


def _for_picture(character: str) -> str | None:
    """Emoji, arrows, stars and check marks part their neighbours as a comma does."""
    is_picture = character >= "\u2190" and unicodedata.category(character) == "So"
    return "," if is_picture or character in _EMOJI_MODIFIERS else None
