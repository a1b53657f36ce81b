"""Names in a table: a CSV file, a workbook, or JSON that has rows of names."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from spacy_taskoov.corpora import limits
from spacy_taskoov.corpora.files.source import Source
from spacy_taskoov.corpora.findings import quote
from spacy_taskoov.corpora.formats.delimited import csv_rows, find_separator, sample_rows
from spacy_taskoov.corpora.formats.row_layout import Row
from spacy_taskoov.corpora.formats.workbook import is_workbook, sheets
from spacy_taskoov.corpora.headers import header_key
from spacy_taskoov.corpora.names.columns import (
    NameColumns,
    describe_column,
    find_header,
    find_name_columns,
    is_name_header,
    joined_cells,
    likeliest_columns,
)

Entry = tuple[int, str, str]  # A name's line, the name, and its label, which may be empty.

_SAMPLE_ROWS = 1000
_MOST_LABELS = 20  # A column with more values holds no labels, unless it is called `label`.
_QUOTED_FORMULA = re.compile(r"^'(?=[=+@-])")  # So that a spreadsheet takes it for text.
_BETWEEN_SYNONYMS = re.compile(r"[|;\n]")
_LIST_COMMA = re.compile(r",(?!\d| ?(?:Inc|Ltd|LLC|Jr|Sr)\b)")


def is_name_table(source: Source) -> bool:
    """A comma alone does not make a text file a table, since names have commas too."""
    if {".csv", ".tsv"} & set(map(str.lower, source.path.suffixes)):
        return True
    separator = find_separator(source)
    rows = [cells for cells in sample_rows(source, separator) if any(cells)]
    split = [cells for cells in rows if len(cells) > 1]
    if rows and len(rows[0]) > 1 and is_name_header(rows[0], rows[1:], _asked_for(source)):
        return True
    if 2 * len(split) <= len(rows):
        return False
    if separator == "\t":
        return True
    # As in `Odalie,F,701`, but not in `Velm, Oda` or `1,2-dichloroethane`.
    in_name = re.compile(rf"{re.escape(separator)} |\d,\d+\S*[a-z]")
    lines = [line for line in source.head[: len(rows)] if separator in line]
    are_cells = 2 * sum(not in_name.search(line) for line in lines) > len(lines)
    return are_cells and (
        bool(_asked_for(source)) or len(likeliest_columns(source, [], split)) == 1
    )


def read_name_table(source: Source) -> Iterator[Entry]:
    if is_workbook(source):
        for sheet, rows in sheets(source, lambda top: _find_header(source, top) is not None):
            yield from _read_rows(sheet, rows)
        return
    separator = find_separator(source)
    sample = [cells for cells in sample_rows(source, separator) if any(cells)]
    rows = csv_rows(source, separator)
    if _is_one_column(source, sample, separator):  # In which a comma may lack its quotes.
        rows = ((line, [", ".join(filter(None, cells))]) for line, cells in csv_rows(source, ","))
    yield from _read_rows(source, rows)


def read_json_names(source: Source, values: Iterable[tuple[int, Any]]) -> Iterator[Entry]:
    """Objects or lists that are a table's rows, or one object that maps labels or ids to names."""
    values = iter(values)
    head = list(islice(values, _SAMPLE_ROWS))
    line, first = head[0]
    if len(head) == 1 and isinstance(first, dict) and not _is_row(first):
        yield from _read_mapping(source, line, first)
        return
    keys = None
    if all(isinstance(value, dict) for _, value in head):
        keys = list(dict.fromkeys(key for _, value in head for key in value))[: limits.COLUMNS]
    rows = ((n, _cells(source, n, value, keys)) for n, value in chain(head, values))
    yield from _read_rows(source, rows, keys)


def _read_mapping(source: Source, line: int, mapping: dict[str, Any]) -> Iterator[Entry]:
    names, objects = _lists(mapping, str), _lists(mapping, dict)
    if tables := _lists(mapping, list):  # Rows, perhaps beside the list of their columns.
        rows = [_cells(source, line, row, None) for row in tables.popitem()[1]]
        header = next((own for own in names.values() if len(own) == len(rows[0])), None)
        yield from _read_rows(source, ((line, cells) for cells in rows), header)
    elif len(objects) == 1:
        yield from read_json_names(source, ((line, row) for row in objects.popitem()[1]))
    elif objects:
        labelled = ({"label": key} | row for key, own in objects.items() for row in own)
        yield from read_json_names(source, ((line, row) for row in labelled))
    elif len(names) > _MOST_LABELS:  # Each key is a name, with its synonyms.
        yield from ((line, name, "") for key, own in names.items() for name in (key, *own))
    elif names:
        for key, own in names.items():
            label = key if len(names) > 1 or key.isupper() else ""
            yield from ((line, name, label) for name in own)
    elif mapping and all(isinstance(value, dict) for value in mapping.values()):
        yield from read_json_names(source, ((line, {"": k} | row) for k, row in mapping.items()))
    else:
        yield from _read_rows(source, ((line, [k, _text(v)]) for k, v in mapping.items()), [])


def _lists(mapping: dict[str, Any], kind: type) -> dict[str, list[Any]]:
    lists = {key: value for key, value in mapping.items() if isinstance(value, list) and value}
    return {key: own for key, own in lists.items() if all(isinstance(x, kind) for x in own)}


def _is_row(fields: dict[str, Any]) -> bool:
    named = (key for key, value in fields.items() if isinstance(value, str))
    return any(is_name_header([key], []) for key in named) and not _lists(fields, dict)


def _cells(source: Source, line: int, value: Any, keys: Sequence[str] | None) -> list[str]:
    if keys is None and isinstance(value, list):
        return list(map(_text, value))
    if keys is not None and isinstance(value, dict):
        return [_text(value.get(key)) for key in keys]
    raise source.error(line, f"expected a row of names like the others, not {quote(value)}.")


def _text(value: Any) -> str:
    if isinstance(value, list):
        return "".join(f"{item}|" for item in value if isinstance(item, str))
    return str(value) if isinstance(value, str | int) else ""


def _is_one_column(source: Source, rows: list[list[str]], separator: str) -> bool:
    split = [cells for cells in rows if len(cells) > 1]
    if (header := _find_header(source, rows)) is not None:
        return len(rows[header]) == 1
    if 2 * len(split) <= len(rows):
        return True
    is_spaced = separator == "," and all(", " in line for line in source.head if "," in line)
    return is_spaced and not _asked_for(source) and len(likeliest_columns(source, [], split)) > 1


def _find_header(source: Source, rows: list[list[str]]) -> int | None:
    return find_header([cells for cells in rows if any(cells)], _asked_for(source))


def _read_rows(
    source: Source, rows: Iterable[Row], header: list[str] | None = None
) -> Iterator[Entry]:
    """With a `header` of None, it is looked for among the first rows."""
    rows = (row for row in rows if any(map(str.strip, row[1])))
    head = list(islice(rows, _SAMPLE_ROWS))
    if header is None and (at := _find_header(source, [c for _, c in head])) is not None:
        for line, cells in head[:at]:
            source.skip_title(line, "".join(cells))
        header, head = head[at][1], head[at + 1 :]
    if not head:
        return
    header, entries = header or [], []
    columns = _choose_columns(source, header, [cells for _, cells in head])
    for line, cells in chain(head, rows):
        if cells == header:
            continue
        names = [joined_cells(cells, group) for group in columns.names]
        names += (name for i in columns.synonyms for name in _synonyms(joined_cells(cells, [i])))
        label = "" if columns.label is None else joined_cells(cells, [columns.label])
        entries += [(line, _QUOTED_FORMULA.sub("", name), label) for name in names if name]
        if not any(names):
            source.note("Rows with no name, skipped", line, quote(cells))
        if len(entries) > limits.NAMES:
            break  # The caller refuses so many.
    title = "" if columns.label is None else joined_cells(header, [columns.label])
    if header_key(title) != "label" and len({label for _, _, label in entries}) > _MOST_LABELS:
        entries = [(line, name, "") for line, name, _ in entries]
    yield from entries


def _choose_columns(source: Source, header: list[str], rows: list[list[str]]) -> NameColumns:
    width = max(map(len, [header, *rows]))
    if width > limits.COLUMNS:
        raise source.error(None, f"has more than the limit of {limits.COLUMNS:,} columns.")
    known = {header_key(cell): i for i, cell in enumerate(header)}
    known |= {str(i + 1): i for i in range(width)}
    asked = [known[key] for key in map(header_key, _asked_for(source)) if key in known]
    if asked:
        source.findings.detect("asked column", source.name)
    columns = find_name_columns(source, header, rows, asked)
    if columns is None:
        both = [
            describe_column(header, rows, [i]) for i in likeliest_columns(source, header, rows)[:2]
        ]
        raise source.error(
            None,
            f"the names could be in {both[0]} or in {both[1]}. Choose with --name-column, or give "
            "it both, between commas.",
        )
    if width > 1:
        groups = [*columns.names, *([i] for i in columns.synonyms)]
        found = " and ".join(describe_column(header, rows, group) for group in groups)
        source.findings.detect("names", f"{source.name}: names in {found}")
    return columns


def _asked_for(source: Source) -> list[str]:
    """The columns that --name-column names."""
    return [] if source.options.word_column is None else str(source.options.word_column).split(",")


def _synonyms(cell: str) -> list[str]:
    between = _BETWEEN_SYNONYMS if _BETWEEN_SYNONYMS.search(cell) else _LIST_COMMA
    marks = " []'\"" if cell.startswith(("['", '["', "[]")) else " "
    return [name.strip(marks) for name in between.split(cell)]
