"""What documents hold besides their words: tags, links, footnote marks and the debris of PDFs.

The tokenizer makes one token of each, and `layout.py` says what the model makes of that token.
Stored pipelines rely on both, so other patterns need a new tokenizer name and layout version.
"""

import re
from html import unescape

_BLOCK_NAMES = (
    "address|article|aside|blockquote|body|br|caption|dd|div|dl|dt|figcaption|figure|footer|form"
    "|h[1-6]|head|header|hr|html|label|li|main|nav|ol|option|p|pre|section|table|tbody|td|tfoot|th"
    "|thead|title|tr|ul"
)
_INLINE_NAMES = "a|abbr|b|cite|code|em|font|i|img|mark|q|s|small|span|strong|sub|sup|tt|u|wbr"
HTML_NAME = re.compile(f"{_BLOCK_NAMES}|{_INLINE_NAMES}", re.IGNORECASE)

_ATTRIBUTE = r"""\s++[\w:@.-]++(?:\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+'|[^\s"'<>]++))?+"""
TAG = rf"</?(?P<name>[A-Za-z][\w:-]*+)(?:{_ATTRIBUTE})*+\s*+/?>"
# Each stops at the next opening, so that many unclosed ones take linear time.
UNSHOWN = (
    r"<!--(?:(?!<!--)[\s\S])*?-->|<[!?][A-Za-z][^<>]*+>"
    r"|<(?i:script\b(?:(?!<script)[\s\S])*?</script|style\b(?:(?!<style)[\s\S])*?</style)>"
)
LINK_END = r"""\]\((?:[^\s()]|\([^\s()]*+\))*+(?: "[^"\n()]*+")?\)"""
# Escaped HTML, BBCode, wiki links and LaTeX.
OTHER_TAG = (
    rf"&lt;/?(?:{_INLINE_NAMES})&gt;|\[(?:/?(?:url|quote|color)(?:=[^\[\]\s]*+)?|/?[biu])\]"
    r"|\[\[|\]\]|\\(?:cite[pt]?|ref|label)\{[^{}\s]*+\}|\\[a-z]++\{"
)
FOOTNOTE = (
    r"\[(?:\^\w++|(?:note )?\d{1,3}(?:[,\u2013-] ?\d{1,3})*+|[a-h]|citation needed|edit)\](?![(=])"
    r"|<sup>[\d\[\],*\u2013-]{1,12}</sup>|\^\d{1,3}\b(?<![\d)]\^\d)(?<![\d)]\^\d\d)"
)
SUPERSCRIPTS = "\u00b9\u00b2\u00b3\u2070\u2074-\u2079"
BULLETS = "\u00b7\u2022\u2023\u2043\u2219\u25a0\u25a1\u25aa\u25b6\u25ba\u25c6\u25cb\u25cf\u25e6"
# Control characters that are not whitespace, private-use glyphs and the replacement character.
DEBRIS_CHARACTERS = "\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\ue000-\uf8ff\ufffc\ufffd"
DEBRIS = rf"(?:[{DEBRIS_CHARACTERS}]|\(cid:\d++\))++"
REFERENCE = r"&(?:amp;)?(?:[A-Za-z]{2,8}\d{0,2}|#\d{1,7}|#[xX][\da-fA-F]{1,6});"
HYPHENS = "\u2010\u00ad\u00ac-"
LETTER = rf"[^\W\d_{SUPERSCRIPTS}]"
HYPHENATION = (
    rf"[{HYPHENS}](?<=(?:{LETTER}|[\u0300-\u036f]){{2}}.)"
    rf"(?: *+(?:\r\n?|\n)\f?[ \t]*+| )(?={LETTER}{{2}})"
)

_KINDS = re.compile(
    rf"(?P<footnote>{FOOTNOTE}|[{SUPERSCRIPTS}\u2020\u2021\u00a9\u00ae\u2120\u2122]+)"
    rf"|(?P<block><(?i:/?(?:{_BLOCK_NAMES}))(?:[\s/][^<]*)?>)"
    rf"|(?P<tag>{UNSHOWN}|{TAG}|{LINK_END}|{OTHER_TAG}|[{{}}])"
    r"|(?P<emphasis>[*_`~]+|==+)"
    r"|(?P<cell>[:=+-]*+[|\u00a6\u2502][|\u00a6\u2502:=+-]*+)"
    rf"|(?P<bullet>[{BULLETS}]+)"
)
_REFERENCE = re.compile(REFERENCE)
_IN_WORD = re.compile(f"{HYPHENATION}|{DEBRIS}")


def markup_kind(token: str) -> str | None:
    """One of the group names above, or None for a token that is not markup."""
    found = _KINDS.fullmatch(token) or _KINDS.fullmatch(_decoded(token))
    return found.lastgroup if found else None


def plain_word(token: str) -> str:
    """The token without debris or a hyphenated break, and with `&eacute;` as its character."""
    return _IN_WORD.sub("", _decoded(token))


def character_of(reference: str) -> str:
    """Feeds often escape their text twice, as in `&amp;quot;`."""
    return unescape(unescape(reference))


def _decoded(token: str) -> str:
    return _REFERENCE.sub(lambda found: character_of(found[0]), token) if "&" in token else token
