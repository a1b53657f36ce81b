"""spaCy's tokenizer, made to cut a text in the same places however it is typed."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import Any

import numpy as np
from spacy.attrs import IDX, NORM, SPACY
from spacy.language import Language, create_tokenizer
from spacy.tokenizer import Tokenizer
from spacy.tokens import Doc
from spacy.util import registry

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

    def original_places(self, places: np.ndarray) -> np.ndarray:
        for edited, shifts in reversed(self._rounds):
            places = places + np.array(shifts)[np.searchsorted(edited, places, side="right")]
        return places


class FoldingTokenizer(Tokenizer):
    """Finds the tokens in a plainly typed copy of the text, and cuts the text itself there."""

    def __call__(self, text: str) -> Doc:
        if not isinstance(text, str):
            return super().__call__(text)
        if text.isascii() or not _UNUSUAL.search(text):
            return tokenize_in_parts(self, super().__call__, text)
        return self._cut_like(text, Copy(text))

    def _cut_like(self, text: str, copy: Copy) -> Doc:
        if not copy.text.isascii() and _UNUSUAL.search(copy.text):
            copy.fold()
        doc = tokenize_in_parts(self, super().__call__, copy.text)
        if copy.text == text:
            return doc
        tokens = doc.to_array([IDX, SPACY, NORM])
        starts = copy.original_places(tokens[:, 0].astype(np.int64))
        starts[:1] = 0
        filled = np.diff(starts, append=len(text)) > 0  # A space that was put in is not.
        tokens, edges = tokens[filled], [*starts[filled].tolist(), len(text)]
        pieces = [text[start:stop] for start, stop in pairwise(edges)]
        spaced = zip(tokens[:, 1].tolist(), pieces, strict=True)
        spaces = [bool(has_space) and piece[-1] == " " != piece for has_space, piece in spaced]
        words = [piece[:-1] if has else piece for has, piece in zip(spaces, pieces, strict=True)]
        norms: Any = tokens[:, 2:].copy()
        norms[norms == self.vocab.strings[STAND_IN]] = 0
        return Doc(self.vocab, words, spaces).from_array([NORM], norms)


def language_rules(nlp: Language) -> tuple[Any, ...]:
    """The arguments from which spaCy makes the language's own Tokenizer."""
    return create_tokenizer()(nlp).__reduce__()[1]  # type: ignore[return-value]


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
