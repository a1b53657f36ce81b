"""A spreadsheet's rows, which hold either one token each or one whole text each."""

import ast
import json
import re
import warnings
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from spacy_taskoov.corpora import limits
from spacy_taskoov.corpora.files.source import Source
from spacy_taskoov.corpora.findings import quote
from spacy_taskoov.corpora.formats.columns import is_header
from spacy_taskoov.corpora.formats.json_fields import TEXT_FIELDS, TOKEN_FIELDS
from spacy_taskoov.corpora.formats.json_records import read_objects
from spacy_taskoov.corpora.formats.row_layout import HEADER_WITHIN, Row
from spacy_taskoov.corpora.formats.rows import read_rows
from spacy_taskoov.corpora.headers import header_key
from spacy_taskoov.corpora.records import Record

SAMPLE_ROWS = 100
_LIST = re.compile(
    r"""\s*(?:\[\s*(?:[\[{(]|\]\s*$|np\.|["'].*["']\s*(?:\]\s*)?$|-?\d[\d\s,.-]*\]?$)|\{\s*["']entities)""",
    re.DOTALL,
)
_TITLE = re.compile(r"(?:[^\W\d][\w#()/-]{0,30}(?: [\w#()/-]{1,30}){0,3})?")
_TEXT_TITLE = re.compile("text|review|comment|message|description|abstract|note", re.IGNORECASE)
# An item of a list as Python prints it, and the gap after it where numpy leaves out the comma.
_ITEM = re.compile(
    r"""('(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[\d})\]])(\s+(?=["'\d{(\[-]))?|np\.\w+(?=\()"""
)


def read_table(source: Source, rows: Iterator[Row], separator: str) -> Iterator[Record]:
    head = list(islice(rows, SAMPLE_ROWS))
    header = text_header(source, [cells for _, cells in head])
    if header is None:
        return read_rows(source, chain(head, rows), separator)
    for line, cells in head[:header]:
        if any(cells):
            source.skip_title(line, separator.join(cells))
    return read_objects(
        source, _rows_as_objects(source, head[header][1], chain(head[header + 1 :], rows))
    )


def has_token_header(source: Source, rows: list[list[str]]) -> bool:
    return any(is_header(row, source.options) for row in rows[:HEADER_WITHIN])


def has_header(source: Source, rows: list[list[str]]) -> bool:
    return has_token_header(source, rows) or text_header(source, rows) is not None


def text_header(source: Source, rows: list[list[str]]) -> int | None:
    """Which row names a column of whole texts, unless there is also a column of tokens."""
    asked = source.options.word_column
    names = (*TEXT_FIELDS, "tokens", "words") if asked is None else [header_key(str(asked))]
    for i, cells in enumerate(rows[:HEADER_WITHIN]):
        keys = [header_key(cell[:100]) for cell in cells]
        below = [row for row in rows[i + 1 :] if any(row)]
        first = below[0] if below and len(cells) > 1 else []
        lists = (keys.index(name) for name in (*names, *TOKEN_FIELDS) if name in keys)
        if any(_is_list(first, j) and len(first[j]) > 4 for j in lists):
            return i  # Its cells are lists of tokens.
        if "annotationid" in keys:
            return i  # Label Studio's, whose text can have any name.
        if asked is None and not {"word", "token", "form"}.isdisjoint(keys):
            return None
        if (column := next((keys.index(n) for n in names if n in keys), None)) is not None:
            is_unlabelled = source.options.task is None and not is_header(cells, source.options)
            if i == 0 and is_unlabelled and "id" in keys:
                return i  # Texts beside their ids may be as short as tokens.
            could_head = i == 0 or len(cells) > 1
            return i if could_head and _holds_texts(below, column, len(cells)) else None
    return None if asked else _other_text_header(source, rows)


def _other_text_header(source: Source, rows: list[list[str]]) -> int | None:
    """A row of short titles above a column of much longer texts, whatever that is called."""
    filled = [i for i, cells in enumerate(rows) if any(cells)]
    wide = [i for i in filled[:HEADER_WITHIN] if sum(map(bool, rows[i])) > 1]
    if not filled:
        return None
    at = (wide or filled)[0]
    cells, below = rows[at], [rows[i] for i in filled if i > at]
    even = [row for row in below if len(row) == len(cells)]
    is_table = {".csv", ".tsv", ".xlsx"} & set(map(str.lower, source.path.suffixes))
    are_titles = all(_TITLE.fullmatch(cell.strip()) for cell in cells)
    if not are_titles or not even or 2 * len(even) < len(below):
        return None
    lengths = [sum(len(row[i]) for row in even) / len(even) for i in range(len(cells))]
    column = lengths.index(max(lengths))
    is_named = _TEXT_TITLE.search(cells[column])
    is_likely = (is_table or is_named) if len(cells) > 1 else (is_table and is_named)
    is_longer = lengths[column] > max(20, 2 * len(cells[column]))
    return at if is_likely and is_longer and _holds_texts(even, column, len(cells)) else None


def _holds_texts(rows: list[list[str]], column: int, width: int) -> bool:
    if sum(any(row[width:]) for row in rows) * 2 > len(rows):
        return False
    texts = [row[column] for row in rows if len(row) > column and row[column]]
    spaced = sum(" " in text.strip() or len(text) > 30 for text in texts)
    return spaced * 2 > len(texts) or any(cell.startswith('[{"') for row in rows for cell in row)


def _rows_as_objects(
    source: Source, header: list[str], rows: Iterator[Row]
) -> Iterator[tuple[int, Any]]:
    """A cell may hold a list: in JSON, as Label Studio writes it, or as pandas does."""
    names = (*TEXT_FIELDS, *TOKEN_FIELDS, header_key(str(source.options.word_column)))
    texts = [i for i, name in enumerate(header) if header_key(name) in names]
    others = [i for i in range(len(header)) if i not in texts and source.options.task]
    last_text = max(texts, default=0)
    head = list(islice(rows, SAMPLE_ROWS))
    filled = [cells for _, cells in head if any(cells)]
    lists = {i for i in texts if sum(_is_list(cells, i) for cells in filled) * 2 >= len(filled)}
    spaced = [i for i in texts if i not in lists and header_key(header[i]) in ("tokens", "words")]
    for line, cells in chain(head, rows):
        if any(cells[len(header) :]) or (any(cells) and len(cells) <= last_text):
            message = (
                f"expected {len(header)} columns like the header, but found {len(cells)}: "
                f"{quote(cells)}. Put quotes around a text that holds the separator."
            )
            source.reject(source.error(line, message))
        elif any(cells) and cells != header:
            values: list[Any] = cells + [""] * (len(header) - len(cells))
            for i in (*lists, *(i for i in others if _is_list(cells, i))):
                values[i] = _parse_list(source, line, values[i])
            for i in spaced:
                values[i] = values[i].split()
            yield line, dict(zip(header, values, strict=False))


def _is_list(cells: list[str], column: int) -> bool:
    return column < len(cells) and _LIST.match(cells[column]) is not None


def _parse_list(source: Source, line: int, cell: str) -> Any:
    try:
        return json.loads(cell.strip() or "null")
    except (ValueError, RecursionError):
        pass
    try:
        if len(cell) <= limits.LIST_CELL_CHARACTERS:
            literal = _ITEM.sub(
                lambda item: f"{item[1]}," if item[2] else item[1] or "", cell.strip()
            )
            with warnings.catch_warnings(action="ignore"):
                return json.loads(json.dumps(ast.literal_eval(literal)))
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        if cell.lstrip()[1:2].isdecimal():
            return cell  # Text such as [2020-01-02].
    raise source.error(
        line,
        f"expected a list, in JSON or of up to {limits.LIST_CELL_CHARACTERS:,} characters as "
        f"Python prints it, but found {quote(cell)}.",
    )
