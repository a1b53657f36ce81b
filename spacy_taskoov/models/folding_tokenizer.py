"""spaCy's tokenizer, made to cut a text in the same places however it is typed."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import Any

import numpy as np
from spacy.attrs import IDX, NORM, SPACY
from spacy.language import Language
from spacy.tokenizer import Tokenizer
from spacy.tokens import Doc
from spacy.util import compile_infix_regex, compile_prefix_regex, compile_suffix_regex, registry

from spacy_taskoov.errors import check_choice
from spacy_taskoov.models.tokenizing import tokenize_in_parts
from spacy_taskoov.text.cuts import STAND_IN
from spacy_taskoov.text.folding import INVISIBLE, LONG_DASHES, LOOKALIKES, Edit
from spacy_taskoov.text.scripts import BOUNDARIES, CHARACTER_TOKENIZER, UNSPACED

FOLDING_TOKENIZER = "spacy_taskoov.FoldingTokenizer.v1"

_ACCENTS = "\u0300-\u036f\u3099\u309a"
# A long dash at a word's edge stays: spaCy cuts it off there, but would leave a hyphen on.
_LOOKALIKE = re.compile(f"[{''.join(LOOKALIKES)}]|[{LONG_DASHES}](?<=[\\w{_ACCENTS}].)(?=\\w)")
_SHRINKING = re.compile(f"(?P<invisible>[{INVISIBLE}]+)|\\w[{_ACCENTS}]{{1,8}}")
_UNUSUAL = re.compile(f"[{''.join(LOOKALIKES)}{LONG_DASHES}{INVISIBLE}{_ACCENTS}]")


class Copy:
    """An edited copy of a text, which can say where its places are in the original."""

    def __init__(self, text: str) -> None:
        self.text = text
        # For each round of edits: the places from which the shift changes, and the shifts.
        self._rounds: list[tuple[list[int], list[int]]] = []

    def edit(self, edits: Iterable[Edit]) -> None:
        """The edits are in order. What one deletes counts as part of the token before it."""
        pieces: list[str] = []
        places, shifts, done = [], [0], 0
        for start, end, new in edits:
            pieces += self.text[done:start], new
            places.append(start - shifts[-1] + len(new))
            shifts.append(shifts[-1] + end - start - len(new))
            done = end
        if pieces:
            self.text = "".join([*pieces, self.text[done:]])
            self._rounds.append((places, shifts))

    def fold(self) -> None:
        """Type the text plainly.

        Invisible characters join the word before them, or the one after if they follow a space.
        """
        text = _LOOKALIKE.sub(lambda found: LOOKALIKES.get(found[0], "-"), self.text)
        places, shifts = [], [0]

        def shrink(found: re.Match[str]) -> str:
            start, is_invisible = found.start(), bool(found["invisible"])
            joins_next = is_invisible and (not start or text[start - 1].isspace())
            if joins_next and found.end() == len(text):
                return found[0]
            short = "" if is_invisible else unicodedata.normalize("NFC", found[0])
            places.append(start - shifts[-1] + len(short) + joins_next)
            shifts.append(shifts[-1] + len(found[0]) - len(short))
            return short

        self.text = _SHRINKING.sub(shrink, text)
        self._rounds.append((places, shifts))

    def original_places(self, places: list[int]) -> list[int]:
        """`places` are in order."""
        for edited, shifts in reversed(self._rounds):
            parts = pairwise([0, *(bisect_left(places, place) for place in edited), len(places)])
            shifted = zip(parts, shifts, strict=True)
            places = [place + shift for (i, j), shift in shifted for place in places[i:j]]
        return places


class FoldingTokenizer(Tokenizer):
    """Finds the tokens in a plainly typed copy of the text, and cuts the text itself there."""

    def __call__(self, text: str) -> Doc:
        if not isinstance(text, str):
            return super().__call__(text)  # For spaCy's own error.
        if text.isascii() or not _UNUSUAL.search(text):
            return tokenize_in_parts(self, super().__call__, text)
        return self._cut_like(text, Copy(text))

    def _cut_like(self, text: str, copy: Copy) -> Doc:
        """Cut `text` where spaCy cuts its edited `copy`. The tokens get the copy's norms."""
        if not copy.text.isascii() and _UNUSUAL.search(copy.text):
            copy.fold()
        doc = tokenize_in_parts(self, super().__call__, copy.text)
        if copy.text == text:
            return doc
        starts, spaced, norms = doc.to_array([IDX, SPACY, NORM]).T.tolist()
        stops = [*copy.original_places(starts[1:]), len(text)]
        stand_in = self.vocab.strings[STAND_IN]
        words, spaces, kept_norms, start = [], [], [], 0
        for stop, is_spaced, norm in zip(stops, spaced, norms, strict=False):
            if start < stop:  # A space that was put in has no characters in `text`.
                has_space = bool(is_spaced) and start < stop - 1 and text[stop - 1] == " "
                words.append(text[start : stop - has_space])
                spaces.append(has_space)
                kept_norms.append(0 if norm == stand_in else norm)
                start = stop
        norm_array: Any = np.array(kept_norms, np.uint64)
        return Doc(self.vocab, words, spaces).from_array([NORM], norm_array)


def language_rules(nlp: Language) -> tuple[Any, ...]:
    """The arguments from which spaCy makes the language's own Tokenizer."""
    own = nlp.Defaults
    return (
        nlp.vocab,
        own.tokenizer_exceptions,
        compile_prefix_regex(own.prefixes).search if own.prefixes else None,
        compile_suffix_regex(own.suffixes).search if own.suffixes else None,
        compile_infix_regex(own.infixes).finditer if own.infixes else None,
        own.token_match,
        own.url_match,
    )


@registry.tokenizers(FOLDING_TOKENIZER)
def make_folding_tokenizer() -> Callable[[Language], Tokenizer]:
    """For `[nlp.tokenizer]`, in place of spacy.Tokenizer.v1. It has the language's own rules."""
    return lambda nlp: FoldingTokenizer(*language_rules(nlp))


@registry.tokenizers(CHARACTER_TOKENIZER)
def make_character_tokenizer(scripts: str = "unspaced") -> Callable[[Language], Tokenizer]:
    """spaCy's rules for the language, and a token for each character of some scripts.

    scripts: "unspaced" for those with no spaces between words, such as Chinese, or "all".
    """
    check_choice("scripts", scripts, BOUNDARIES)

    def create(nlp: Language) -> Tokenizer:
        tokenizer: Any = make_folding_tokenizer()(nlp)
        boundary = BOUNDARIES[scripts].pattern
        if scripts == "all":
            return Tokenizer(nlp.vocab, infix_finditer=re.compile(boundary).finditer)
        infixes = [*map(str, nlp.Defaults.infixes or ()), boundary]
        tokenizer.infix_finditer = re.compile("|".join(infixes)).finditer
        if tokenizer.url_match:  # Or it would take two clauses around a dot for an address.
            url = tokenizer.url_match.__self__.pattern.removeprefix("(?u)")
            tokenizer.url_match = re.compile(f"(?!.*{UNSPACED.pattern})(?:{url})").match
        return tokenizer

    return create
