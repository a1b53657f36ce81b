"""From rows of cells to sentences, for CoNLL columns, CSV and workbooks alike."""

from collections.abc import Iterator
from itertools import chain, dropwhile, islice

from spacy_taskoov.corpora import limits
from spacy_taskoov.corpora.files.source import Source
from spacy_taskoov.corpora.findings import quote
from spacy_taskoov.corpora.formats.marks import Marks
from spacy_taskoov.corpora.formats.row_layout import Row, RowLayout
from spacy_taskoov.corpora.formats.tagging import TagReader, check_sentence_length
from spacy_taskoov.corpora.records import Record, cut
from spacy_taskoov.errors import TaskoovError


def read_rows(source: Source, rows: Iterator[Row], separator: str) -> Iterator[Record]:
    """`separator` joins the cells again for messages."""
    head = _sample(dropwhile(lambda row: not any(row[1]), rows))
    if head:
        layout = RowLayout(source, head, separator)
        yield from _SentenceReader(source, layout).read(chain(layout.head, rows))


def _sample(rows: Iterator[Row]) -> list[Row]:
    head, size = [], 0
    for row in islice(rows, limits.SAMPLE_LINES):
        head.append(row)
        size += sum(map(len, row[1])) + len(row[1])
        if size > limits.SAMPLE_CHARACTERS:
            break
    return head


class _SentenceReader:
    """Collects rows until a blank one, a mark or an id ends their sentence."""

    def __init__(self, source: Source, layout: RowLayout) -> None:
        self.source, self.layout, self.columns = source, layout, layout.columns
        self.tags = TagReader(source, layout.tag_counts)
        self.marks = Marks(layout.has_documents or source.is_one_of_many)
        self.pending: list[Row] = []
        self.ids = ("", "")  # Of the document and the sentence.
        self.closed_ids: set[str] = set()

    def read(self, rows: Iterator[Row]) -> Iterator[Record]:
        layout, columns, word = self.layout, self.columns, self.columns.word
        has_ids = columns.sentence is not None or columns.document is not None
        for row in rows:
            line, cells = row
            # Most rows are tokens at a glance. A document mark starts with "-" or "D".
            is_plain = len(cells) == layout.width and cells[word] and cells[0][:1] != "#"
            if not is_plain or cells[word][0] in "-D" or layout.header:
                if layout.is_break(cells):
                    if columns.sentence is None:
                        yield from self._end_sentence()
                    continue
                if layout.marks_document(cells):
                    yield from self._end_sentence()
                if not self._is_token(line, cells):
                    continue
                row = (line, layout.pad(cells))
            if has_ids:
                yield from self._follow_ids(row)
            if columns.counter is not None and self._counts_again(row[1], columns.counter):
                yield from self._end_sentence()
            self.pending.append(row)
            check_sentence_length(self.source, line, len(self.pending))
        yield from self._end_sentence()
        self.tags.finish()

    def _is_token(self, line: int, cells: list[str]) -> bool:
        """Deal with a row that may be a mark, a comment, a repeated header or a mistake."""
        layout = self.layout
        if layout.is_comment(cells, in_sentence=bool(self.pending)):
            if not self.marks.read_comment(" ".join(cells).strip()):
                self.source.note("Comment lines skipped", line, layout.quote_row(cells))
        elif layout.marks_document(cells):
            self.marks.start_document()
        elif layout.is_header_again(cells):
            self.source.note("Repeated headers skipped", line)
        elif not self.pending and (sentence_id := layout.sentence_id(cells)):
            self.marks.sentence_id = sentence_id
        else:
            try:
                return layout.check_token(line, cells)
            except TaskoovError as error:
                self.source.reject(error)
        return False

    def _follow_ids(self, row: Row) -> Iterator[Record]:
        """An empty id cell carries the id above it down."""
        document, sentence = self.ids
        if self.columns.document is not None:
            document = row[1][self.columns.document] or document
        if self.columns.sentence is not None:
            sentence = row[1][self.columns.sentence] or sentence
        if (document, sentence) == self.ids:
            return
        yield from self._end_sentence()
        if document != self.ids[0]:
            self.marks.start_document(document)
            self.closed_ids.clear()
        elif sentence in self.closed_ids:
            kind = "Sentence ids that come again, read as new sentences (were the rows sorted?)"
            self.source.note(kind, row[0], quote(sentence))
        if len(self.closed_ids) < limits.SAMPLE_LINES:
            self.closed_ids.add(sentence)
        self.ids = (document, sentence)
        self.marks.sentence_id = sentence or None

    def _counts_again(self, cells: list[str], counter: int) -> bool:
        if self.columns.sentence is not None or not self.pending:
            return False
        return cells[counter] in ("0", "1") and cells[counter] == self.pending[0][1][counter]

    def _end_sentence(self) -> Iterator[Record]:
        word, label = self.columns.word, self.columns.label
        rows = [
            row for row in self.pending if row[1][word] or (label is not None and row[1][label])
        ]
        self.pending = []
        if not rows:
            return
        record = Record(self.source.name, rows[0][0], [cells[word] for _, cells in rows])
        record.lines = [line for line, _ in rows]
        flags = {
            line: "|".join(cells[i] for i in self.columns.flags).lower()
            for line, cells in rows
            if self.columns.flags
        }
        if self.layout.has_spacing:
            record.spaces = ["nospaceafter" not in flag for flag in flags.values()]
        if label is not None:
            self.tags.label(record, [cells[label].strip() for _, cells in rows], record.lines)
            record.upos = self.columns.upos and record.tags is not None
        ends = (i for i, line in enumerate(record.lines, 1) if "endofsentence" in flags[line])
        if record.words:
            yield from cut(self.marks.stamp(record), ends) if flags else [self.marks.stamp(record)]
