"""CSV, with commas, semicolons, bars or tabs between its cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain

from spacy_taskoov.corpora import limits
from spacy_taskoov.corpora.files.source import Source
from spacy_taskoov.corpora.findings import quote
from spacy_taskoov.corpora.formats.row_layout import Row
from spacy_taskoov.corpora.formats.tables import (
    SAMPLE_ROWS,
    has_header,
    has_token_header,
    read_table,
    text_header,
)
from spacy_taskoov.corpora.records import Record

_SEPARATORS = "\t;,|"  # Among equals, the first is taken.
# The line by which Excel names the separator, or a Markdown fence around the table.
_NO_ROW = re.compile(r"sep=|```\w*", re.IGNORECASE)


def is_csv(source: Source) -> bool:
    """Tokens between tabs are left to the CoNLL reader, to which a quote is just a character."""
    separator = find_separator(source)
    rows = sample_rows(source, separator)
    if separator == "\t":
        return text_header(source, rows) is not None
    return has_header(source, rows) or _evenness(rows) > 0.6


def read_csv(source: Source) -> Iterator[Record]:
    separator = find_separator(source)
    source.findings.detect("separator", quote(separator))
    return read_table(source, csv_rows(source, separator), separator)


def find_separator(source: Source) -> str:
    """The one that gives a header, or else splits the most rows alike."""
    present = [each for each in _SEPARATORS if each in "".join(source.head[:SAMPLE_ROWS])]
    if len(present) < 2:
        return present[0] if present else ","
    return max(present, key=lambda separator: _rank(source, separator))


def _rank(source: Source, separator: str) -> tuple[bool, int, bool, int]:
    rows = [row for row in sample_rows(source, separator) if any(row)]
    at = text_header(source, rows)
    gives_header = has_token_header(source, rows) or (at is not None and len(rows[at]) > 1)
    widths = [len(row) for row in rows if len(row) > 1 and not row[0].startswith("# ")]
    alike = len(widths) + widths.count(_usual_width(rows))  # Those of the usual width count twice.
    # A comma or a bar with a space after it is more likely part of a cell.
    text = "\n".join(source.head[:SAMPLE_ROWS])
    unspaced = text.count(separator) - text.count(f"{separator} ")
    return gives_header, alike, separator == "\t" and alike > 0, unspaced


def sample_rows(source: Source, separator: str) -> list[list[str]]:
    """Each line is read alone, so that a stray quote spoils no other."""
    lines = ("" if _is_no_row(x, separator) else x[:100_000] for x in source.head[:SAMPLE_ROWS])
    rows = (next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in lines)
    return [[cell.strip(" ") for cell in row] for row in rows]


def _is_no_row(line: str, separator: str) -> bool:
    return _NO_ROW.fullmatch(line.rstrip(separator)) is not None


def _usual_width(rows: list[list[str]]) -> int:
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(widths, key=widths.__getitem__, default=1)


def _evenness(rows: list[list[str]]) -> float:
    """The share of rows that split like the others, and are not really split by whitespace."""
    width = _usual_width(rows)
    rows = [row for row in rows if any(row) and not row[0].startswith("# ")]
    even = (row for row in rows if len(row) == width > 1 and "\t" not in "".join(row).strip())
    return sum(any(" " not in cell for cell in row[1:]) for row in even) / max(1, len(rows))


def csv_rows(source: Source, separator: str) -> Iterator[Row]:
    sample = sample_rows(source, separator)
    width = _usual_width(sample)
    header = text_header(source, sample)  # Offsets count the spaces around a whole text.
    padded = header is None or f"{separator} " in source.head[header]
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_CHARACTERS))
    lines = source.lines()
    for number, line in lines:
        cells = line.split(separator)
        if '"' in line and not (len(cells) == width and _has_bare_quote(cells)):
            # A quoted cell may run over several lines, which the reader takes as it needs them.
            first = line.rstrip() if padded else line
            following = (text + "\n" for text in chain([first], (text for _, text in lines)))
            reader = csv.reader(
                following, delimiter=separator, skipinitialspace=padded, strict=True
            )
            try:
                cells = next(reader)
            except csv.Error as error:
                message = f"a quoted cell is not closed properly ({error}): {quote(line)}"
                if reader.line_num > 1:
                    message += f". It runs to line {number + reader.line_num - 1}."
                source.reject(source.error(number, message))
                continue
        if line.isspace() or _is_no_row(line, separator):
            cells = []
        yield number, [cell.strip(" \t") for cell in cells] if padded else cells


def _has_bare_quote(cells: list[str]) -> bool:
    """A script that joins cells without quoting them leaves the token `"` as it is."""
    return "".join(cells[:-1]).count('"') % 2 == 1 and '"' not in cells[-1]
