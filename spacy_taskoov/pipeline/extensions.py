"""The labellers' custom attributes, written in bulk to the place where spaCy keeps them."""

from collections.abc import Iterable
from itertools import repeat
from typing import Any

import numpy as np
from spacy.tokens import Span, Token

from spacy_taskoov.models.tokens import DocTokens


def register_extensions() -> None:
    defaults: list[tuple[Any, str, Any]] = [
        (Token, "is_rare", False),
        (Token, "tag_score", None),
        (Span, "ent_score", None),
    ]
    for owner, name, default in defaults:
        if not owner.has_extension(name):
            owner.set_extension(name, default=default)


def set_extension(
    tokens: DocTokens,
    name: str,
    values: Iterable[Any],
    firsts: np.ndarray,
    lasts: np.ndarray | None = None,
) -> None:
    """Set a token attribute at ascending places among all tokens; with `lasts`, a span's."""
    ends = repeat(None) if lasts is None else tokens.end_chars[lasts].tolist()
    starts = tokens.start_chars[firsts].tolist()
    items: list[Any] = list(
        zip(zip(repeat("._."), repeat(name), starts, ends), values, strict=False)
    )
    edges = np.searchsorted(firsts, tokens.offsets).tolist()
    for doc, start, stop in zip(tokens.docs, edges, edges[1:], strict=False):
        if start < stop:
            doc.user_data.update(items[start:stop])
