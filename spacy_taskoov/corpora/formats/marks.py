"""Lines that are not tokens: document marks, sentence ids and comments."""

import re

from spacy_taskoov.corpora.records import Record

_DOCSTART = re.compile(r"-+doc[-_ ]?start-*(?![a-z])|docstart\b", re.IGNORECASE)
_NEWDOC = re.compile(
    r"#\s*(?:new_?doc(?:[\s_]+id)?|begin document)\b\s*[=:]?\s*(.*)", re.IGNORECASE
)
_DOC_ID = re.compile(r"#\s*(?:\w+:)?doc(?:ument)?[_ ]?id\s*[=:]\s*(.*)", re.IGNORECASE)
_SENTENCE_ID = re.compile(r"#\s*(?:sent(?:ence)?[_ ]?)?id(?:\s*[=:]\s*|\s+)(\S+)", re.IGNORECASE)


def is_docstart(cell: str) -> bool:
    """A bare `docstart` in lower case is left to be a word."""
    return bool(_DOCSTART.match(cell)) and (cell[0] == "-" or cell.isupper())


def is_document_comment(text: str) -> bool:
    return bool(_NEWDOC.match(text) or _DOC_ID.match(text))


class Marks:
    """Collects the marks above a sentence, and stamps them on its record.

    Until a file shows a document mark, each sentence is a document of its own. `has_documents`
    says that one is known to be coming, so that the sentences before it belong together.
    """

    def __init__(self, has_documents: bool) -> None:
        self.sentence_id: str | None = None
        self._document_id: str | int | None = None
        self._has_documents = has_documents
        self._starts_document = True

    def start_document(self, document_id: str | int | None = None) -> None:
        self._has_documents = self._starts_document = True
        self._document_id = document_id

    def read_comment(self, text: str) -> bool:
        """Take what a `#` line says, and return whether it was a mark."""
        if match := _NEWDOC.match(text):
            self.start_document(match[1].strip() or None)
        elif match := _DOC_ID.match(text):
            # Such an id is repeated above every sentence of its document.
            if match[1].strip() != self._document_id:
                self.start_document(match[1].strip())
        elif match := _SENTENCE_ID.match(text):
            self.sentence_id = match[1]
        return bool(match)

    def stamp(self, record: Record) -> Record:
        record.starts_document = self._starts_document or not self._has_documents
        record.document_id = self._document_id
        if self.sentence_id is not None:
            record.id = self.sentence_id
        self.sentence_id, self._starts_document = None, False
        return record
