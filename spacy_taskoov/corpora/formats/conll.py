"""CoNLL columns: one token a line, in columns that tabs or spaces separate."""

import re
from collections import Counter
from collections.abc import Iterator

from spacy_taskoov.corpora.files.source import Source
from spacy_taskoov.corpora.formats.foreign import refuse_markup
from spacy_taskoov.corpora.formats.row_layout import Row
from spacy_taskoov.corpora.formats.rows import read_rows
from spacy_taskoov.corpora.formats.schemes import is_entity_tag
from spacy_taskoov.corpora.records import Record

_QUOTED = re.compile(r'"(?:[^"]|"")*+"')


def uses_tabs(head: list[str]) -> bool:
    lines = [line for line in head if line.strip() and not line.startswith("#")] or head
    tabbed = sum("\t" in line.lstrip(" ") and bool(line.strip()) for line in lines)
    spaced = sum(" " in line.strip() and "\t" not in line.strip() for line in lines)
    return tabbed > 0 and tabbed >= spaced and any("\t" in line.strip() for line in lines)


def read_conll(source: Source) -> Iterator[Record]:
    if source.options.task is not None and source.options.format is None:
        refuse_markup(source)
    if uses_tabs(source.head):
        return read_rows(source, _tabbed_rows(source), "\t")
    return read_rows(source, _spaced_rows(source), " ")


def _spaced_rows(source: Source) -> Iterator[Row]:
    """Only ASCII spaces and tabs separate: a no-break space is part of its token."""
    rows = [line.split() for line in source.head]
    width = Counter(len(row) for row in rows if row[-1:] == ["O"]).most_common(1)
    tag = width[0][0] - 1 if width else 1  # Its column.
    labels = {row[tag][2:] for row in rows if len(row) == tag + 1}
    for number, line in source.lines():
        cells = [] if line.isspace() else line.replace("\t", " ").split(" ")
        if "" in cells:
            cells = [cell for cell in cells if cell]
            if len(cells) == 1 and line[0] == " " and is_entity_tag(cells[0]):
                cells.insert(0, "")  # The token is a space.
        if tag and _is_spaced_tag(cells[tag:]) and ("-X-" in cells or cells[tag][2:] not in labels):
            cells[tag:] = [" ".join(cells[tag:])]
        yield number, cells


def _is_spaced_tag(words: list[str]) -> bool:
    """Label Studio writes a label such as `B-First Name` with its spaces."""
    if len(words) < 2 or words[0][:2] not in ("B-", "I-"):
        return False
    return not any(
        is_entity_tag(word) or re.fullmatch(r"\d\.\d+|[_#].*", word) for word in words[1:]
    )


def _tabbed_rows(source: Source) -> Iterator[Row]:
    quoted = saved_with_quotes(source.head)
    for number, line in source.lines():
        cells = [] if line.isspace() else line.split("\t")
        if " " in line:
            cells = [cell.strip(" ") for cell in cells]
            if line.startswith("# global.columns"):
                cells = line.partition("=")[2].split()  # Some HIPE files have it as their header.
            elif len(cells) == 1 and is_entity_tag(line.split()[-1]) and line[0] != "#":
                cells = [cell for cell in line.split(" ") if cell]  # A row typed with spaces.
        yield number, list(map(unquote, cells)) if quoted and '"' in line else cells


def unquote(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if _QUOTED.fullmatch(cell) else cell


def saved_with_quotes(head: list[str]) -> bool:
    """Spreadsheets put quotes around some cells. In other files a quote is just a character."""
    cells = [cell.strip(" ") for line in head if '"' in line for cell in line.split("\t")]
    with_quotes = [cell for cell in cells if '"' in cell]
    if not all(map(_QUOTED.fullmatch, with_quotes)):
        return False
    needed = any('"' in cell[1:-1] or "," in cell or ";" in cell for cell in with_quotes)
    return needed or len(with_quotes) * 2 >= sum(1 for line in head if line.strip()) > 0
