"""How plain text is told from a table or a file of tokens."""

import re
from collections import Counter

from spacy_taskoov.corpora.files.source import Source
from spacy_taskoov.corpora.formats.columns import NAMES, is_header
from spacy_taskoov.corpora.formats.conll import uses_tabs
from spacy_taskoov.corpora.formats.conllu import UPOS_TAGS
from spacy_taskoov.corpora.formats.delimited import find_separator, is_csv, sample_rows
from spacy_taskoov.corpora.formats.marks import is_docstart
from spacy_taskoov.corpora.formats.tables import text_header
from spacy_taskoov.corpora.headers import header_key

_PENN_TAG = re.compile(r"NNP?S?|VB[DGNPZ]?|JJ[RS]?|RB[RS]?|PRP\$?|IN|DT|TO|CC|CD|MD|UH|W(DT|P|RB)")


def is_text(source: Source) -> bool:
    """Only where no labels are wanted, and then unless the file is clearly a table."""
    if source.options.task is not None:
        return False
    if source.options.unit is not None:
        return True
    if is_csv(source):
        rows = sample_rows(source, find_separator(source))
        return text_header(source, rows) is None and not _has_token_rows(source, rows)
    separator = "\t" if uses_tabs(source.head) else None
    return not _has_token_rows(source, [line.rstrip().split(separator) for line in source.head])


def _has_token_rows(source: Source, rows: list[list[str]]) -> bool:
    """Whether the sample is one token a row beyond doubt, since anything else could be text."""
    filled = [r for r in rows if any(r) and not r[0].startswith("#") and not is_docstart(r[0])]
    if not filled:
        return False
    width, count = Counter(map(len, filled)).most_common(1)[0]
    if count < 0.7 * len(filled):
        return False
    filled = [row for row in filled if len(row) == width]
    if width == 1:
        return len(filled) < len(rows) - 1 and ["."] in filled
    if len(filled) > 1 and is_header(filled[0], source.options) and _are_names(filled[0]):
        return True
    if sum(" " in cell for row in filled for cell in row) * 2 > len(filled) * (width - 1):
        return False
    columns = list(zip(*filled, strict=True))
    if any(map(_are_entity_tags, columns)) or any(map(_are_usual_tags, columns)):
        return True
    # Lines of text can all hold a code such as "EUR", so other tags need a row of punctuation.
    words = columns[1] if all(map(str.isdecimal, columns[0])) else columns[0]
    has_punctuation = not {".", ",", "!", "?"}.isdisjoint(words)
    shouted = all(cell == cell.upper() for row in filled for cell in row)
    return has_punctuation and not shouted and any(map(_are_tags, columns))


def _are_names(cells: list[str]) -> bool:
    """A header is mostly names of columns; a sentence may only mention some."""
    known = sum(any(header_key(cell) in names for names in NAMES.values()) for cell in cells)
    return known * 2 >= len(cells)


def _are_entity_tags(column: tuple[str, ...]) -> bool:
    tags = [c for c in column if c == "O" or c[:2] in ("B-", "I-", "E-", "S-", "L-", "U-")]
    return len(tags) > 0.7 * len(column)


def _are_usual_tags(column: tuple[str, ...]) -> bool:
    tags = [cell for cell in column if cell in UPOS_TAGS or _PENN_TAG.fullmatch(cell)]
    return len(tags) > max(3, 0.6 * len(column)) and len(set(tags)) > 1


def _are_tags(column: tuple[str, ...]) -> bool:
    short = [cell for cell in column if cell.isascii() and cell == cell.upper() and len(cell) < 7]
    return len(short) > max(3, 0.9 * len(column)) and sum(map(str.isupper, short)) * 2 > len(short)
