"""Labelled data as the Python functions take it: paths, Docs, Examples or a Dataset."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import fields, replace
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from spacy_taskoov.corpora import Findings, ReadOptions, Record, read_docs
from spacy_taskoov.corpora.docs import make_doc, read_groups
from spacy_taskoov.corpora.files.source import Source
from spacy_taskoov.corpora.findings import quote
from spacy_taskoov.corpora.formats.arrow import is_dataset
from spacy_taskoov.corpora.reading import DOCS
from spacy_taskoov.corpora.reading import name_of as name_of
from spacy_taskoov.corpora.reading import paths_among as paths_among
from spacy_taskoov.corpora.reading import read_corpus as read_records
from spacy_taskoov.errors import TaskoovError

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc
    from spacy.training import Example

Labelled: TypeAlias = "str | PathLike[str] | Iterable[Doc | Example | str | PathLike[str]]"

_PLACES = "taskoov_places"  # In a Doc's user_data: its file, and the line of each token.


class Place(NamedTuple):
    source: str
    line: int


def read_corpus(
    data: Labelled, *, task: str, lang: str = "xx", quiet: bool = False, **reading: Any
) -> list["Doc"]:
    """Read a labelled file or folder into one Doc a document, with its sentence starts set.

    `lang` chooses the tokenizer for formats that hold raw text. The other keywords are the
    commands' reading flags, such as `format` and `column`. Unless `quiet`, a warning lists repairs.
    """
    options, findings = read_options(task, reading), Findings()
    docs, places = read_with_places(data, blank_pipeline(lang), options, findings)
    for doc, own in zip(docs, places, strict=True):
        doc.user_data[_PLACES] = own[0].source, [place.line for place in own]
    if findings.counts and not quiet:
        warnings.warn("\n".join(findings.lines()), stacklevel=2)
    return docs


def read_options(task: str | None, keywords: dict[str, Any]) -> ReadOptions:
    if unknown := keywords.keys() - {field.name for field in fields(ReadOptions)}:
        raise TaskoovError(
            f"There is no option {min(unknown)!r}. Keywords are the command's flags."
        )
    return ReadOptions(task, **keywords)


def read_gold(
    data: Labelled, nlp: "Language", options: ReadOptions, findings: Findings, *, by_sentence: bool
) -> list["Doc"]:
    """New gold Docs. Docs and Examples are read as a .spacy file is, and are never changed."""
    with _readable(reusable(data), options, findings) as source:
        return list(read_docs(source, nlp, options, by_sentence=by_sentence, findings=findings))


def read_with_places(
    data: Labelled,
    nlp: "Language",
    options: ReadOptions,
    findings: Findings,
    as_read: list[Record] | None = None,
) -> tuple[list["Doc"], list[list[Place]]]:
    """Gold documents, and where each of their tokens stands in the file.

    The Docs of `read_corpus` remember that. Of other Docs, the line is the Doc's number.
    `as_read` gets a copy of each record from before it was tokenized.
    """
    data, docs, places = reusable(data), [], []
    with _readable(data, options, findings) as source:
        records: Iterable[Record] = read_records(source, options, findings)
        if as_read is not None:
            records = list(records)
            as_read += map(copy, records)
        for group in read_groups(records, nlp, options, findings, by_sentence=False):
            docs.append(make_doc(nlp.vocab, group, options.task))
            lines = [n for r in group for n in r.lines or [r.line] * len(r.words or ())]
            name = group[0].source
            if isinstance(source, Source):
                kept = _gold(data[group[0].line - 1]).user_data.get(_PLACES)  # type: ignore[index]
                name, lines = kept if kept and len(kept[1]) == len(lines) else (name, lines)
            places.append([Place(name, line) for line in lines])
    return docs, places


def reusable(data: Any) -> Any:
    """The argument as a list, if it is one Doc or a collection that may be read only once."""
    if hasattr(data, "user_data") or hasattr(data, "reference"):
        return [data]
    is_whole = isinstance(data, str | PathLike) or is_dataset(data)
    return list(data) if isinstance(data, Iterable) and not is_whole else data


@contextmanager
def _readable(data: Any, options: ReadOptions, findings: Findings) -> Iterator[Any]:
    """The data in a form that the readers take."""
    from spacy.tokens import Doc, DocBin

    items = data if isinstance(data, list) else [data]
    if is_dataset(data) or (items and len(paths_among(items)) == len(items)):
        yield data
        return
    if not items or not all(isinstance(_gold(item), Doc) for item in items):
        found = f"starts with {quote(items[0])}" if items else "is empty"
        raise TaskoovError(f"The data {found}; expected a path, Docs or Examples.")
    with TemporaryDirectory() as folder:
        DocBin(docs=map(_gold, items)).to_disk(path := Path(folder) / "docs.spacy")
        yield Source(path, replace(options, format="spacy"), findings, DOCS)


def _gold(item: Any) -> Any:
    return getattr(item, "reference", item)


def blank_pipeline(lang: str) -> "Language":
    """The pipeline whose tokenizer `--lang` asks for."""
    import spacy

    from spacy_taskoov.models.document_tokenizer import tokenizer_config

    try:
        tokenizer = tokenizer_config(spacy.util.get_lang_class(lang))
        return spacy.blank(lang, config={"nlp": {"tokenizer": tokenizer}})
    except ImportError as error:
        raise TaskoovError(
            f"--lang is {lang!r}, which spaCy cannot load; xx serves any language. {error}"
        ) from None
