"""Labelled data as the Python functions take it: a path, Docs or Examples."""

import warnings
from collections.abc import Iterable
from dataclasses import fields
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, TypeAlias

from spacy_taskoov.corpora import Findings, ReadOptions, read_docs
from spacy_taskoov.corpora.findings import quote
from spacy_taskoov.errors import TaskoovError

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc
    from spacy.training import Example

Labelled: TypeAlias = "str | PathLike[str] | Iterable[Doc | Example]"


def read_corpus(data: Labelled, *, task: str, lang: str = "xx", **reading: Any) -> list["Doc"]:
    """Read a labelled file or folder into one Doc a document, with its sentence starts set.

    `lang` chooses the tokenizer for formats that hold raw text. The other keywords are the
    commands' reading flags, such as `format` and `column`. A warning lists what was repaired.
    """
    options, findings = read_options(task, reading), Findings()
    docs = read_gold(data, blank_pipeline(lang), options, findings, by_sentence=False)
    if findings.counts:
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
    from spacy.tokens import Doc, DocBin

    if isinstance(data, str | PathLike):
        return list(read_docs(Path(data), nlp, options, by_sentence=by_sentence, findings=findings))
    items = data if isinstance(data, Iterable) and not isinstance(data, Doc) else [data]
    docs: list[Any] = [getattr(item, "reference", item) for item in items]
    if not docs or not all(isinstance(doc, Doc) for doc in docs):
        found = f"starts with {quote(docs[0])}" if docs else "is empty"
        raise TaskoovError(f"The data {found}; expected a path, Docs or Examples.")
    with TemporaryDirectory() as folder:
        DocBin(docs=docs).to_disk(path := Path(folder) / "Docs")
        return read_gold(path, nlp, options, findings, by_sentence=by_sentence)


def name_of(data: Labelled) -> str:
    """What messages call the data."""
    return str(data) if isinstance(data, str | PathLike) else "the given Docs"


def paths_among(*data: object) -> list[Path]:
    return [Path(item) for item in data if isinstance(item, str | PathLike)]


def blank_pipeline(lang: str) -> "Language":
    """The pipeline whose tokenizer `--lang` asks for."""
    import spacy

    try:
        return spacy.blank(lang)
    except ImportError as error:
        raise TaskoovError(
            f"--lang is {lang!r}, which spaCy cannot load; xx serves any language. {error}"
        ) from None
