"""From records to the Docs that a pipeline labels: one a document, so that a memory spans it."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import get_words_and_spaces

from spacy_taskoov.corpora import Record
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.models.tokenizing import tokenize


class Passage(NamedTuple):
    """A record, and the characters of its document's Doc that it takes."""

    record: Record
    start: int
    text: str


class Document(NamedTuple):
    doc: Doc
    passages: list[Passage]


def make_documents(
    nlp: Language, records: Iterable[Record], faults: list[str]
) -> Iterator[Document]:
    """A record that cannot become tokens is left out, and added to `faults`."""
    group: list[tuple[Record, Doc]] = []
    for record in records:
        if record.starts_document and group:
            yield _join(group)
            group = []
        try:
            group.append((record, _tokenize(nlp, record)))
        except TaskoovError as error:
            faults.append(f"{record.place}: {error}")
    if group:
        yield _join(group)


def _tokenize(nlp: Language, record: Record) -> Doc:
    text, words, spaces = record.text, record.words, record.spaces
    if text is not None and len(text) > nlp.max_length:
        raise TaskoovError(
            f"the text has {len(text):,} characters, more than the limit of {nlp.max_length:,}. "
            "Split it."
        )
    if text is not None and words:
        words, spaces = get_words_and_spaces(words, text)
    elif text is not None:
        return tokenize(nlp, text)
    elif words and spaces is None:
        spaces = [True] * (len(words) - 1) + [False]
    return Doc(nlp.vocab, words=words or [], spaces=spaces)


def _join(group: list[tuple[Record, Doc]]) -> Document:
    passages, start = [], 0
    for record, doc in group:
        text = doc.text if record.text is None else record.text
        passages.append(Passage(record, start, text))
        start += len(text) + (bool(text) and not text[-1].isspace())
    if len(group) == 1:
        return Document(group[0][1], passages)
    parts = [doc for _, doc in group if len(doc)]
    words = [token.text for doc in parts for token in doc]
    spaces: list[bool] = []
    starts: list[bool | int | None] = []
    for doc in parts:
        spaces += doc.to_array("SPACY").astype(bool).tolist()
        spaces[-1] = spaces[-1] or not doc[-1].text[-1].isspace()
        starts += [True, *[None] * (len(doc) - 1)]
    return Document(Doc(group[0][1].vocab, words, spaces, sent_starts=starts), passages)
