"""Unlabelled text as sentences of words: from files of any format, strings or Docs."""

import os
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import logger, registry
from tqdm import tqdm

from spacy_taskoov.corpora.docs import sentence_bounds
from spacy_taskoov.corpora.findings import Findings, quote
from spacy_taskoov.corpora.options import ReadOptions
from spacy_taskoov.corpora.reading import read_corpus
from spacy_taskoov.corpora.records import Record
from spacy_taskoov.corpora.sentences import tokenized
from spacy_taskoov.errors import TaskoovError

Text: TypeAlias = str | PathLike[str] | Iterable[str | PathLike[str] | Doc]
_EMPTY = "The given text is empty."


@registry.readers("spacy_taskoov.Text.v1")
def create_text_reader(
    path: str | Path | list[str] | None, format: str | None = None, encoding: str | None = None
) -> Callable[[Language], Iterator[list[str]]] | None:
    """For `[initialize.components.NAME.text]`. `path` is a file or folder, or a list of them."""
    if not path:
        return None
    paths = [Path(each) for each in (path if isinstance(path, list) else [path])]
    options = ReadOptions(None, format=format, encoding=encoding)

    def read(nlp: Language) -> Iterator[list[str]]:
        findings = Findings()
        yield from read_sentences(paths, nlp, options, findings)
        if findings.counts:
            logger.warning("\n".join(findings.lines()))

    return read


def read_sentences(
    text: Text, nlp: Language, options: ReadOptions, findings: Findings, *, quiet: bool = False
) -> Iterator[list[str]]:
    """Stream the sentences, without whitespace tokens, and count them in `findings.totals`.

    A string on its own is a path. Among other items it is a text.
    """
    check_text_paths(text)
    before, items = findings.totals["tokens"], text_paths(text) or text
    if isinstance(items, Doc) or not isinstance(items, Iterable):
        items = [items]
    with tqdm(
        desc="Reading", unit=" tokens", unit_scale=True, leave=False, disable=quiet or None
    ) as bar:
        for number, item in enumerate(items, 1):
            earlier = findings.totals["tokens"]
            for tokens in _sentences(item, number, nlp, options, findings):
                if words := list(filter(str.strip, tokens)):
                    findings.totals["tokens"] += len(words)
                    bar.update(len(words))
                    yield words
            if isinstance(item, PathLike) and findings.totals["tokens"] == earlier:
                raise TaskoovError(f"{item}: holds no text.")
    if findings.totals["tokens"] == before:
        raise TaskoovError(_EMPTY)


def text_paths(text: "Text | None") -> list[Path]:
    """The files and folders that the text consists of, or none if it is given directly."""
    items = [text] if isinstance(text, str | PathLike) else text
    if not isinstance(items, list | tuple):
        return []
    if items is not text or all(map(_is_path, items)):
        return [Path(item) for item in items]
    return []


def check_text_paths(text: Text) -> None:
    """Refuse a missing file before the others are read."""
    for path in text_paths(text):
        if str(path) != "-" and not path.exists():
            raise TaskoovError(f"{path}: there is no such file or folder.")


def kept_text(text: "Text | None") -> tuple[Any, ...]:
    """The text in a form that can be read many times, and sent to another process."""
    if text is None or (paths := text_paths(text)):
        return () if text is None else tuple(paths)
    items: list[Any] = []
    for item in text if isinstance(text, Iterable) and not isinstance(text, Doc) else [text]:
        items += map(_Words, _doc_sentences(item)) if isinstance(item, Doc) else [item]
    if not items:
        raise TaskoovError(_EMPTY)
    return tuple(items)


class _Words(tuple[str, ...]):
    """One sentence of a Doc."""


def _doc_sentences(doc: Doc) -> Iterator[list[str]]:
    words = [token.text for token in doc]
    return (words[start:stop] for start, stop in pairwise(sentence_bounds(doc)))


def _is_path(item: object) -> bool:
    return isinstance(item, PathLike) or (isinstance(item, str) and os.path.isfile(item))  # noqa: PTH113


def _sentences(
    item: Any, number: int, nlp: Language, options: ReadOptions, findings: Findings
) -> Iterator[list[str]]:
    if isinstance(item, Doc):
        yield from _doc_sentences(item)
        return
    if isinstance(item, _Words):
        yield list(item)
        return
    if isinstance(item, PathLike):
        records: Iterable[Record] = read_corpus(item, options, findings)
    elif isinstance(item, str):
        records = [Record("the given text", number, text=item)]
    else:
        raise TaskoovError(f"The text holds {quote(item)}; expected a path, strings or Docs.")
    yield from (record.words or [] for record in tokenized(records, nlp, options, findings))
