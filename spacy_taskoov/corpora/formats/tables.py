"""A spreadsheet's rows, which hold either one token each or one whole text each."""

import json
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from spacy_taskoov.corpora.findings import quote
from spacy_taskoov.corpora.formats.columns import header_key, is_header
from spacy_taskoov.corpora.formats.json_fields import TEXT_FIELDS
from spacy_taskoov.corpora.formats.json_records import read_objects
from spacy_taskoov.corpora.formats.rows import HEADER_WITHIN, Row, read_rows
from spacy_taskoov.corpora.records import Record
from spacy_taskoov.corpora.source import Source

SAMPLE_ROWS = 100


def read_table(source: Source, rows: Iterator[Row], separator: str) -> Iterator[Record]:
    head = list(islice(rows, SAMPLE_ROWS))
    header = text_header(source, [cells for _, cells in head])
    if header is None:
        return read_rows(source, chain(head, rows), separator)
    for line, cells in head[:header]:
        if any(cells):
            source.note("Title lines skipped", line, quote(separator.join(cells)))
    return read_objects(source, _objects(source, head[header][1], chain(head[header + 1 :], rows)))


def text_header(source: Source, rows: list[list[str]]) -> int | None:
    """Which row names a column of whole texts, unless there is also a column of tokens."""
    asked = source.options.word_column
    names = TEXT_FIELDS if asked is None else [header_key(str(asked))]
    for i, cells in enumerate(rows[:HEADER_WITHIN]):
        keys = [header_key(cell[:100]) for cell in cells]
        if asked is None and not {"word", "token", "form"}.isdisjoint(keys):
            return None
        if (column := next((keys.index(n) for n in names if n in keys), None)) is not None:
            below = [row for row in rows[i + 1 :] if any(row)]
            listed = i == 0 and source.options.task is None and not is_header(cells, source.options)
            if listed and "id" in keys:
                return i
            return (
                i
                if (i == 0 or len(cells) > 1) and _holds_texts(below, column, len(cells))
                else None
            )
    return None


def _holds_texts(rows: list[list[str]], column: int, width: int) -> bool:
    if sum(any(row[width:]) for row in rows) * 2 > len(rows):
        return False
    texts = [row[column] for row in rows if len(row) > column and row[column]]
    spaced = sum(" " in text.strip() or len(text) > 30 for text in texts)
    return spaced * 2 > len(texts) or any(cell.startswith('[{"') for row in rows for cell in row)


def _objects(source: Source, header: list[str], rows: Iterator[Row]) -> Iterator[tuple[int, Any]]:
    """Label Studio's CSV export holds each text's spans as JSON in one cell."""
    names = (*TEXT_FIELDS, header_key(str(source.options.word_column)))
    others = [i for i, name in enumerate(header) if header_key(name) not in names]
    last_text = max(i for i in range(len(header)) if i not in others)
    head = list(islice(rows, SAMPLE_ROWS))
    in_json = {i for _, cells in head for i in others if _is_list(cells, i)}
    for line, cells in chain(head, rows):
        if any(cells[len(header) :]) or (any(cells) and len(cells) <= last_text):
            message = (
                f"expected {len(header)} columns like the header, but found {len(cells)}: "
                f"{quote(cells)}. Put quotes around a text that holds the separator."
            )
            source.reject(source.error(line, message))
        elif any(cells) and cells != header:
            values: list[Any] = cells + [""] * (len(header) - len(cells))
            in_json.update(i for i in others if _is_list(cells, i))
            for i in in_json if source.options.task else ():
                values[i] = _parsed(source, line, values[i])
            yield line, dict(zip(header, values, strict=False))


def _is_list(cells: list[str], column: int) -> bool:
    return column < len(cells) and cells[column].lstrip().startswith(("[[", "[{", "[]"))


def _parsed(source: Source, line: int, cell: str) -> Any:
    try:
        return json.loads(cell.strip() or "null")
    except (ValueError, RecursionError):
        raise source.error(line, f"expected spans in JSON, but found {quote(cell)}.") from None
