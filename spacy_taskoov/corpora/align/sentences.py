"""From records of any kind to tokenized sentences, and from those to documents."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from spacy_taskoov.corpora import limits
from spacy_taskoov.corpora.align.scripts import is_unspaced, split_characters
from spacy_taskoov.corpora.align.spans import SpanAligner, any_overlap
from spacy_taskoov.corpora.findings import Findings, quote
from spacy_taskoov.corpora.options import ReadOptions
from spacy_taskoov.corpora.records import Entity, Record, TokenRest, cut, word_starts
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.text.cuts import boundary_name
from spacy_taskoov.text.scripts import BOUNDARIES, CHARACTER_TOKENIZER

if TYPE_CHECKING:
    from spacy.language import Language

# A text up to this long is kept as the unit that its annotator saw.
WHOLE_TEXT_TOKENS = 200
_SENTENCE_ENDS = frozenset(".!?…。！？؟।")


def tokenized(
    records: Iterable[Record],
    nlp: "Language",
    options: ReadOptions,
    findings: Findings,
    *,
    cut_at_spans: bool = True,
) -> Iterator[Record]:
    """Records that all have words and no text, so that their entities are counted in tokens."""
    cuts = cut_at_spans and options.misaligned == "skip"
    records = _with_words(records, nlp, options, findings, cuts)
    tokenizer = nlp.config["nlp"]["tokenizer"]
    if tokenizer.get("@tokenizers") == CHARACTER_TOKENIZER:
        # The model reads characters, so a file's words are cut as raw text will be.
        scripts = tokenizer.get("scripts", "unspaced")
        return (split_characters(record, scripts) for record in records)
    return iter(records)


def _with_words(
    records: Iterable[Record], nlp: "Language", options: ReadOptions, findings: Findings, cuts: bool
) -> Iterator[Record]:
    for record in records:
        if record.text is None:
            if any_overlap(record.entities):
                record.entities = SpanAligner.for_tokens(record, options, findings).align()
            yield record
            continue
        words, starts = _tokens(record, record.text, nlp)
        if record.entities and cuts:
            words, starts = _cut_at_spans(words, starts, record, options.split)
        ends = [start + len(word) for start, word in zip(starts, words, strict=True)]
        following = [*starts[1:], len(record.text)]
        spaces = [end < start for end, start in zip(ends, following, strict=False)]
        entities = SpanAligner(record, words, starts, options, findings).align()
        whole = replace(record, text=None, words=words, spaces=spaces, entities=entities)
        if record.lines and len(record.lines) != len(words):
            whole.lines = None
        in_document = record.document_id is not None or record.lines
        if words and options.task is not None and in_document:
            spaces[-1] = not words[-1].isspace()  # The document's next text must not touch it.
        if options.target and not options.target.labels_spans:
            whole.tags, whole.entities = _span_tags(words, entities), []
        if words:
            yield from cut(whole, _sentence_starts(words) if len(words) > WHOLE_TEXT_TOKENS else [])


def documents(sentences: Iterable[Record], findings: Findings) -> Iterator[list[Record]]:
    """Group sentences, cutting a document that would not fit in memory as one Doc."""
    group: list[Record] = []
    tokens = 0
    for sentence in sentences:
        length = len(sentence.words or ())
        if group and (sentence.starts_document or tokens + length > limits.DOCUMENT_TOKENS):
            if not sentence.starts_document:
                kind = f"Cuts in documents longer than {limits.DOCUMENT_TOKENS:,} tokens"
                findings.note(kind, sentence.place)
            yield group
            group, tokens = [], 0
        group.append(sentence)
        tokens += length
    if group:
        yield group


def _span_tags(words: list[str], spans: list[Entity]) -> list[str | None]:
    tags: list[str | None] = [None] * len(words)
    for start, end, label in spans:
        tags[start:end] = [label] * (end - start)
    return tags


def _tokens(record: Record, text: str, nlp: "Language") -> tuple[list[str], list[int]]:
    """The file's own tokens if it gives them, and the language's otherwise, with their offsets."""
    if len(text) > nlp.max_length:
        raise TaskoovError(
            f"{record.place}: the text has {len(text):,} characters, more than the limit of "
            f"{nlp.max_length:,}. Split it."
        )
    if record.words is not None:
        given = [word for word in record.words if word.strip()]
        starts = word_starts(given, text)
        if starts is None:
            raise TaskoovError(f"{record.place}: the tokens do not spell the text {quote(text)}.")
        return _with_whitespace(given, starts, text)
    from spacy_taskoov.models.tokenizing import tokenize

    doc = tokenize(nlp, text)
    # A Token object for each word would take a third of the time of reading a file.
    keys, starts, spaces = doc.to_array(["ORTH", "IDX", "SPACY"]).T.tolist()
    words = [nlp.vocab.strings[key] for key in keys]
    if "".join(f"{w} " if space else w for w, space in zip(words, spaces, strict=True)) != text:
        raise TaskoovError(f"{record.place}: the {nlp.lang!r} tokenizer changes this text.")
    if is_unspaced(text) and hasattr(nlp.tokenizer, "infix_finditer"):
        # Rules for spaces and punctuation alone would make one token of a whole clause.
        words = [c for word in words if word.strip() for c in BOUNDARIES["unspaced"].split(word)]
        return _with_whitespace(words, word_starts(words, text) or [], text)
    return words, starts


def _cut_at_spans(
    words: list[str], starts: list[int], record: Record, split: str
) -> tuple[list[str], list[int]]:
    """Cut the tokens in which a span ends at a mark, or where digits or capitals begin or end.

    Training then teaches the tokenizer such cuts. Any other edge is more likely a slip, and is cut
    only in dev and test data, where it has to count as missed. So does any cut in test data, whose
    tokens are those of the finished pipeline.
    """
    text = record.text or ""
    spans = [span.trimmed(text) for span in record.entities if span.label is not None]
    ends = {start + len(word) for start, word in zip(starts, words, strict=True)}
    edges = {edge for span in spans if span.start < span.end for edge in span[:2]}
    inside = edges.difference(starts, ends)
    regular = {i for i in inside if boundary_name(text[i - 1], text[i])}
    cuts = regular if split == "train" else inside
    if not cuts:
        return words, starts
    missed = cuts if split == "test" else cuts - regular
    starts = sorted(cuts.union(starts))
    pairs = zip(starts, sorted(ends | cuts), strict=True)
    return [TokenRest(text[a:b]) if a in missed else text[a:b] for a, b in pairs], starts


def _with_whitespace(given: list[str], at: list[int], text: str) -> tuple[list[str], list[int]]:
    """As in spaCy, whitespace is a token unless it is the one space after a word."""
    tokens, end = [], 0
    for word, start in zip([*given, ""], [*at, len(text)], strict=True):
        if 0 < end < start and text[end] == " ":
            end += 1
        tokens += [(text[end:start], end), (word, start)]
        end = start + len(word)
    return [word for word, _ in tokens if word], [start for word, start in tokens if word]


def _sentence_starts(words: list[str]) -> Iterator[int]:
    """The first word after a full stop or its like, or after a blank line."""
    ended = False
    for i, word in enumerate(words):
        if ended and word[0].isalnum():
            yield i
            ended = False
        ended = ended or word in _SENTENCE_ENDS or (word.isspace() and word.count("\n") > 1)
