"""Where to cut a text before spaCy's rules see it: around markup, and where marks touch words."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.text import markup
from spacy_taskoov.text.folding import Edit
from spacy_taskoov.text.markup import HYPHENS, LETTER, SUPERSCRIPTS

STAND_IN = "\x01"  # Takes the place of a piece of markup, so that spaCy makes one token of it.

_UPPER = "".join(filter(str.isupper, map(chr, range(0x530))))
_LOWER = "".join(filter(str.islower, map(chr, range(0x530))))
_CLASSES = {"digit": r"\d", "upper": f"[{_UPPER}]", "lower": f"[^\\W\\d_{_UPPER}]"}
_ALNUM = rf"(?:[^\W_{SUPERSCRIPTS}]|[\u0300-\u036f])"
# Marks that are never part of a word: brackets, quotes, bullets, arrows, box drawing and the like.
_MARKS = (
    r"()\[\]{}<>|;!?\"\\*^~=`#\u00a1\u00a6\u00a7\u00a9\u00ab\u00ae\u00b6\u00b7\u00bb\u00bf"
    r"\u2014\u2015\u201c-\u2023\u2026\u2039-\u2051\u2122\u2190-\u21ff\u2219\u2500-\u25ff"
    rf"\u27e6-\u27ff\u3008-\u3011\uff08\uff09{SUPERSCRIPTS}"
)
_OPENING = "(\"'\u00a1\u00bf\u00ab\u201c\u2018"
_CLOSING = ").,;:!?\"'\u00bb\u201d\u2019"

# A mark in a place where spaCy's own rules may not be enough. Most texts have none.
_ODD = (
    rf"[{_MARKS}.,:/_&\u2013{markup.DEBRIS_CHARACTERS}{HYPHENS}]"
    rf"(?!(?<=[{_CLOSING}])[{_CLOSING}]{{0,4}}(?!\S))"  # As in `said.`
    r"(?!(?<!\S.)(?!\S))"  # Between spaces.
    rf"(?!(?<=[{_OPENING}])(?<!\S.)(?!cid:))"  # As in `(see`.
    r"(?!(?<=\d[.,:/-])\d)"
    rf"(?!(?<={_ALNUM}-){_ALNUM})"
    rf"(?!(?<={LETTER}[./]){LETTER}(?![{_LOWER}]))"  # As in `U.S.`
)
_MARKUP = re.compile(
    rf"(?=[<\[\]\\^&({markup.DEBRIS_CHARACTERS}{HYPHENS}])"
    rf"(?:(?P<token>{markup.FOOTNOTE}|{markup.UNSHOWN}|{markup.LINK_END}|{markup.OTHER_TAG})"
    rf"|(?P<tag>{markup.TAG})|(?P<reference>{markup.REFERENCE})|(?P<debris>{markup.DEBRIS})"
    rf"|(?P<hyphenation>{markup.HYPHENATION}))"
)
_WHOLE = (
    r"(?<![^\W_])(?:[a-z]{2,9}://|www\.|mailto:)[^\s<>\"|]++"
    r"|(?<![\w.+%'-])[\w.+%'-]++@[\w-]++(?:\.[\w-]++)++"
    r"|(?<![\w.-])(?:[\w-]++\.)++[a-z]{2,6}(?::\d++)?/[^\s<>\"|]*+"
    r"|[:;]-?[()]++$|[:;]-[DP]$"
    rf"|(?<!{LETTER})[a-z]{{1,2}}[\u00b2\u00b3]"  # A unit, and not a footnote.
    r"|l\u00b7l|[\u05d0-\u05ea]\"[\u05d0-\u05ea]"  # Catalan and Hebrew spelling.
)
# What becomes a token of its own.
_ALONE = (
    rf"[{_MARKS}]|(?<!\d)[,/](?!(?<={LETTER}/){LETTER})|[,/](?!\d)(?<!{LETTER}.)"
    rf"|:(?!(?<=\d:)\d|(?<={LETTER}:)[{_LOWER}])"
    rf"|(?<!{_ALNUM})[_\u2013]|[_\u2013](?!{_ALNUM})"
    rf"|(?<={LETTER})[\u2010-]++(?!{_ALNUM})|(?<![\w\u2010-])[\u2010-]++(?={LETTER})"
)
_AFTER_FULL_STOP = rf"(?<={LETTER}{{2}}\.)(?=\d)|(?<=\.)(?<!\b{LETTER}\.)(?=[{_UPPER}][{_LOWER}])"
_WORD_END = re.compile(r"\S*")
_POSSESSIVE = re.compile(r"['\u2019]s\b")
_LETTERS = re.compile(f"{LETTER}+")
_COMPOUND = re.compile(rf"(?<!{LETTER})({LETTER}++)-(?=({LETTER}++))")
_ASIDE = re.compile(rf"(?<!\S)-{LETTER}[^-]*$")  # As in `-she said- and left`.
# After a hyphen these are words of their own, as in `pre- and post-war`.
_CONJUNCTION = re.compile(
    "and|or|nor|to|und|oder|bzw|sowie|bis|en|of|tot|et|ou|og|och|eller|ja|tai|vagy|és"
)
# So are these, unless a line break still shows that the word was hyphenated.
_COMMON_WORD = re.compile(
    "the|but|who|which|that|with|was|is|are|has|had|he|she|they|we|you|it|in|on|at|as|for|from"
    "|not|so|que|el|los|las|del|por|con|una|un|het|een|van|die|der|das"
)


class Cutter:
    """Finds the edits after which spaCy's tokenizer cuts a text well.

    learned: further places to cut, each as `boundary_name` gives it.
    """

    def __init__(self, learned: Sequence[str] = ()) -> None:
        patterns = [boundary_pattern(name) for name in learned]
        self.find_odd = re.compile("|".join([_ODD, *patterns])).search
        between = "|".join([_AFTER_FULL_STOP, *patterns])
        self._cuts = re.compile(f"(?:{between})|(?P<whole>{_WHOLE})|(?:{_ALONE})")

    def mark_edits(self, text: str, is_exception: Callable[[str], bool]) -> Iterator[Edit]:
        """A space at each place where a mark has to be cut from a word."""
        done = 0
        while done < len(text) and (odd := self.find_odd(text, done)):
            start = odd.start()
            while start > done and not text[start - 1].isspace():
                start -= 1
            stop = _WORD_END.match(text, odd.start()).end()  # type: ignore[union-attr]
            chunk, done = text[start:stop], stop + 1
            forms = chunk, chunk.rstrip(".,!?"), chunk.lstrip(_OPENING).rstrip(_CLOSING)
            if any(map(str.isalnum, chunk)) and not any(map(is_exception, forms)):
                places = {
                    place
                    for found in self._cuts.finditer(chunk)
                    if not found["whole"]
                    for place in found.span()
                }
                for place in sorted(places - {0, len(chunk)}):
                    yield start + place, start + place, " "


def markup_edits(text: str) -> Iterator[Edit]:
    """A stand-in for each piece of markup, and nothing for what interrupts a word."""
    closed = set(re.findall(r"</([\w:-]+)>", text))
    compounds: set[tuple[str, str]] | None = None
    for found in _MARKUP.finditer(text):
        kind, (start, end) = found.lastgroup, found.span()
        before, after = text[start - 1 : start], text[end : end + 1]
        if kind == "reference":
            yield start, end, markup.character_of(found[0])
        elif kind == "hyphenation":
            if compounds is None:
                compounds = set(_COMPOUND.findall(text.lower()))
            if _is_one_word(found, compounds):
                yield start, end, ""
        elif kind == "debris" and _is_inside_word(before, after):
            yield start, end, ""
        elif kind != "tag" or _is_tag(found, closed):
            if before.strip():
                yield start, start, " "
            yield start, end, STAND_IN
            if after.strip() and not _POSSESSIVE.match(text, end):
                yield end, end, " "


def _is_inside_word(before: str, after: str) -> bool:
    return before.isalpha() and after.isalpha() and not (before.islower() and after.isupper())


def _is_tag(found: re.Match[str], closed: set[str]) -> bool:
    """Unlike `<Quellby>` and `<Maria Velm>`, which are names in angle brackets."""
    tag, name = found[0], found["name"]
    if "=" in tag or "/" in tag:
        return True
    return " " not in tag.rstrip(" >") and bool(name in closed or markup.HTML_NAME.fullmatch(name))


def _is_one_word(hyphenation: re.Match[str], compounds: set[tuple[str, str]]) -> bool:
    """`compounds` holds the pairs of words that the text joins with a hyphen within a line."""
    text, (start, end) = hyphenation.string, hyphenation.span()
    if text[start] in "\u00ad\u00ac":
        return True
    nearby = text[max(0, start - 80) : start]
    first, second = _LETTERS.findall(nearby)[-1:], _LETTERS.findall(text[end : end + 40])[0]
    if not first or _CONJUNCTION.fullmatch(second.lower()):
        return False
    if (first[0].lower(), second.lower()) in compounds or _ASIDE.search(nearby):
        return False
    if hyphenation[0][1:] == " ":
        return second.islower() and not first[0].isupper() and not _COMMON_WORD.fullmatch(second)
    return second.isupper() if first[0].isupper() else second.islower()


def boundary_name(before: str, after: str) -> str | None:
    """The kind of place between two characters, as in "digit|lower" or "upper|PLUS SIGN".

    None inside a number or a word, where no rule could tell it from other places.
    """
    names = _class_name(before), _class_name(after)
    if not all(names) or names == ("upper", "lower") or names[0] == names[1] in _CLASSES:
        return None
    return "|".join(names)


def _class_name(character: str) -> str:
    if character.isdecimal():
        return "digit"
    if character.isalnum():
        return "upper" if character in _UPPER else "lower"
    return unicodedata.name(character, "") if unicodedata.category(character)[0] in "PS" else ""


def boundary_pattern(name: str) -> str:
    """A regular expression that matches the empty string at every place of this kind."""
    try:
        before, after = (
            _CLASSES.get(part) or re.escape(unicodedata.lookup(part)) for part in name.split("|")
        )
    except (KeyError, ValueError):
        raise TaskoovError(
            f"A cut of the tokenizer is {name!r}; expected two sides as in 'digit|lower'. Each is "
            "digit, upper, lower, or the Unicode name of a mark."
        ) from None
    return f"(?<={before})(?={after})"
