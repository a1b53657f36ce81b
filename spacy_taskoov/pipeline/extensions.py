"""The labellers' custom attributes, read and written directly where spaCy keeps them."""

from collections.abc import Iterable
from itertools import islice, repeat
from typing import Any

import numpy as np
from spacy.tokens import Doc, Span, Token

from spacy_taskoov.kernels.distinct import distinct
from spacy_taskoov.models.tokens import DocTokens

_EXTENSIONS: dict[str, tuple[Any, Any]] = {
    "is_rare": (Token, False),
    "tag_score": (Token, None),
    "morph_score": (Token, None),
    "ent_score": (Span, None),
}


_ERRORS = "expected_errors_"  # Followed by a component's name.


def register_extensions() -> None:
    for name, (owner, default) in _EXTENSIONS.items():
        if not owner.has_extension(name):
            owner.set_extension(name, default=default)
    if not Doc.has_extension("uncertainty"):
        Doc.set_extension("uncertainty", getter=_uncertainty)


def set_extension(
    tokens: DocTokens,
    name: str,
    values: Iterable[Any],
    firsts: np.ndarray,
    lasts: np.ndarray | None = None,
) -> None:
    """Set a token attribute at ascending places among all tokens; with `lasts`, a span's."""
    starts = tokens.start_chars[firsts]
    if lasts is None and len(tokens.docs) > 1:  # Docs share keys, which are slow to make.
        places, numbers = distinct(starts.view(np.int64))
        shared = [("._.", name, start, None) for start in starts[places].tolist()]
        keys: Iterable[Any] = np.fromiter(shared, object)[numbers].tolist()
    else:
        ends = repeat(None) if lasts is None else tokens.end_chars(lasts)
        keys = zip(repeat("._."), repeat(name), starts.tolist(), ends)
    items = zip(keys, values, strict=False)
    edges = firsts.searchsorted(tokens.offsets)
    for doc, count in zip(tokens.docs, (edges[1:] - edges[:-1]).tolist(), strict=True):
        if count:
            doc.user_data.update(islice(items, count))  # type: ignore[arg-type]


def set_expected_errors(tokens: DocTokens, component: str, errors: np.ndarray) -> None:
    """Store the sum of the [kept tokens] errors of each sentence, at its first token."""
    firsts = tokens.opens(tokens.sentence_starts).nonzero()[0]
    sums = np.add.reduceat(errors, firsts).round(6).tolist() if len(firsts) else []
    set_extension(tokens, _ERRORS + component, sums, tokens.kept[firsts])


def expected_errors(doc: Doc) -> list[tuple[int, float]]:
    """The first character and the expected errors of each sentence, for each of our components."""
    items: Iterable[tuple[Any, Any]] = doc.user_data.items()
    return [(key[2], v) for key, v in items if is_extension(key) and key[1].startswith(_ERRORS)]


def _uncertainty(doc: Doc) -> float:
    return sum((errors for _, errors in expected_errors(doc)), 0.0)


def entity_score(doc: Doc, start_char: int, end_char: int) -> float | None:
    """`span._.ent_score`, read many times faster."""
    return doc.user_data.get(("._.", "ent_score", start_char, end_char))  # type: ignore[call-overload]


def tag_score(doc: Doc, start_char: int, attribute: str = "tag") -> float | None:
    """`token._.tag_score`, or for "morph" `token._.morph_score`, read many times faster."""
    name = "morph_score" if attribute == "morph" else "tag_score"
    return doc.user_data.get(("._.", name, start_char, None))  # type: ignore[call-overload]


def is_extension(key: object) -> bool:
    """Does this key of `doc.user_data` hold one of these attributes?"""
    is_custom = isinstance(key, tuple) and key[0] == "._."
    return is_custom and (key[1] in _EXTENSIONS or key[1].startswith(_ERRORS))  # type: ignore[index]
