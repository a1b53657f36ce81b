"""From rows of cells to sentences, for CoNLL columns, CSV and workbooks alike."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, dropwhile, islice, pairwise

from spacy_taskoov.corpora import limits
from spacy_taskoov.corpora.files.source import Source
from spacy_taskoov.corpora.findings import quote
from spacy_taskoov.corpora.formats.columns import find_columns, is_header
from spacy_taskoov.corpora.formats.marks import Marks, is_docstart, is_document_comment
from spacy_taskoov.corpora.formats.schemes import BLANK_TAGS, is_entity_tag
from spacy_taskoov.corpora.formats.tagging import TagReader, check_sentence_length
from spacy_taskoov.corpora.label_names import header_key
from spacy_taskoov.corpora.records import Record, cut
from spacy_taskoov.errors import TaskoovError

Row = tuple[int, list[str]]

HEADER_WITHIN = 20
_ID_LINE = re.compile(r"[A-Z_]{2,20}[:=]\s?(?!//)(\S+)")


def read_rows(source: Source, rows: Iterator[Row], separator: str) -> Iterator[Record]:
    """`separator` joins the cells again for messages."""
    head = _sample(dropwhile(lambda row: not any(row[1]), rows))
    if head:
        yield from _Table(source, head, separator).read(rows)


def _sample(rows: Iterator[Row]) -> list[Row]:
    head, size = [], 0
    for row in islice(rows, limits.SAMPLE_LINES):
        head.append(row)
        size += sum(map(len, row[1])) + len(row[1])
        if size > limits.SAMPLE_CHARACTERS:
            break
    return head


def _is_data(cells: list[str]) -> bool:
    return any(cells) and not cells[0].startswith("#") and not any(map(is_docstart, cells[:2]))


def _filled_width(cells: list[str]) -> int:
    return max((i + 1 for i, cell in enumerate(cells) if cell), default=0)


def _usual_width(rows: list[list[str]]) -> int:
    tagged = [cells for cells in rows if len(cells) > 1 and any(map(is_entity_tag, cells))]
    rows = tagged if len(tagged) * 2 >= len(rows) else rows
    rows = [cells for cells in rows if not _ID_LINE.fullmatch(" ".join(cells))] or rows
    width = Counter(map(len, rows)).most_common(1)[0][0]
    return max(_filled_width(cells) for cells in rows if len(cells) == width)


class _Table:
    """The layout that a file's first rows show, and the sentence being collected."""

    def __init__(self, source: Source, head: list[Row], separator: str) -> None:
        self.source, self.separator = source, separator
        self.header, self.head = self._split_header(head)
        data = [cells for _, cells in self.head if _is_data(cells)]
        data = data or [cells for _, cells in self.head if any(cells)]
        self.width = len(self.header) if self.header else _usual_width(data)
        if self.width > limits.COLUMNS:
            raise source.error(None, f"has more than the limit of {limits.COLUMNS:,} columns.")
        even = sum(len(cells) == self.width for cells in data) * 2 > len(data) or self.header
        tagged = sum(any(map(is_entity_tag, cells[1:])) for cells in data) * 2 > len(data)
        if source.options.task and separator == " " and self.width > 3 and not (even or tagged):
            raise source.unknown_format("it looks like plain text, with no labels")
        least = 0 if self.header else self.width
        sample = [self._pad(c) for c in data if len(c) >= least and _filled_width(c) <= self.width]
        self.columns = find_columns(source, self.header, sample)
        label = self.columns.label
        self.seen = Counter(cells[label] for cells in sample if label is not None)
        self._drop_titles()
        self.tags = TagReader(source, self.seen)
        marked = any(self._marks_document(cells) for _, cells in self.head)
        self.marks = Marks(marked or source.is_one_of_many)
        self.spaced = any(
            "nospaceafter" in c[i].lower() for c in sample for i in self.columns.flags
        )
        self.has_tagged_breaks = self._are_breaks_tagged(sample)
        self.pending: list[Row] = []
        self.ids: tuple[str, str] = ("", "")
        self.closed_ids: set[str] = set()

    def read(self, rest: Iterator[Row]) -> Iterator[Record]:
        columns, width, word = self.columns, self.width, self.columns.word
        has_ids = columns.sentence is not None or columns.document is not None
        for row in chain(self.head, rest):
            cells = row[1]
            plain = len(cells) == width and cells[word] and cells[0][:1] != "#"
            if not plain or cells[word][0] in "-D" or self.header:
                if not any(cells) or (self.has_tagged_breaks and self._is_tagged_break(cells)):
                    if columns.sentence is None:
                        yield from self._end_sentence()
                    continue
                if self._marks_document(cells):
                    yield from self._end_sentence()
                try:
                    if not self._is_token(row):
                        continue
                except TaskoovError as error:
                    self.source.reject(error)
                    continue
                row = (row[0], self._pad(cells))
            if has_ids:
                yield from self._follow_ids(row)
            if columns.counter is not None and self._counts_again(row[1][columns.counter]):
                yield from self._end_sentence()
            self.pending.append(row)
            check_sentence_length(self.source, row[0], len(self.pending))
        yield from self._end_sentence()
        self.tags.finish()

    def _are_breaks_tagged(self, sample: list[list[str]]) -> bool:
        """A spreadsheet whose O was filled down has no blank rows, but rows with only an O."""
        rows = [cells for _, cells in self.head]
        blank_rows = sum(_is_data(above) and not any(cells) for above, cells in pairwise(rows))
        words = [cells[self.columns.word] for cells in sample]
        breaks = sum(map(self._is_tagged_break, sample))
        # Other files give a row to each space between words or characters.
        are_spaces = (
            breaks < words.count("")
            or breaks > 0.4 * len(words)
            or max(map(len, words), default=0) < 2
        )
        return breaks > blank_rows and not are_spaces and self.columns.sentence is None

    def _is_tagged_break(self, cells: list[str]) -> bool:
        cells, label = self._pad(cells), self.columns.label
        return not cells[self.columns.word] and "O" in (cells if label is None else [cells[label]])

    def _split_header(self, head: list[Row]) -> tuple[list[str] | None, list[Row]]:
        filled = (i for i, (_, cells) in enumerate(head) if any(cells))
        for i in islice(filled, HEADER_WITHIN):
            cells = head[i][1]
            below = [row for _, row in head[i + 1 : i + 20] if _is_data(row)]
            if is_header(cells, self.source.options) and self._heads(cells, below):
                for line, title in head[:i]:
                    if any(title):
                        self._skip_title(line, title)
                return cells[: max(map(_filled_width, [cells, *below]))], head[i + 1 :]
            if len(cells) > 1 and "O" in cells:
                break
        return None, head

    def _heads(self, cells: list[str], below: list[list[str]]) -> bool:
        """A title such as `Word and tag list` has the words of a header, but not its width."""
        return self.separator != " " or not below or len(cells) == _usual_width(below)

    def _drop_titles(self) -> None:
        """Above the first token of a file with no header, skip lines that hold no tag."""
        if self.header:
            return
        for i, (line, cells) in enumerate(self.head[:HEADER_WITHIN]):
            text = self.separator.join(cells[: _filled_width(cells)])
            if not _is_data(cells) or _ID_LINE.fullmatch(text):
                if cells and cells[0].startswith("#") and self._fits(cells):
                    return
                continue
            alone = not any(self.head[i + 1][1]) if i + 1 < len(self.head) else False
            if self._fits(cells, once=True) or any(map(self._is_known_tag, cells[1:])):
                return
            if not (alone or " " in text or _filled_width(cells) > 1):
                return  # More likely a token that has lost its tag.
            self._skip_title(line, cells)
            self.head[i] = (line, [])
            if len(cells) == self.width and self.columns.label is not None:
                self.seen -= Counter([cells[self.columns.label]])

    def _skip_title(self, line: int, cells: list[str]) -> None:
        self.source.note("Title lines skipped", line, self._quote(cells))

    def _is_known_tag(self, cell: str) -> bool:
        return (is_entity_tag(cell) and cell != "I") or (bool(cell) and self.seen[cell] > 1)

    def _fits(self, cells: list[str], once: bool = False) -> bool:
        """Whether the row has the others' width, and a tag that is like theirs.

        `once` says that the row is part of the sample, so its own tag is no evidence.
        """
        if not _filled_width(cells) <= self.width <= len(cells):
            return False
        if self.columns.label is None:
            return self.columns.counter is None or cells[self.columns.counter].isdecimal()
        tag = cells[self.columns.label]
        if tag in BLANK_TAGS:
            return " " not in cells[self.columns.word]
        if self.seen[tag] > once or is_entity_tag(tag):
            return True
        others = [other for other in self.seen if other != tag and other not in BLANK_TAGS]
        if sum(map(is_entity_tag, others)) * 2 > len(others):
            return tag == tag.upper() and not tag.isdecimal()
        if tag.isdecimal():
            return any(other.isdecimal() for other in others)
        return tag == tag.upper() or not others or any(x != x.upper() for x in others)

    def _marks_document(self, cells: list[str]) -> bool:
        if not cells:
            return False
        if cells[0].startswith("#"):
            return is_document_comment(" ".join(cells))
        return is_docstart(cells[0]) or is_docstart(self._pad(cells)[self.columns.word])

    def _is_token(self, row: Row) -> bool:
        """Deal with a row that may be a mark, a comment, a repeated header or a mistake."""
        line, cells = row
        text = " ".join(cells).strip()
        if cells[0].startswith("#") and self._is_comment(cells):
            if not self.marks.read_comment(text):
                self.source.note("Comment lines skipped", line, self._quote(cells))
        elif self._marks_document(cells):
            self.marks.start_document()
        elif self.header and self._is_header_again(cells):
            self.source.note("Repeated headers skipped", line)
        elif (
            self.width > 1
            and not self.pending
            and _filled_width(cells) == 1
            and (match := _ID_LINE.fullmatch(text))
        ):
            self.marks.sentence_id = match[1]
        else:
            return self._check_token(line, cells)
        return False

    def _is_comment(self, cells: list[str]) -> bool:
        if self._marks_document(cells) or re.match(r"##+ \S", cells[0]):
            return True
        if self.columns.word != 0:
            glued = cells[0][1:2].strip() or self.columns.label == 0  # `#7`, `#N/A` or a tag.
            return not (cells[0][1:].isdecimal() or glued and self._fits(cells))
        if _filled_width(cells) <= self.width <= len(cells):
            if self.separator == " " and cells[0] == "#":
                return not self._fits(cells) or cells[2:3] == ["="]
            return cells[0].startswith("# ") and not self._fits(cells)
        if len(cells) > 1 and is_entity_tag(cells[-1]) and "=" not in cells:
            return False
        return not self.pending or " ".join(cells).startswith("# ")

    def _is_header_again(self, cells: list[str]) -> bool:
        assert self.header is not None
        word = self.columns.word
        same_word = cells[word : word + 1] == self.header[word : word + 1]
        return same_word and list(map(header_key, self._pad(cells))) == list(
            map(header_key, self.header)
        )

    def _check_token(self, line: int, cells: list[str]) -> bool:
        word, label = self.columns.word, self.columns.label
        if (
            len(cells) == self.width + 1
            and self.separator in ",;|"
            and not any(cells[word : word + 2])
        ):
            cells[word : word + 2] = [self.separator]  # The separator as a token, with no quotes.
        least = max(word, label or 0) + 1 if self.header else self.width
        if len(cells) < least or _filled_width(cells) > self.width:
            raise self.source.error(
                line,
                f"expected {self.width} columns like the other rows, but found {len(cells)}: "
                f"{self._quote(cells)}. Mend the row, or start it with '# ' if it is a comment.",
            )
        if cells[word] or (label is not None and cells[label] not in BLANK_TAGS):
            return True  # A blank word is dropped once the tags around it are read.
        self.source.note("Rows with no word skipped", line, self._quote(cells))
        return self.columns.sentence is not None and bool(self._pad(cells)[self.columns.sentence])

    def _follow_ids(self, row: Row) -> Iterator[Record]:
        """An empty id cell carries the id above it down."""
        document, sentence = (
            (row[1][column] if column is not None else "") or above
            for column, above in zip(
                (self.columns.document, self.columns.sentence), self.ids, strict=True
            )
        )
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

    def _counts_again(self, number: str) -> bool:
        assert self.columns.counter is not None
        if self.columns.sentence is not None or not self.pending:
            return False
        return number in ("0", "1") and number == self.pending[0][1][self.columns.counter]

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
        if self.spaced:
            record.spaces = ["nospaceafter" not in flag for flag in flags.values()]
        if label is not None:
            self.tags.label(record, [cells[label].strip() for _, cells in rows], record.lines)
            record.upos = self.columns.upos and record.tags is not None
        ends = (i for i, line in enumerate(record.lines, 1) if "endofsentence" in flags[line])
        if record.words:
            yield from cut(self.marks.stamp(record), ends) if flags else [self.marks.stamp(record)]

    def _pad(self, cells: list[str]) -> list[str]:
        return cells[: self.width] + [""] * (self.width - len(cells))

    def _quote(self, cells: list[str]) -> str:
        return quote(self.separator.join(cells))
