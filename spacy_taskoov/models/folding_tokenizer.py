"""spaCy's tokenizer, made to cut a text in the same places however it is typed."""

import re
import unicodedata
from collections.abc import Callable
from typing import Any

import numpy as np
from spacy.attrs import IDX, NORM, SPACY
from spacy.language import Language, create_tokenizer
from spacy.tokenizer import Tokenizer
from spacy.tokens import Doc
from spacy.util import registry

from spacy_taskoov.models.tokenizing import tokenize_in_parts
from spacy_taskoov.text.folding import INVISIBLE, LONG_DASHES, LOOKALIKES

FOLDING_TOKENIZER = "spacy_taskoov.FoldingTokenizer.v1"

_STANDARD = {"@tokenizers": "spacy.Tokenizer.v1"}
_ACCENTS = "\u0300-\u036f\u3099\u309a"
# A long dash at a word's edge stays: spaCy cuts it off there, but would leave a hyphen on.
_LOOKALIKE = re.compile(f"[{''.join(LOOKALIKES)}]|[{LONG_DASHES}](?<=[\\w{_ACCENTS}].)(?=\\w)")
_SHRINKING = re.compile(f"(?P<invisible>[{INVISIBLE}]+)|\\w[{_ACCENTS}]{{1,8}}")
_UNUSUAL = re.compile(f"[{''.join(LOOKALIKES)}{LONG_DASHES}{INVISIBLE}{_ACCENTS}]")


class FoldingTokenizer(Tokenizer):
    """Finds the tokens in a plainly typed copy of the text, and cuts the text itself there."""

    def __call__(self, text: str) -> Doc:
        if not isinstance(text, str):
            return super().__call__(text)
        if text.isascii() or not _UNUSUAL.search(text):
            return tokenize_in_parts(self, super().__call__, text)
        plain, places, shifts = _plain_copy(text)
        tokens = tokenize_in_parts(self, super().__call__, plain).to_array([IDX, SPACY, NORM])
        starts = tokens[:, 0].astype(np.int64)
        starts += np.array(shifts)[np.searchsorted(places, starts, side="right")]
        edges = [*starts.tolist(), len(text)]
        pieces = [text[start:stop] for start, stop in zip(edges, edges[1:], strict=False)]
        spaces = [bool(has) and p[-1] == " " for has, p in zip(tokens[:, 1], pieces, strict=True)]
        words = [piece[:-1] if has else piece for has, piece in zip(spaces, pieces, strict=True)]
        norms: Any = tokens[:, 2:].copy()
        return Doc(self.vocab, words, spaces).from_array([NORM], norms)


@registry.tokenizers(FOLDING_TOKENIZER)
def make_folding_tokenizer() -> Callable[[Language], Tokenizer]:
    """For `[nlp.tokenizer]`, in place of spacy.Tokenizer.v1. It has the language's own rules."""

    def create(nlp: Language) -> Tokenizer:
        return FoldingTokenizer(*create_tokenizer()(nlp).__reduce__()[1])

    return create


def tokenizer_config(language: type[Language]) -> dict[str, str]:
    """Our tokenizer, unless the language has one of its own, as Chinese and Japanese do."""
    usual = dict(language.default_config["nlp"]["tokenizer"])
    return {"@tokenizers": FOLDING_TOKENIZER} if usual == _STANDARD else usual


def _plain_copy(text: str) -> tuple[str, list[int], list[int]]:
    """The copy, the places in it from which it is shorter, and by how much (0 before the first).

    Invisible characters join the word before them, or the one after if they follow a space.
    """
    text = _LOOKALIKE.sub(lambda found: LOOKALIKES.get(found[0], "-"), text)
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

    return _SHRINKING.sub(shrink, text), places, shifts
