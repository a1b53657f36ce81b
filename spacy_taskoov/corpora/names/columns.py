"""Which columns of a table hold names: from its header, and from what its cells look like."""

import re
from collections.abc import Sequence
from statistics import median_low
from typing import NamedTuple

from spacy_taskoov.corpora.files.source import Source
from spacy_taskoov.corpora.findings import quote
from spacy_taskoov.corpora.headers import header_key

Cells = Sequence[str]

# Headers, as `header_key` spells them.
_NAME = re.compile(r"(full)?(name|term|pattern|phrase|keyword|entity)s?|entities")
_LIKELY_NAME = re.compile(r"\w+name|name\w+|(title|text|word)s?|(pref|preferred|item)(label|term)")
_PARTS = [
    re.compile(r"(first|given|fore)names?|first|fname|vorname|prénom"),
    re.compile(r"middle(names?)?"),
    re.compile(r"(last|family|sur)names?|last|lname|nachname"),
]
_SYNONYMS = re.compile(
    r"\w*(synonyms?|alias(es)?)|(alt|alternate|alternative|other)(name|label)s?|variants?|aka"
)
_LABEL = re.compile(r"(entity|ent|ner)?(label|type|category|class|tag|kind|group)s?")
_KIND_OF_NAME = re.compile(
    r"(compan|countr|cit)(y|ies)|(firm|organi[sz]ation|person|place|location|drug|product|brand)s?"
)
_NO_NAME = re.compile(
    r"id|uid|key|index|rank|count|year|date|symbol|ticker|url|email|notes?|comments?|source|"
    r"\w*(code|description|definition|address)"
)
_ID = re.compile(r".*(?:[\W_][iI]|[a-z]I)[dD]")  # Such as "Drug ID", but not "Madrid".

_WORD = re.compile(r"[^\W\d_]{2}")
_ADDRESS = re.compile(r"\w+://\S+|[^\s@]+@[\w-]+\.\S+")
_TITLE_ROWS = 10  # That may stand above the header.
_EQUALLY_LIKELY = 0.85  # The second column's score, as a share of the first's.


class NameColumns(NamedTuple):
    """Positions from 0. Each name is the cells of one group of `names`, joined_cells by spaces."""

    names: list[list[int]]
    synonyms: list[int]
    label: int | None


def find_header(rows: Sequence[Cells], asked: Sequence[str]) -> int | None:
    """Which of these rows, none of them empty, is the header. Titles above it are narrower."""
    widths = [max((i for i, cell in enumerate(cells) if cell), default=0) for cells in rows]
    usual = median_low(widths or [0])
    wide = [i for i, width in enumerate(widths[:_TITLE_ROWS]) if width >= usual]
    named = [i for i in wide if "name" in map(header_key, rows[i])]
    # A first row with gaps may only name groups of columns, as merged cells do.
    has_gaps = bool(wide) and not all(rows[wide[0]][: widths[wide[0]] + 1])
    likely = named[:1] + (wide[:2] if has_gaps else wide[:1])
    found = (i for i in likely if is_name_header(rows[i][: widths[i] + 1], rows[i + 1 :], asked))
    return next(found, None)


def is_name_header(cells: Cells, below: Sequence[Cells], asked: Sequence[str] = ()) -> bool:
    """Whether a cell is a usual header, or a word above a column of numbers or codes."""
    for i, cell in enumerate(cells):
        key, column = header_key(cell[:100]), _column(below, i)
        if cell in column:
            continue  # A label such as NAME recurs, and a header does not.
        if (key in map(header_key, asked) and not key.isdecimal()) or _NAME.fullmatch(key):
            return True
        if i == 0 and _KIND_OF_NAME.fullmatch(key):
            return True
        if len(cells) == 1:
            return bool(re.fullmatch(r"\w+[ _]names?|text|words?|titles?", cell, re.IGNORECASE))
        usual = (_LIKELY_NAME, *_PARTS, _SYNONYMS, _LABEL, _NO_NAME)
        if any(header.fullmatch(key) for header in usual) or _ID.fullmatch(cell[:100]):
            return True
        has_digits = [bool(re.search(r"\d", value)) for value in (cell, *column) if value]
        if cell and has_digits[1:] and not has_digits[0] and all(has_digits[1:]):
            return True
    return False


def find_name_columns(
    source: Source, header: Cells, rows: Sequence[Cells], asked: Sequence[int]
) -> NameColumns | None:
    """`header` is empty if there is none. None means that two columns are equally likely."""
    width = max(map(len, [header, *rows]))
    keys = [header_key(cell[:100]) for cell in header] + [""] * (width - len(header))
    columns = [_column(rows, i) for i in range(width)]
    synonyms = [i for i, key in enumerate(keys) if _SYNONYMS.fullmatch(key)]
    if asked:
        names = [[i] for i in asked if i not in synonyms]
        synonyms = [i for i in synonyms if i in asked]
    elif named := _named(keys, columns):
        names = [named]
    else:
        names = [likeliest_columns(source, header, rows)]
        if len(names[0]) > 1:
            return None
    free = [i for i in range(width) if not any(i in group for group in (*names, synonyms))]
    if header:
        labels = sorted(
            (i for i in free if _LABEL.fullmatch(keys[i])), key=lambda i: keys[i] != "label"
        )
    else:
        labels = [i for i in free if _could_be_labels(columns[i], width)]
    return NameColumns(names, synonyms, next(iter(labels), None))


def likeliest_columns(source: Source, header: Cells, rows: Sequence[Cells]) -> list[int]:
    """The column that is most like names, and any that is nearly as likely and no copy of it."""
    columns = [_column(rows, i) for i in range(max(map(len, rows)))]
    scores = [sum(map(_name_likeness, set(column))) for column in columns]
    for i, cell in enumerate(header[: len(scores)]):
        scores[i] *= _header_weight(cell[:100], source)
    close = [i for i, score in enumerate(scores) if score >= _EQUALLY_LIKELY * max(scores)]
    first = columns[close[0]]
    rivals = [i for i in close[1:] if 2 * sum(map(str.__eq__, first, columns[i])) < len(rows)]
    return [close[0], *rivals]


def describe_column(header: Cells, rows: Sequence[Cells], group: Sequence[int]) -> str:
    """As `'Firm' ('Nordvik Bank', 'Quorvatex')`."""
    title = " + ".join(quote(header[i]) if header[i:] else f"column {i + 1}" for i in group)
    names = dict.fromkeys(filter(None, (joined_cells(cells, group) for cells in rows)))
    return f"{title} ({', '.join(map(quote, list(names)[:3]))})"


def joined_cells(cells: Cells, group: Sequence[int]) -> str:
    return " ".join(filter(None, (cells[i].strip(" \t\n\0") for i in group if i < len(cells))))


def _column(rows: Sequence[Cells], i: int) -> list[str]:
    return [joined_cells(cells, [i]) for cells in rows]


def _named(keys: Cells, columns: Sequence[Cells]) -> list[int]:
    """The column that is called `name` or the like, or else those of a person's first and last."""

    def first(header: re.Pattern[str]) -> int | None:
        found = (i for i, key in enumerate(keys) if header.fullmatch(key))
        return next((i for i in found if any(map(_name_likeness, columns[i]))), None)

    given, middle, family = map(first, _PARTS)
    if (name := first(_NAME)) is not None:
        return [name]
    if given is None or family is None:
        return []
    return [given, family] if middle is None else [given, middle, family]


def _name_likeness(cell: str) -> float:
    """How much a cell looks like a name, from 0 to 1."""
    words = cell.split()
    if not _WORD.search(cell) and cell.isascii():
        return 0.05 if any(map(str.isalpha, cell)) else 0
    if not any(map(str.isalpha, cell)) or _ADDRESS.fullmatch(cell):
        return 0
    if len(words) == 1 and re.search(r"\d|^[^_]*[a-z].*_", cell):
        return 0.2  # An id.
    is_code = len(words) == 1 and cell.isupper() and (len(cell) <= 6 or cell.isascii())
    is_description = len(words) > 3 and 2 * sum(map(str.islower, words)) > len(words)
    return 0.4 if is_code or is_description or len(cell) > 60 else 1


def _header_weight(cell: str, source: Source) -> float:
    key = header_key(cell)
    if len(key) > 3 and key[:-1] in header_key(source.path.stem):
        return 1.5  # Such as `city` in cities.csv.
    if _NO_NAME.fullmatch(key) or _ID.fullmatch(cell) or _SYNONYMS.fullmatch(key):
        return 0.2
    if _LABEL.fullmatch(key):
        return 0.6  # Knowledge bases call a name its label.
    return 1.3 if _LIKELY_NAME.fullmatch(key) else 1


def _could_be_labels(column: Cells, width: int) -> bool:
    """In a narrow table, words that recur, or in a tiny one the capitals beside each name."""
    values = [value for value in column if value]
    recur = len(set(map(str.upper, values))) < len(values)
    is_beside = width == 2 and len(values) <= 5 and all(len(v) > 2 and v.isupper() for v in values)
    are_words = all(_name_likeness(value) >= 0.4 and value.count(" ") < 3 for value in values)
    return width <= 4 and 2 * len(values) > len(column) and (recur or is_beside) and are_words
