"""One spelling for the many ways in which the same text can be typed.

Networks store their words folded, so what `fold` returns must never change.
"""

import re
import unicodedata

Edit = tuple[int, int, str]  # The start and end of a stretch of text, and what takes its place.

# The soft hyphen, zero-width spaces and joiners, direction marks and the byte-order mark.
INVISIBLE = "\u00ad\u061c\u200b-\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff"
LONG_DASHES = "\u2013\u2014\u2015\ufe58"

_FULL_WIDTH = {chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}
# These put one character in the place of one, and never one that is a space.
LOOKALIKES = {
    **_FULL_WIDTH,
    **dict.fromkeys("\u2018\u2019\u201a\u201b\u2039\u203a\u02bc\u00b4\u2032", "'"),
    **dict.fromkeys("\u201c\u201d\u201e\u201f\u00ab\u00bb\u2033", '"'),
    **dict.fromkeys("\u2010\u2011\u2012\u2212\ufe63", "-"),
}
_LIGATURES = [chr(code) for code in range(0xFB00, 0xFB07)]
_TABLE = str.maketrans(
    {
        **LOOKALIKES,
        **dict.fromkeys(LONG_DASHES, "-"),
        **dict.fromkeys("\u00a0\u2007\u2009\u200a\u202f\u3000", " "),
        **{char: unicodedata.normalize("NFKC", char) for char in ("\u2026", *_LIGATURES)},
    }
)
_INVISIBLES = re.compile(f"[{INVISIBLE}]+")


def fold(text: str) -> str:
    """Straight quotes, plain hyphens, spaces and letters, composed accents, nothing invisible."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _INVISIBLES.sub("", text).translate(_TABLE))
