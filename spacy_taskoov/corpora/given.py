"""Labelled data as the Python functions take it: paths, Docs, Examples or a Dataset."""

import warnings
from collections.abc import Iterable
from copy import copy
from dataclasses import fields
from os import PathLike
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from spacy_taskoov.corpora import Findings, ReadOptions, Record, read_docs
from spacy_taskoov.corpora.docs import make_doc, read_groups
from spacy_taskoov.corpora.formats.arrow import is_dataset
from spacy_taskoov.corpora.formats.docbin import gold_side
from spacy_taskoov.corpora.reading import DOCS, name_of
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
    return list(read_docs(reusable(data), nlp, options, by_sentence=by_sentence, findings=findings))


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
    records: Iterable[Record] = read_records(data, options, findings)
    if as_read is not None:
        records = list(records)
        as_read += map(copy, records)
    are_docs = name_of(data) == DOCS
    for group in read_groups(records, nlp, options, findings, by_sentence=False):
        docs.append(make_doc(nlp.vocab, group, options.task))
        name = group[0].source
        lines = [n for r in group for n in r.lines or [r.line] * len(r.words or ())]
        if are_docs:
            kept = gold_side(data[group[0].line - 1]).user_data.get(_PLACES)  # type: ignore[index]
            if kept and len(kept[1]) == len(lines):
                name, lines = kept
        places.append([Place(name, line) for line in lines])
    return docs, places


def reusable(data: Any) -> Any:
    """The argument as a list, if it is one Doc or a collection that may be read only once."""
    if hasattr(data, "user_data") or hasattr(data, "reference"):
        return [data]
    is_whole = isinstance(data, str | PathLike) or is_dataset(data)
    return list(data) if isinstance(data, Iterable) and not is_whole else data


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
