"""A CSV file or a workbook with a column of names, and perhaps one of their labels."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from spacy_taskoov.corpora.findings import quote
from spacy_taskoov.corpora.formats.delimited import csv_rows, sample_rows
from spacy_taskoov.corpora.formats.rows import Row
from spacy_taskoov.corpora.formats.workbook import is_workbook, sheet_rows
from spacy_taskoov.corpora.label_names import header_key
from spacy_taskoov.corpora.source import Source

_NAME_HEADER = re.compile(r"(name|term|pattern|phrase|keyword|text|word|title)s?|entity|entities")
_OTHER_NAME_HEADER = re.compile(r"\w+name")  # Such as "Drug name".
_LABEL_HEADER = re.compile(r"(entity|ent|ner)?(label|type|category|class|tag|kind|group)s?")
_NUMBER = re.compile(r"[\d\s.,%+-]*")
_HEADER_WITHIN = 5  # Rows. A title may stand above it.
_SAMPLE_ROWS = 1000
_MOST_UNNAMED_LABELS = 20  # A column with no header and more values than this holds no labels.


def is_name_table(source: Source) -> bool:
    """A comma alone does not make a table, since names have commas too."""
    if is_workbook(source) or {".csv", ".tsv"} & set(map(str.lower, source.path.suffixes)):
        return True
    separator = _separator(source)
    rows = sample_rows(source, separator) if separator else []
    has_header = any(len(cells) > 1 and _named_columns(cells) for cells in rows[:1])
    return has_header or separator == "\t"


def read_name_table(source: Source) -> Iterator[tuple[int, str, str]]:
    """Each name with its line and its label, which may be empty."""
    if is_workbook(source):
        headed = [_has_header(rows) for _, rows in sheet_rows(source)]
        for has_header, (part, rows) in zip(headed, sheet_rows(source), strict=True):
            if has_header or not any(headed):
                yield from _read_rows(part, rows)
            else:
                part.note("Sheets with no header, skipped", None)
    elif separator := _separator(source):
        yield from _read_rows(source, csv_rows(source, separator))
    else:  # One column, in which a comma may lack its quotes.
        rows = ((line, [", ".join(filter(None, cells))]) for line, cells in csv_rows(source, ","))
        yield from _read_rows(source, rows)


def _separator(source: Source) -> str | None:
    """The one that splits most rows, or a header."""
    for separator in "\t;|,":
        rows = [cells for cells in sample_rows(source, separator) if any(cells)]
        is_named = any(len(cells) > 1 and _named_columns(cells) for cells in rows[:_HEADER_WITHIN])
        if is_named or 2 * sum(len(cells) > 1 for cells in rows) > len(rows):
            return separator
    return None


def _has_header(rows: Iterator[Row]) -> bool:
    return _find_header([cells for _, cells in islice(_filled(rows), _SAMPLE_ROWS)]) is not None


def _filled(rows: Iterator[Row]) -> Iterator[Row]:
    return (row for row in rows if any(map(str.strip, row[1])) and row[1][0][:3] != "```")


def _find_header(rows: list[list[str]]) -> tuple[int, int | None, int | None] | None:
    """The header's row, and its columns of names and of labels. Titles above it fill one cell."""
    top = rows[:_HEADER_WITHIN]
    wide = [i for i, cells in enumerate(top) if sum(map(bool, cells)) > 1]
    plain = [i for i, cells in enumerate(top) if not i or header_key("".join(cells)) == "name"]
    for at in wide[:1] or plain[::-1]:
        if columns := _named_columns(rows[at], rows[at + 1 :]):
            return at, *columns
    return None


def _read_rows(source: Source, rows: Iterator[Row]) -> Iterator[tuple[int, str, str]]:
    rows = _filled(rows)
    head = list(islice(rows, _SAMPLE_ROWS))
    at, name, label = _find_header([cells for _, cells in head]) or (-1, None, None)
    for line, cells in head[: max(at, 0)]:
        source.note("Title lines skipped", line, quote("".join(cells)))
    if not (head := head[at + 1 :]):
        return
    if name is None:
        name, label = _guess_columns([cells for _, cells in head], label)
    about = f"names in column {name + 1}" + ("" if label is None else f", labels in {label + 1}")
    source.findings.detect("columns", about)
    for line, cells in chain(head, rows):
        if text := _cell(cells, name):
            yield line, text, "" if label is None else _cell(cells, label)
        else:
            source.note("Rows with no name, skipped", line, quote(cells))


def _named_columns(
    cells: Sequence[str], below: Sequence[Sequence[str]] = ()
) -> tuple[int | None, int | None] | None:
    """The columns of the names and the labels, if this row is a header that has either."""
    # A cell that recurs below is a label, such as NAME, and no header.
    recurs = [any(_cell(row, i) == cell for row in below) for i, cell in enumerate(cells)]
    keys = ["" if recurs[i] else header_key(cell[:100]) for i, cell in enumerate(cells)]

    def first(header: re.Pattern[str]) -> int | None:
        return next((i for i, key in enumerate(keys) if header.fullmatch(key)), None)

    name, label = first(_NAME_HEADER), first(_LABEL_HEADER) if len(cells) > 1 else None
    name = first(_OTHER_NAME_HEADER) if name is None else name
    return None if name is None and label is None else (name, label)


def _guess_columns(rows: Sequence[Sequence[str]], label: int | None) -> tuple[int, int | None]:
    """Names are the first column with many different words, and labels one with few."""
    columns = [{_cell(cells, i) for cells in rows} for i in range(max(map(len, rows)))]
    sizes = [sum(not _NUMBER.fullmatch(cell) for cell in column) for column in columns]
    others = [i for i in range(len(sizes)) if i != label] or [0]
    most = max(sizes[i] for i in others)
    name = next(i for i in others if 2 * sizes[i] > most or not most)
    if label is None:
        few = (i for i, size in enumerate(sizes) if 0 < size <= _MOST_UNNAMED_LABELS and i != name)
        label = next((i for i in few if sizes[i] < len(rows) or len(sizes) == 2), None)
    return name, label


def _cell(cells: Sequence[str], column: int) -> str:
    return cells[column].strip() if column < len(cells) else ""
