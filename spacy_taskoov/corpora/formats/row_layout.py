"""What the first rows of a file with one token a row show, and so what any of its rows is."""

import re
from collections import Counter
from itertools import islice, pairwise

from spacy_taskoov.corpora import limits
from spacy_taskoov.corpora.files.source import Source
from spacy_taskoov.corpora.findings import quote
from spacy_taskoov.corpora.formats.columns import find_columns, is_header
from spacy_taskoov.corpora.formats.marks import is_docstart, is_document_comment
from spacy_taskoov.corpora.formats.schemes import BLANK_TAGS, is_entity_tag
from spacy_taskoov.corpora.headers import header_key

Row = tuple[int, list[str]]

HEADER_WITHIN = 20
_ID_LINE = re.compile(r"[A-Z_]{2,20}[:=]\s?(?!//)(\S+)")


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


class RowLayout:
    """The header, the width and the columns. `head` is the first rows, less header and titles."""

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
        sample = [self.pad(c) for c in data if len(c) >= least and _filled_width(c) <= self.width]
        self.columns = find_columns(source, self.header, sample)
        label = self.columns.label
        self.tag_counts = Counter(cells[label] for cells in sample if label is not None)
        self._drop_titles()
        self.has_documents = any(self.marks_document(cells) for _, cells in self.head)
        flags = (cells[i].lower() for cells in sample for i in self.columns.flags)
        self.has_spacing = any("nospaceafter" in flag for flag in flags)
        self._has_tagged_breaks = self._are_breaks_tagged(sample)

    def is_break(self, cells: list[str]) -> bool:
        return not any(cells) or (self._has_tagged_breaks and self._is_tagged_break(cells))

    def sentence_id(self, cells: list[str]) -> str | None:
        """The id in a row such as `SENT_ID: 7`."""
        match = _ID_LINE.fullmatch(" ".join(cells).strip())
        return match[1] if match and self.width > 1 and _filled_width(cells) == 1 else None

    def _are_breaks_tagged(self, sample: list[list[str]]) -> bool:
        """A spreadsheet whose O was filled down has no blank rows, but rows with only an O."""
        rows = [cells for _, cells in self.head]
        blank_rows = sum(_is_data(above) and not any(cells) for above, cells in pairwise(rows))
        words = [cells[self.columns.word] for cells in sample]
        breaks = sum(map(self._is_tagged_break, sample))
        # Other files give a row to each space between words or characters.
        are_characters = max(map(len, words), default=0) < 2
        are_spaces = are_characters or breaks < words.count("") or breaks > 0.4 * len(words)
        return breaks > blank_rows and not are_spaces and self.columns.sentence is None

    def _is_tagged_break(self, cells: list[str]) -> bool:
        cells, label = self.pad(cells), self.columns.label
        return not cells[self.columns.word] and "O" in (cells if label is None else [cells[label]])

    def _split_header(self, head: list[Row]) -> tuple[list[str] | None, list[Row]]:
        filled = (i for i, (_, cells) in enumerate(head) if any(cells))
        for i in islice(filled, HEADER_WITHIN):
            cells = head[i][1]
            below = [row for _, row in head[i + 1 : i + 20] if _is_data(row)]
            if is_header(cells, self.source.options) and self._is_as_wide(cells, below):
                for line, title in head[:i]:
                    if any(title):
                        self.source.skip_title(line, self.separator.join(title))
                return cells[: max(map(_filled_width, [cells, *below]))], head[i + 1 :]
            if len(cells) > 1 and "O" in cells:
                break
        return None, head

    def _is_as_wide(self, cells: list[str], below: list[list[str]]) -> bool:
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
            if self._fits(cells, is_sampled=True) or any(map(self._is_known_tag, cells[1:])):
                return
            if not (alone or " " in text or _filled_width(cells) > 1):
                return  # More likely a token that has lost its tag.
            self.source.skip_title(line, self.separator.join(cells))
            self.head[i] = (line, [])
            if len(cells) == self.width and self.columns.label is not None:
                self.tag_counts -= Counter([cells[self.columns.label]])

    def _is_known_tag(self, cell: str) -> bool:
        return (is_entity_tag(cell) and cell != "I") or (bool(cell) and self.tag_counts[cell] > 1)

    def _fits(self, cells: list[str], is_sampled: bool = False) -> bool:
        """Whether the row has the others' width, and a tag that is like theirs.

        `is_sampled` says that the row is part of the sample, so its own tag is no evidence.
        """
        if not _filled_width(cells) <= self.width <= len(cells):
            return False
        if self.columns.label is None:
            return self.columns.counter is None or cells[self.columns.counter].isdecimal()
        tag = cells[self.columns.label]
        if tag in BLANK_TAGS:
            return " " not in cells[self.columns.word]
        if self.tag_counts[tag] > (1 if is_sampled else 0) or is_entity_tag(tag):
            return True
        others = [other for other in self.tag_counts if other != tag and other not in BLANK_TAGS]
        if sum(map(is_entity_tag, others)) * 2 > len(others):
            return tag == tag.upper() and not tag.isdecimal()
        if tag.isdecimal():
            return any(other.isdecimal() for other in others)
        return tag == tag.upper() or not others or any(x != x.upper() for x in others)

    def marks_document(self, cells: list[str]) -> bool:
        if not cells:
            return False
        if cells[0].startswith("#"):
            return is_document_comment(" ".join(cells))
        return is_docstart(cells[0]) or is_docstart(self.pad(cells)[self.columns.word])

    def is_comment(self, cells: list[str], in_sentence: bool) -> bool:
        """A row that starts with `#` may also be a token."""
        if not cells[0].startswith("#"):
            return False
        if self.marks_document(cells) or re.match(r"##+ \S", cells[0]):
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
        return not in_sentence or " ".join(cells).startswith("# ")

    def is_header_again(self, cells: list[str]) -> bool:
        word = self.columns.word
        if not self.header or cells[word : word + 1] != self.header[word : word + 1]:
            return False
        return list(map(header_key, self.pad(cells))) == list(map(header_key, self.header))

    def check_token(self, line: int, cells: list[str]) -> bool:
        """Raise if the row has the wrong width, and return whether to keep it."""
        word, label = self.columns.word, self.columns.label
        is_too_wide = len(cells) == self.width + 1
        if is_too_wide and self.separator in ",;|" and not any(cells[word : word + 2]):
            cells[word : word + 2] = [self.separator]  # The separator as a token, with no quotes.
        least = max(word, label or 0) + 1 if self.header else self.width
        if len(cells) < least or _filled_width(cells) > self.width:
            raise self.source.error(
                line,
                f"expected {self.width} columns like the other rows, but found {len(cells)}: "
                f"{self.quote_row(cells)}. Mend the row, or start it with '# ' if it is a comment.",
            )
        if cells[word] or (label is not None and cells[label] not in BLANK_TAGS):
            return True  # A blank word is dropped after the tags around it are read.
        self.source.note("Rows with no word skipped", line, self.quote_row(cells))
        return self.columns.sentence is not None and bool(self.pad(cells)[self.columns.sentence])

    def pad(self, cells: list[str]) -> list[str]:
        return cells[: self.width] + [""] * (self.width - len(cells))

    def quote_row(self, cells: list[str]) -> str:
        return quote(self.separator.join(cells))
