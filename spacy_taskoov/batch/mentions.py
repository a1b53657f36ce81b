"""A worker's part of `extract`: the documents' entities, with what the table says of them."""

import json
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, Span

from spacy_taskoov.batch.layers import Layers
from spacy_taskoov.batch.passages import Document, Passage
from spacy_taskoov.models.span_groups import scored_spans
from spacy_taskoov.pipeline.extensions import entity_score
from spacy_taskoov.pipeline.known_names import are_known
from spacy_taskoov.pipeline.loading import find_labellers
from spacy_taskoov.text.folding import fold
from spacy_taskoov.text.layout import ALL_RULES, BOUNDARIES, HIDDEN, token_kind
from spacy_taskoov.text.markup import plain_word

_CONTEXT = 10  # Tokens on each side of a name in its example.
_LONGEST_EXAMPLE = 300  # Characters.


def dump_mentions(nlp: Language, documents: Iterable[Document], layers: Layers) -> bytes:
    """JSON with "names", each as [key, label, example, is new], and "records".

    A record is its text and its mentions, each as [start, end, place in "names", spelling, score].
    """
    places: dict[tuple[str, str], int] = {}
    names: list[list[Any]] = []
    tokens: list[list[str]] = []
    records: list[tuple[str, list[list[Any]]]] = []
    for doc, passages in documents:
        starts = [passage.start for passage in passages]
        mentions: list[list[Any]] = [[] for _ in passages]
        for span, score in _spans(doc, layers):
            number = bisect_right(starts, span.start_char) - 1
            passage, spelling = passages[number], _readable(span) or span.text
            key = fold(spelling).casefold(), span.label_
            if key not in places:
                places[key] = len(names)
                names.append([*key, _example(span, passage), score is not None])
                tokens.append([token.text for token in span])
            edges = span.start_char - passage.start, span.end_char - passage.start
            mentions[number].append([*edges, places[key], spelling, score])
        records += zip((passage.text for passage in passages), mentions, strict=True)
    labellers = [own for own in find_labellers(nlp) if own.task.labels_spans]
    for name, is_known in zip(names, are_known(labellers, tokens), strict=True):
        # What has no score was set by a rule, which is a list too.
        name[-1] = name[-1] and not is_known if labellers else None
    return json.dumps({"names": names, "records": records}).encode()


def _spans(doc: Doc, layers: Layers) -> Iterator[tuple[Span, float | None]]:
    """The entities and the spans of every group, each once."""
    found = [(span, entity_score(doc, span.start_char, span.end_char)) for span in doc.ents]
    found += (scored for key in layers.spans for scored in scored_spans(doc, key))
    distinct = {(span.start, -span.end, span.label): (span, score) for span, score in found[::-1]}
    return (distinct[key] for key in sorted(distinct))


def _readable(span: Span) -> str:
    """The span's text on one line, without markup and with hyphenated words made whole."""
    texts = [token.text for token in span]
    pieces: list[str] = []
    link_openings = ALL_RULES.arrange(texts, [1] * len(texts)).hidden if "[" in texts else ()
    for i, (token, text) in enumerate(zip(span, texts, strict=True)):
        kind = "tag" if i in link_openings else token_kind(text)
        shown = "" if kind in HIDDEN else " " if kind in BOUNDARIES else plain_word(text)
        pieces += shown, token.whitespace_
    return " ".join("".join(pieces).split())


def _example(span: Span, passage: Passage) -> str:
    doc, start, stop = span.doc, span.start, span.end
    while start > max(0, span.start - _CONTEXT) and doc[start - 1].idx >= passage.start:
        start -= 1
    while start < span.start and doc[start].is_punct:
        start += 1
    end = passage.start + len(passage.text)
    while stop < min(len(doc), span.end + _CONTEXT) and doc[stop].idx < end:
        stop += 1
    example = _readable(doc[start:stop])
    return example if len(example) <= _LONGEST_EXAMPLE else _readable(span)[:_LONGEST_EXAMPLE]
