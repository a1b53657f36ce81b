"""Each format's reader, and which one a file's content calls for."""

from collections.abc import Callable, Iterator

from spacy_taskoov.corpora.conll import read_conll
from spacy_taskoov.corpora.conllu import looks_like_conllu, read_conllu
from spacy_taskoov.corpora.docbin import looks_like_docbin, read_docbin
from spacy_taskoov.corpora.records import Record
from spacy_taskoov.corpora.source import Source

READERS: dict[str, Callable[[Source], Iterator[Record]]] = {
    "conll": read_conll,
    "conllu": read_conllu,
    "spacy": read_docbin,
}


def detect_format(source: Source) -> str:
    if looks_like_docbin(next(source.chunks(), b"")):
        return "spacy"
    return "conllu" if looks_like_conllu(source.head) else "conll"
