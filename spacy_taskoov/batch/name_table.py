"""The table of names: its rows, as CSV or a workbook. No cell becomes a formula."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.files import write_bytes

Row = dict[str, Any]
Key = tuple[str, str]  # A name with its case and spacing folded, and its label.
Marked = tuple[str, list[tuple[int, int, Key]]]  # A text, and its mentions' characters in order.

COLUMNS = ("name", "label", "mentions", "files", "score", "new", "example")
_WIDTHS = (36, 14, 12, 9, 9, 9, 100)
_MOST_ROWS = 2**20 - 1  # Of a worksheet, below its header.
_NOT_XML = re.compile("[\0-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(slots=True)
class Name:
    """The mentions of one name and label. `add` takes in those of a later chunk."""

    label: str
    example: str
    is_new: bool | None = None  # None if the pipeline has no component of ours.
    spellings: Counter[str] = field(default_factory=Counter)
    score_sum: float = 0.0
    scored: int = 0  # How many mentions have a score.
    files: int = 0
    last_file: str = ""

    def add(self, later: "Name", file: str) -> None:
        self.spellings.update(later.spellings)
        self.score_sum += later.score_sum
        self.scored += later.scored
        if file != self.last_file:
            self.files += 1
            self.last_file = file

    def row(self) -> Row:
        return {
            "name": self.spellings.most_common(1)[0][0],
            "label": self.label,
            "mentions": self.spellings.total(),
            "files": self.files,
            "score": round(self.score_sum / self.scored, 4) if self.scored else None,
            "new": self.is_new,
            "example": self.example,
        }


def check_table_file(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".xlsx", ".html"):
        raise TaskoovError(f"{path}: expected a name that ends in .csv, .xlsx or .html.")
    if path.suffix.lower() == ".xlsx" and find_spec("openpyxl") is None:
        raise TaskoovError(f"{path}: a workbook needs: pip install 'spacy-taskoov[xlsx]'")


def write_table(path: Path, rows: Sequence[Row]) -> None:
    cells = [[row[column] for column in COLUMNS] for row in rows]
    data = _workbook(path, cells) if path.suffix.lower() == ".xlsx" else _csv(cells)
    write_bytes(path, data)


def _csv(rows: list[list[Any]]) -> bytes:
    file = io.StringIO()
    csv.writer(file).writerows([COLUMNS, *(map(_csv_cell, row) for row in rows)])
    text = file.getvalue()
    # Without a byte-order mark, Excel takes the file to be in the system's code page.
    return text.encode("ascii" if text.isascii() else "utf-8-sig", "replace")


def _csv_cell(value: Any) -> Any:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")):
        return f"'{value}"
    return value


def _workbook(path: Path, rows: list[list[Any]]) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    if len(rows) > _MOST_ROWS:
        raise TaskoovError(f"{path}: a workbook holds {_MOST_ROWS:,} names. Write a .csv file.")
    book = Workbook(write_only=True)
    sheet = book.create_sheet("names")
    sheet.freeze_panes, sheet.auto_filter.ref = "A2", f"A1:G{len(rows) + 1}"
    for letter, width in zip("ABCDEFG", _WIDTHS, strict=True):
        sheet.column_dimensions[letter].width = width

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        text = WriteOnlyCell(sheet, _NOT_XML.sub("", value))
        text.data_type = "s"
        return text

    for row in [COLUMNS, *rows]:
        sheet.append([cell(value) for value in row])
    book.save(file := io.BytesIO())
    return file.getvalue()
