"""The formats. Each is a function that yields records, and a test that recognizes its files."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from spacy_taskoov.corpora.files.source import Source
from spacy_taskoov.corpora.formats import (
    arrow,
    brat,
    conll,
    conllu,
    delimited,
    docbin,
    foreign,
    json_records,
    json_values,
    paragraphs,
    pubtator,
    slash,
    text,
    webanno,
    workbook,
)
from spacy_taskoov.corpora.records import Record


class Format(NamedTuple):
    recognizes: Callable[[Source], bool]
    read: Callable[[Source], Iterator[Record]]


# The first that recognizes a file reads it, so binary and strict formats come first.
READERS = {
    "brat": Format(brat.is_brat, brat.read_brat),
    "xlsx": Format(workbook.is_workbook, workbook.read_workbook),
    "arrow": Format(arrow.is_arrow, arrow.read_arrow),
    "spacy": Format(docbin.is_docbin, docbin.read_docbin),
    "json": Format(json_values.is_json, json_records.read_json),
    "webanno": Format(webanno.is_webanno, webanno.read_webanno),
    "pubtator": Format(pubtator.is_pubtator, pubtator.read_pubtator),
    "conllu": Format(conllu.is_conllu, conllu.read_conllu),
    "slash": Format(slash.is_slash, slash.read_slash),
    "text": Format(text.is_text, paragraphs.read_text),
    "csv": Format(delimited.is_csv, delimited.read_csv),
    "conll": Format(lambda source: True, conll.read_conll),
}


def detect_format(source: Source) -> str:
    foreign.refuse_binary(source)
    if paragraphs.is_markup(source):
        return "text"
    return next(name for name, reader in READERS.items() if reader.recognizes(source))
