"""Excel workbooks. Each cell is read as the text that was typed into it, where that survives."""

import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from datetime import datetime
from functools import partial
from itertools import islice
from typing import Any

from spacy_taskoov.corpora import limits
from spacy_taskoov.corpora.files.source import Source
from spacy_taskoov.corpora.findings import quote
from spacy_taskoov.corpora.formats.row_layout import Row
from spacy_taskoov.corpora.formats.tables import has_header, read_table
from spacy_taskoov.corpora.records import Record
from spacy_taskoov.errors import TaskoovError

_EXCEL_ROWS = 2**20
_EXCEL_COLUMNS = 2**14
_TOO_MANY_CELLS = "has more cells than the limit for a workbook of its size. Save it as CSV."


def is_workbook(source: Source) -> bool:
    return source.start.startswith(b"PK\x03\x04")


def read_workbook(source: Source) -> Iterator[Record]:
    for sheet, rows in sheets(source, partial(has_header, source), most_without=1):
        yield from read_table(sheet, rows, "\t")


def sheets(
    source: Source, is_headed: Callable[[list[list[str]]], bool], most_without: int | None = None
) -> Iterator[tuple[Source, Iterator[Row]]]:
    """The visible sheets that have a header. If none has, the first `most_without` with cells."""
    _check_archive(source)
    with _opened(source, values=False) as book:
        heads = {sheet.title: _first_rows(source, sheet) for sheet in book.worksheets}
        filled = [title for title, rows in heads.items() if any(map(any, rows))]
        visible = [title for title in filled if book[title].sheet_state == "visible"]
        chosen = [title for title in visible if is_headed(heads[title])] or visible[:most_without]
        for title in filled:
            name = f"{source.name}, sheet {quote(title)}" if len(filled) > 1 else source.name
            part = replace(source, name=name)
            if title in chosen:
                yield part, _rows(part, book[title])
            else:
                part.note("Sheets that are hidden or have no header, skipped", None)


def _first_rows(source: Source, sheet: Any) -> list[list[str]]:
    return [[str(cell.value or "") for cell in row] for row in islice(_cells(source, sheet), 50)]


def _check_archive(source: Source) -> None:
    with source.open_bytes() as file, _guarded(source), zipfile.ZipFile(file) as archive:
        source.check_unpacked(sum(member.file_size for member in archive.infolist()))
        if not any(name.startswith("xl/") for name in archive.namelist()):
            raise source.unknown_format("it is a document or an archive, but no .xlsx workbook")
        # openpyxl builds a whole row, or table of strings, before any of it can be counted.
        tags, limit = 0, _tag_limit(source)
        for member in archive.infolist():
            with archive.open(member) as part:
                while chunk := part.read(2**20):
                    tags += chunk.count(b"<")
                    one_row = chunk.count(b"<c") > _EXCEL_COLUMNS and b"row" not in chunk
                    if tags > limit or one_row:
                        raise source.error(None, _TOO_MANY_CELLS)


def _tag_limit(source: Source) -> int:
    size = (source.archive or source).path.stat().st_size
    return max(limits.WORKBOOK_LEAST_TAGS, limits.WORKBOOK_TAGS_PER_BYTE * size)


@contextmanager
def _guarded(source: Source) -> Iterator[None]:
    """Around openpyxl's calls: it warns about styles, and lets any error of its parsers through."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except TaskoovError:
        raise
    except Exception as error:
        raise source.error(None, f"is not an .xlsx workbook, or is damaged ({error}).") from None


@contextmanager
def _opened(source: Source, *, values: bool) -> Iterator[Any]:
    try:
        from openpyxl import load_workbook
    except ImportError:
        raise source.error(
            None, "reading workbooks needs openpyxl: pip install 'spacy-taskoov[xlsx]'"
        ) from None
    with source.open_bytes() as file:
        with _guarded(source):
            book = load_workbook(file, read_only=True, data_only=values, keep_links=False)
        with closing(book):
            yield book


def _cells(source: Source, sheet: Any) -> Iterator[tuple[Any, ...]]:
    sheet.reset_dimensions()  # Some programs state a wrong size.
    rows, width, room = sheet.iter_rows(), 1, 10 * _tag_limit(source)
    for _ in range(0, _EXCEL_ROWS + 1, 64):
        with _guarded(source):
            block = list(islice(rows, 64))
        if not block:
            return
        # One cell far to the right makes a whole row of empty ones, and widens the rows below.
        width = max(width, *(min(len(row), limits.COLUMNS) for row in block))
        room -= sum(max(width, len(row)) for row in block)
        if room < 0:
            raise source.error(None, _TOO_MANY_CELLS)
        yield from (row[: limits.COLUMNS + 1] for row in block)
    raise source.error(None, f"has more than Excel's limit of {_EXCEL_ROWS:,} rows.")


def _rows(source: Source, sheet: Any) -> Iterator[Row]:
    """A formula gives its stored result; one with none was a token such as `=)`."""
    width = 0
    with ExitStack() as stack:
        results = None
        for number, row in enumerate(_cells(source, sheet), 1):
            if results is None and any(cell.data_type == "f" for cell in row):
                book = stack.enter_context(_opened(source, values=True))
                results = islice(_cells(source, book[sheet.title]), number - 1, None)
            if results is not None:
                pairs = zip(row, next(results), strict=True)
                row = tuple(a if b.value is None or b.data_type == "e" else b for a, b in pairs)
            with _guarded(source):
                cells = [_text(source, number, cell) for cell in row]
            width = max(width, len(cells))
            yield number, cells + [""] * (width - len(cells))


def _text(source: Source, line: int, cell: Any) -> str:
    value = cell.value
    if value is None or isinstance(value, str):
        return (value or "").strip(" ")
    if isinstance(value, int | float) and not isinstance(value, bool):
        style = cell.number_format or ""
        if value == int(value) and not style.endswith("%"):
            return str(int(value)).zfill(len(style) if set(style) == {"0"} else 0)
        text = f"{value * 100:.15g}%" if style.endswith("%") else f"{value:.15g}"
    elif isinstance(value, datetime):
        text = str(value).removesuffix(" 00:00:00")
    else:
        text = str(value).upper()
    source.note("Cells stored as values, whose spelling may have changed", line, quote(text))
    return text
