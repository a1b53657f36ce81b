"""CSV, with commas, semicolons, bars or tabs between its cells."""

import csv
from collections import Counter
from collections.abc import Iterator
from itertools import chain

from spacy_taskoov.corpora import limits
from spacy_taskoov.corpora.files.source import Source
from spacy_taskoov.corpora.findings import quote
from spacy_taskoov.corpora.formats.columns import is_header
from spacy_taskoov.corpora.formats.rows import HEADER_WITHIN, Row
from spacy_taskoov.corpora.formats.tables import SAMPLE_ROWS, read_table, text_header
from spacy_taskoov.corpora.records import Record

_SEPARATORS = "\t;,|"  # Among equals, the first is taken.


def is_csv(source: Source) -> bool:
    """Tokens between tabs are left to the CoNLL reader, to which a quote is just a character."""
    separator = find_separator(source)
    rows = sample_rows(source, separator)
    if text_header(source, rows) is not None:
        return True
    if separator == "\t":
        return False
    if any(is_header(row, source.options) for row in rows[:HEADER_WITHIN]):
        return True
    return _evenness(rows) > 0.6


def read_csv(source: Source) -> Iterator[Record]:
    separator = find_separator(source)
    source.findings.detect("separator", quote(separator))
    return read_table(source, csv_rows(source, separator), separator)


def find_separator(source: Source) -> str:
    """The one that gives a header, or else splits the most rows alike."""
    lines = source.head[:SAMPLE_ROWS]

    def rank(separator: str) -> tuple[bool, float, bool, float]:
        rows = [row for row in sample_rows(source, separator) if any(row)]
        texts = text_header(source, rows)
        named = any(is_header(row, source.options) for row in rows[:HEADER_WITHIN])
        rows, width = [row for row in rows if not row[0].startswith("# ")], _usual_width(rows)
        even = sum((len(row) > 1) + (len(row) == width > 1) for row in rows)
        # A comma or a bar with a space after it is more likely part of a cell.
        tight = sum(line.count(separator) - line.count(f"{separator} ") for line in lines)
        is_tab = separator == "\t" and even > 0
        return named or (texts is not None and len(rows[texts]) > 1), even, is_tab, tight

    present = [each for each in _SEPARATORS if any(each in line for line in lines)]
    return max(present, key=rank) if len(present) > 1 else next(iter(present), ",")


def sample_rows(source: Source, separator: str) -> list[list[str]]:
    """Each line is read alone, so that a stray quote spoils no other."""
    lines = (line[:100_000] for line in source.head[:SAMPLE_ROWS])
    rows = (next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in lines)
    return [[cell.strip(" ") for cell in row] for row in rows]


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
            following = (
                text + "\n"
                for _, text in chain([(number, line.rstrip() if padded else line)], lines)
            )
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
        if line.isspace() or line.rstrip(separator).lower() == f"sep={separator}".rstrip(separator):
            cells = []
        yield number, [cell.strip(" \t") for cell in cells] if padded else cells


def _has_bare_quote(cells: list[str]) -> bool:
    """A script that joins cells without quoting them leaves the token `"` as it is."""
    return "".join(cells[:-1]).count('"') % 2 == 1 and '"' not in cells[-1]
