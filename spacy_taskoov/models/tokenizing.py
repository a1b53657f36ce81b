"""`nlp.make_doc` in linear time, for text that may hold anything.

spaCy's tokenizer takes punctuation off a word's ends one mark at a time, and searches the whole
word again after each. A line of 20,000 `!` or emoji takes it minutes.
"""

import copy
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import islice, pairwise

from spacy.language import Language
from spacy.tokenizer import Tokenizer
from spacy.tokens import Doc
from spacy.vocab import Vocab

_MOST_AFFIXES = 64  # A word with no more than these at its ends is left to spaCy.
_LONG_WORD = re.compile(rf"(?<!\S)\S{{{_MOST_AFFIXES + 1},}}")
_SPACE_OR_X = b"".join(b" " if code in b" \n" else b"x" for code in range(256))
_AFFIX_WINDOW = 12  # How many characters at a word's end are searched for its next affix.
_PART = re.compile(r"(?:\w*+\W){1,500}+\w*+|\w++")  # The URL pattern is quadratic in symbols too.


def tokenize(nlp: Language, text: str) -> Doc:
    """As `nlp.make_doc`, except that a word with very many symbols is cut up beforehand."""
    if not isinstance(nlp.tokenizer, Tokenizer) or len(text) > nlp.max_length:
        return nlp.make_doc(text)
    return tokenize_in_parts(nlp.tokenizer, nlp.make_doc, text)


def with_own_vocab(nlp: Language) -> Language:
    """A stand-in that tokenizes as `nlp` does, and leaves no word in the vocab that `nlp` saves."""
    if not isinstance(nlp.tokenizer, Tokenizer):  # Others may not be copyable.
        return nlp
    stand_in = copy.copy(nlp)
    stand_in.vocab = Vocab(nlp.vocab.lex_attr_getters)  # type: ignore[attr-defined]
    stand_in.tokenizer = copy.deepcopy(nlp.tokenizer, {id(nlp.vocab): stand_in.vocab})
    return stand_in


def tokenize_in_parts(tokenizer: Tokenizer, make_doc: Callable[[str], Doc], text: str) -> Doc:
    """Call `make_doc` on the whole text, or on what lies between the marks that are cut off."""
    if len(text) <= _MOST_AFFIXES or not _has_long_word(text):
        return make_doc(text)
    words: list[str] = []
    spaces: list[bool] = []
    done = 0
    for start, end, is_token in _cuts(tokenizer, text):
        for token in make_doc(text[done:start]) if done < start else ():
            words.append(token.text)
            spaces.append(bool(token.whitespace_))
        done = start
        if is_token:
            words.append(text[start:end])
            spaces.append(text[end : end + 1] == " ")
            done = end + spaces[-1]
    rest = make_doc(text[done:])
    if not words:
        return rest
    words += (token.text for token in rest)
    return Doc(rest.vocab, words, spaces + [bool(token.whitespace_) for token in rest])


def _has_long_word(text: str) -> bool:
    """The bytes rule out most texts many times faster than the pattern does."""
    shape = text.encode(errors="replace").translate(_SPACE_OR_X)
    return b"x" * _MOST_AFFIXES in shape and bool(_LONG_WORD.search(text))


def _cuts(tokenizer: Tokenizer, text: str) -> Iterator[tuple[int, int, bool]]:
    """Spans of the text to cut before, in order, and whether each is a finished token."""
    for word in _LONG_WORD.finditer(text):
        start, end = word.span()
        prefixes = list(_affix_ends(tokenizer.find_prefix, text, start, end))
        suffixes = list(_affix_ends(tokenizer.find_suffix, text, end, (prefixes or [start])[-1]))
        if len(prefixes) + len(suffixes) <= _MOST_AFFIXES:
            prefixes = suffixes = []
        opening, closing = [start, *prefixes], [*suffixes[::-1], end]
        yield from ((a, b, True) for a, b in pairwise(opening))
        parts = _PART.finditer(text, opening[-1], closing[0])
        yield from ((*part.span(), False) for part in islice(parts, 1, None))
        yield from ((a, b, True) for a, b in pairwise(closing))


def _affix_ends(find: Callable[[str], int], text: str, at: int, limit: int) -> Iterator[int]:
    """The place reached after each affix, going from `at` towards `limit` in either direction."""
    find, step = lru_cache(find), 1 if at < limit else -1
    while at != limit:
        window = _AFFIX_WINDOW
        while True:  # An affix that fills the window, such as a row of dots, may be longer.
            size = min(window, abs(limit - at))
            length = find(text[at : at + size] if step > 0 else text[at - size : at])
            if length < window:
                break
            window *= 2
        if not length:
            return
        at += step * length
        yield at
