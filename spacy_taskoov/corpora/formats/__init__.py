"""Each format's reader, and which one a file's content calls for."""

from collections.abc import Callable, Iterator

from spacy_taskoov.corpora.formats.brat import is_brat, read_brat
from spacy_taskoov.corpora.formats.conll import read_conll, uses_tabs
from spacy_taskoov.corpora.formats.conllu import looks_like_conllu, read_conllu
from spacy_taskoov.corpora.formats.delimited import (
    find_separator,
    looks_like_csv,
    read_csv,
    sample_rows,
)
from spacy_taskoov.corpora.formats.docbin import looks_like_docbin, read_docbin
from spacy_taskoov.corpora.formats.json_records import read_json
from spacy_taskoov.corpora.formats.json_values import looks_like_json
from spacy_taskoov.corpora.formats.slash import looks_like_slash, read_slash
from spacy_taskoov.corpora.formats.tables import text_header
from spacy_taskoov.corpora.formats.text import has_token_rows, read_text
from spacy_taskoov.corpora.formats.workbook import read_workbook
from spacy_taskoov.corpora.records import Record
from spacy_taskoov.corpora.source import Source

READERS: dict[str, Callable[[Source], Iterator[Record]]] = {
    "conll": read_conll,
    "conllu": read_conllu,
    "slash": read_slash,
    "csv": read_csv,
    "xlsx": read_workbook,
    "json": read_json,
    "brat": read_brat,
    "spacy": read_docbin,
    "text": read_text,
}
_UNREAD = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Office file. Save it as .xlsx or CSV",
    b"PAR1\x15": "a Parquet file. Save it as JSON Lines",
    b"%PDF-": "a PDF file. Save its text as UTF-8",
    b"BZh91AY": "compressed with bzip2. Unpack it, or use gzip",
    b"\xfd7zXZ": "compressed with xz. Unpack it, or use gzip",
}


def detect_format(source: Source) -> str:
    if is_brat(source.path):
        return "brat"
    start = next(source.chunks(), b"")
    for signature, what in _UNREAD.items():
        if start.startswith(signature):
            raise source.error(None, f"is {what}.")
    if start.startswith(b"PK\x03\x04"):
        return "xlsx"
    if looks_like_docbin(start):
        return "spacy"
    if looks_like_json(source.head):
        return "json"
    if looks_like_conllu(source.head):
        return "conllu"
    if looks_like_slash(source):
        return "slash"
    name = "csv" if looks_like_csv(source) else "conll"
    return name if source.options.task is not None or _is_table(source, name) else "text"


def _is_table(source: Source, name: str) -> bool:
    if name == "csv":
        rows = sample_rows(source, find_separator(source))
        return text_header(source, rows) is not None or has_token_rows(source, rows)
    separator = "\t" if uses_tabs(source.head) else None
    return has_token_rows(source, [line.rstrip().split(separator) for line in source.head])
