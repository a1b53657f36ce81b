"""A worker's part of `extract`: the documents' entities, with what the table says of them."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator

from spacy.language import Language
from spacy.tokens import Doc, Span

from spacy_taskoov.batch.name_table import Key, Marked, Name
from spacy_taskoov.batch.passages import Document, Passage
from spacy_taskoov.models.span_groups import scored_spans
from spacy_taskoov.pipeline.extensions import entity_score
from spacy_taskoov.pipeline.known_names import are_known
from spacy_taskoov.pipeline.layers import Layers
from spacy_taskoov.pipeline.loading import find_labellers
from spacy_taskoov.text.folding import fold
from spacy_taskoov.text.layout import ALL_RULES, BOUNDARIES, HIDDEN, token_kind
from spacy_taskoov.text.markup import plain_word

_CONTEXT = 10  # Tokens on each side of a name in its example.
_LONGEST_EXAMPLE = 300  # Characters.


def find_names(
    nlp: Language, documents: Iterable[Document], layers: Layers
) -> tuple[dict[Key, Name], list[Marked]]:
    """The names, and each record's text with their mentions."""
    names: dict[Key, Name] = {}
    first_mentions: list[tuple[list[str], float | None]] = []  # Each name's tokens and score.
    records: list[Marked] = []
    for doc, passages in documents:
        starts = [passage.start for passage in passages]
        marked: list[Marked] = [(passage.text, []) for passage in passages]
        for span, score in _spans(doc, layers):
            number = bisect_right(starts, span.start_char) - 1
            spelling = _readable(span) or span.text
            key = fold(spelling).casefold(), span.label_
            if key not in names:
                names[key] = Name(span.label_, _example(span, passages[number]))
                first_mentions.append(([token.text for token in span], score))
            names[key].spellings[spelling] += 1
            if score is not None:
                names[key].score_sum += score
                names[key].scored += 1
            start = starts[number]
            marked[number][1].append((span.start_char - start, span.end_char - start, key))
        records += marked
    if labellers := [own for own in find_labellers(nlp) if own.task.labels_spans]:
        known = are_known(labellers, [tokens for tokens, _ in first_mentions])
        for name, (_, score), is_known in zip(names.values(), first_mentions, known, strict=True):
            # What has no score was set by a rule, which is a list too.
            name.is_new = score is not None and not is_known
    return names, records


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
