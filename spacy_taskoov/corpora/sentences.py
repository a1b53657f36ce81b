"""From records of any kind to tokenized sentences, and from those to documents."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from spacy_taskoov.corpora import limits
from spacy_taskoov.corpora.findings import Findings, quote
from spacy_taskoov.corpora.options import ReadOptions
from spacy_taskoov.corpora.records import Record, cut
from spacy_taskoov.corpora.spans import SpanAligner
from spacy_taskoov.errors import TaskoovError

if TYPE_CHECKING:
    from spacy.language import Language

# A text up to this long is kept as the unit that its annotator saw.
WHOLE_TEXT_TOKENS = 200
_SENTENCE_ENDS = frozenset(".!?…。！？؟।")


def tokenized(
    records: Iterable[Record], nlp: "Language", options: ReadOptions, findings: Findings
) -> Iterator[Record]:
    """Records that all have words and no text, so that their entities are counted in tokens."""
    for record in records:
        if record.text is None:
            yield record
            continue
        words, starts = _tokens(record, record.text, nlp)
        ends = [start + len(word) for start, word in zip(starts, words, strict=True)]
        spaces = [
            end < start for end, start in zip(ends, [*starts[1:], len(record.text)], strict=False)
        ]
        entities = SpanAligner(record, words, starts, options, findings).align()
        whole = replace(record, text=None, words=words, spaces=spaces, entities=entities)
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


def _tokens(record: Record, text: str, nlp: "Language") -> tuple[list[str], list[int]]:
    """The file's own tokens if it gives them, and the language's otherwise, with their offsets."""
    if len(text) > nlp.max_length:
        raise TaskoovError(
            f"{record.place}: the text has {len(text):,} characters, more than the limit of "
            f"{nlp.max_length:,}. Split it."
        )
    if record.words is None:
        doc = nlp.make_doc(text)
        if doc.text != text:
            raise TaskoovError(f"{record.place}: the {nlp.lang!r} tokenizer changes this text.")
    else:
        from spacy.tokens import Doc
        from spacy.util import get_words_and_spaces

        try:
            words, spaces = get_words_and_spaces(record.words, text)
        except ValueError:
            raise TaskoovError(
                f"{record.place}: the tokens do not spell the text {quote(text)}."
            ) from None
        doc = Doc(nlp.vocab, words=words, spaces=spaces)
    return [token.text for token in doc], [token.idx for token in doc]


def _sentence_starts(words: list[str]) -> Iterator[int]:
    """The first word after a full stop or its like, or after a blank line."""
    ended = False
    for i, word in enumerate(words):
        if ended and word[0].isalnum():
            yield i
            ended = False
        ended = ended or word in _SENTENCE_ENDS or (word.isspace() and word.count("\n") > 1)
