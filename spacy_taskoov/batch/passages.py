"""From records to the Docs that a pipeline labels: one a document, so that a memory spans it."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import get_words_and_spaces

from spacy_taskoov.corpora import Record
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.models.tokenizing import tokenize

_BLANK_LINE = "\n\n"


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
    """A blank line follows each paragraph, and a space each sentence."""
    if len(group) == 1:
        record, doc = group[0]
        return Document(doc, [Passage(record, 0, doc.text if record.text is None else record.text)])
    passages, start, vocab = [], 0, group[0][1].vocab
    words: list[str] = []
    spaces: list[bool] = []
    starts: list[bool | int | None] = []
    for record, doc in group:
        text = doc.text if record.text is None else record.text
        passages.append(Passage(record, start, text))
        if not text:
            continue
        words += (vocab.strings[key] for key in doc.to_array("ORTH").tolist())
        spaces += doc.to_array("SPACY").astype(bool).tolist()
        starts += [True, *[None] * (len(doc) - 1)]
        start += len(text)
        if record.offset is not None or "\n" in text:
            words.append(_BLANK_LINE)
            spaces.append(False)
            starts.append(None)
            start += len(_BLANK_LINE)
        elif not text[-1].isspace():
            spaces[-1] = True
            start += 1
    return Document(Doc(vocab, words, spaces, sent_starts=starts), passages)
