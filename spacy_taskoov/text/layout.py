"""How a network reads tokens: which it does not see, and where no span may go on."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import accumulate, compress, pairwise
from typing import Any, NamedTuple

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.text.folding import fold
from spacy_taskoov.text.lines import LINE_BREAK, ending_breaks
from spacy_taskoov.text.markup import markup_kind, plain_word
from spacy_taskoov.text.names import NameList
from spacy_taskoov.text.stand_ins import stand_in

LAYOUT = "layout"  # The name under which a network stores its rules.
FORMAT_VERSION = 1

HIDDEN = frozenset({"tag", "footnote", "emphasis"})
BOUNDARIES = frozenset({"blank line", "line", "tab", "block", "cell", "bullet"})  # Also hidden.
_LINK_OPENING = 40  # How many tokens a Markdown link's text may have.
_LONGEST_QUOTED = 20  # Tokens between two single quotes.
_SINGLE_QUOTES = ("'", "\u2018", "\u2019")
_LONGEST_CACHED = 100
_LETTERS = "A-Za-z\u00c0-\u024f\u0388-\u03ce\u0400-\u0481"  # Latin, Greek and Cyrillic ones.
_HARMLESS = rf"""{_LETTERS}0-9"$%)+,./:;@\-"""

# A quick test that passes most tokens, and none that is markup or that any layout changes.
is_ordinary = re.compile(f"[{_HARMLESS}][{_HARMLESS}!#'*=>?_`~]*").fullmatch


class Arrangement(NamedTuple):
    """Places among one Doc's tokens."""

    hidden: list[int]  # Tokens that are markup only where they stand, such as a link's `[`.
    breaks: list[int]  # Hidden tokens that no span may cross.


@dataclass(frozen=True)
class Layout:
    """rules: the kinds of token, of HIDDEN and BOUNDARIES, that are treated as such. With None,
        as in networks that store no rules, only whitespace is hidden and nothing is a boundary.
    folds: whether words are folded (folding.py).
    known_marks: the marks that the labels taught. Any other is read as its `stand_in`, and single
        quotes around a few words are hidden. With None, as for tags, every mark is read as it is.
    """

    rules: frozenset[str] | None = HIDDEN | BOUNDARIES
    folds: bool = True
    known_marks: frozenset[str] | None = None

    @classmethod
    def of(cls, network: Any) -> "Layout":
        """The layout of a network, or of a network's stored weights."""
        folds = network.vocabulary.lexicon.folds
        if LAYOUT not in network.states:
            return cls(None, folds)
        meta = network.states[LAYOUT].meta
        if meta["version"] > FORMAT_VERSION:
            raise TaskoovError(
                f"This model's layout rules have version {meta['version']}; the newest known is "
                f"{FORMAT_VERSION}. Upgrade spacy-taskoov."
            )
        marks = meta.get("known_marks")
        return cls(frozenset(meta["rules"]), folds, None if marks is None else frozenset(marks))

    def to_meta(self) -> dict[str, Any]:
        marks = None if self.known_marks is None else sorted(self.known_marks)
        return {"version": FORMAT_VERSION, "rules": sorted(self.rules or ()), "known_marks": marks}

    def word(self, token: str) -> str:
        """What the network sees of a token: an empty string if it is hidden."""
        if self.rules is not None and not token.isalpha():
            if token_kind(token) in self.rules:
                return ""
            token = plain_word(token)
        word = fold(token) if self.folds else token
        if self._is_unknown(word):
            word = stand_in(word) or word
        return word if word.strip() else ""

    def shapes_text(self, token: str) -> bool:
        """Does a Doc that has this token need `arrange`?"""
        if self.rules is None or token.isalpha():
            return False
        if token in _SINGLE_QUOTES:
            return self._is_unknown("'")
        kind = token_kind(token)
        return kind in self.rules and (kind in BOUNDARIES or token.startswith("]("))

    def arrange(self, tokens: Sequence[str], spaces: Sequence[int]) -> Arrangement:
        """`spaces` says whether a space follows each token."""
        shaping = set(filter(self.shapes_text, set(tokens)))
        hidden: list[int] = []
        breaks, line_ends = [], []
        for i in compress(range(len(tokens)), map(shaping.__contains__, tokens)):
            kind = token_kind(tokens[i])
            if kind == "line":
                line_ends.append(i)
                hidden += _quotation_marks(tokens, i + 1)
            elif kind == "tag":
                hidden += _link_opening(tokens, i)
            elif kind is None:
                hidden += _single_quotes(tokens, spaces, i)
            else:
                breaks.append(i)
        if line_ends:
            spaced = zip(tokens, spaces, strict=True)
            pieces = [f"{token} " if has_space else token for token, has_space in spaced]
            ends = list(accumulate(map(len, pieces)))
            ending = {bisect_right(ends, offset) for offset in ending_breaks("".join(pieces))}
            breaks = sorted([*breaks, *ending.intersection(line_ends)])
        return Arrangement(hidden, breaks)

    def sequences(self, tokens: Sequence[str], spaces: Sequence[int]) -> Iterator[list[str]]:
        """The words that the network sees, from each boundary to the next."""
        hidden, breaks = self.arrange(tokens, spaces)
        words = list(map(self.word, tokens))
        for i in hidden:
            words[i] = ""
        for start, stop in pairwise([0, *breaks, len(words)]):
            if sequence := list(filter(None, words[start:stop])):
                yield sequence

    def names_as_read(self, names: NameList) -> NameList:
        """The list, with a second spelling of each name whose marks are hidden or replaced."""
        marks = {mark for mark in set("".join(names.keys)) if not mark.isalnum() and mark != " "}
        changes = {mark: read for mark in marks if (read := self.word(mark)) != mark}
        # At a name's edge, these would also match the text's own full stops and commas.
        edges = "".join(mark for mark, read in changes.items() if read in ("", ".", ","))
        keys, hides_quotes = set(names.keys), self._is_unknown("'")
        for key in names.keys:
            unquoted = key.replace("' ", "") if hides_quotes and key.count("'") == 2 else key
            if unquoted != key or any(mark in key for mark in changes):
                pieces = unquoted.strip(edges + " ").split()
                read = " ".join(filter(None, map(changes.get, pieces, pieces)))
                if len(read) > 1:  # Not the C of C#.
                    keys.add(read + " ")
        return replace(names, keys=keys)

    def _is_unknown(self, word: str) -> bool:
        return self.known_marks is not None and not word.isalnum() and word not in self.known_marks


ALL_RULES = Layout()


def token_kind(token: str) -> str | None:
    """One of HIDDEN or BOUNDARIES, or None for any other token."""
    if is_ordinary(token):
        return None
    return _cached_kind(token) if len(token) <= _LONGEST_CACHED else _kind(token)


def _kind(token: str) -> str | None:
    if not token.isspace():
        return markup_kind(token)
    line_breaks = len(LINE_BREAK.findall(token))
    if line_breaks > 1 or "\u2029" in token:
        return "blank line"
    if line_breaks:
        return "line"
    return "tab" if "\t" in token else None


_cached_kind = lru_cache(maxsize=4096)(_kind)


def _quotation_marks(tokens: Sequence[str], start: int) -> range:
    """The `>` marks that open a quoted line of an e-mail."""
    stop = start
    while stop < len(tokens) and tokens[stop] == ">":
        stop += 1
    return range(start, stop)


def _link_opening(tokens: Sequence[str], end: int) -> list[int]:
    for i in range(end - 1, max(end - _LINK_OPENING, 0) - 1, -1):
        if tokens[i] == "[":
            return [i]
    return []


def _single_quotes(tokens: Sequence[str], spaces: Sequence[int], start: int) -> list[int]:
    """The quote at `start` and the one that closes it, if they hug the words between them."""
    if spaces[start] or (start and not spaces[start - 1] and tokens[start - 1][-1].isalnum()):
        return []
    for i in range(start + 2, min(start + _LONGEST_QUOTED + 2, len(tokens))):
        ends_word = spaces[i] or i + 1 == len(tokens) or not tokens[i + 1][0].isalnum()
        if tokens[i] in _SINGLE_QUOTES and not spaces[i - 1] and ends_word:
            return [start, i]
    return []
