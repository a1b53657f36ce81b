"""Unlabelled text as sentences of words: from files of any format, strings or Docs."""

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice, pairwise
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeAlias

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import logger, registry
from tqdm import tqdm

from spacy_taskoov.corpora.align.sentences import tokenized
from spacy_taskoov.corpora.findings import Findings, quote
from spacy_taskoov.corpora.gold import sentence_bounds
from spacy_taskoov.corpora.options import ReadOptions
from spacy_taskoov.corpora.reading import read_corpus
from spacy_taskoov.corpora.records import Record
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.models.tokenizing import with_own_vocab
from spacy_taskoov.text.layout import ALL_RULES

Text: TypeAlias = str | PathLike[str] | Iterable[str | PathLike[str] | Doc]

_EMPTY = "The given text is empty."
_FIRST_ITEMS = 100  # These show whether a collection's strings are paths or prose.
_LONGEST_PATH = 1000
_FILE_NAME = re.compile(
    r"(?!.*://).*\.(?:txt|text|md|html?|jsonl?|csv|tsv|xlsx|conllu?|spacy|parquet|gz|zip)",
    re.IGNORECASE,
)
_BARE_NAME = re.compile(r"(?:[a-z\d_-]+|[\w.~:-]*(?:[/\\][\w.-]*)+)", re.ASCII)


class _Piped(bytes):
    """All of standard input, which can itself be read only once."""


class _Words(tuple[str, ...]):
    """One sentence of a Doc."""


@registry.readers("spacy_taskoov.Text.v1")
def create_text_reader(
    path: Any, format: str | None = None, encoding: str | None = None
) -> Callable[[Language], Iterator[list[str]]] | None:
    """For `[initialize.components.NAME.text]`. `path` is a file or folder, or any other `Text`."""
    if not path:
        return None
    text, options = kept_text(path), ReadOptions(None, format=format, encoding=encoding)

    def read(nlp: Language) -> Iterator[list[str]]:
        findings = Findings()
        yield from read_sentences(text, nlp, options, findings)
        if findings.counts:
            logger.warning("\n".join(findings.lines()))

    return read


def read_sentences(
    text: Text, nlp: Language, options: ReadOptions, findings: Findings, *, quiet: bool = False
) -> Iterator[list[str]]:
    """Stream the sentences as `nlp` reads them, and count their words in `findings.totals`."""
    check_text_paths(text)
    layouts = (component.layout for _, component in nlp.components if hasattr(component, "layout"))
    layout = next(layouts, ALL_RULES)
    before, nlp = findings.totals["tokens"], with_own_vocab(nlp)
    with tqdm(
        desc="Reading", unit=" tokens", unit_scale=True, leave=False, disable=quiet or None
    ) as bar:
        for number, item in enumerate(_items(text), 1):
            earlier = findings.totals["tokens"]
            for tokens, spaces in _sentences(item, number, nlp, options, findings):
                for words in layout.sequences(tokens, spaces or [True] * len(tokens)):
                    findings.totals["tokens"] += len(words)
                    bar.update(len(words))
                    yield words
            if isinstance(item, Path) and findings.totals["tokens"] == earlier:
                raise TaskoovError(f"{item}: holds no text.")
    if findings.totals["tokens"] == before:
        raise TaskoovError(_EMPTY)


def text_paths(text: "Text | None") -> list[Path]:
    """The files and folders among the text. A generator is left unread."""
    if not isinstance(text, str | PathLike | list | tuple):
        return []
    return [item for item in _items(text) if isinstance(item, Path)]


def check_text_paths(text: Text) -> None:
    """Refuse a missing file before the others are read."""
    for path in text_paths(text):
        if str(path) != "-" and not os.path.lexists(path):
            raise TaskoovError(f"{path}: there is no such file or folder.")


def kept_text(text: "Text | None") -> tuple[Any, ...]:
    """The text in a form that can be read many times, and sent to another process."""
    if text is None or (isinstance(text, list | tuple) and not text):
        return ()
    kept: list[Any] = []
    for item in _items(text):
        if isinstance(item, Doc):
            kept += map(_Words, _doc_sentences(item))
        elif isinstance(item, Path) and str(item) == "-":
            kept.append(_Piped(sys.stdin.buffer.read()))
        else:
            kept.append(item)
    if not kept:
        raise TaskoovError(_EMPTY)
    return tuple(kept)


def _items(text: Any) -> Iterator[Any]:
    """The parts of the text, with each path as a Path, so that any string is prose."""
    if isinstance(text, str):
        is_prose = "\n" in text or len(text) > _LONGEST_PATH or bool(re.search(r" .*[.!?]$", text))
        yield text if is_prose and not os.path.lexists(text) else Path(text)
        return
    rest = iter(text if isinstance(text, Iterable) and not isinstance(text, Doc) else [text])
    first = list(islice(rest, _FIRST_ITEMS))
    strings = [item for item in first if isinstance(item, str)]
    are_paths = _are_paths(strings)
    for item in chain(first, rest):
        is_named = isinstance(item, str) and (are_paths or _is_named_file(item))
        yield Path(item) if is_named or isinstance(item, PathLike) else item


def _are_paths(strings: list[str]) -> bool:
    """Whether they all look like paths, so that a missing one is an error and is not prose."""
    if any(not item or len(item) > _LONGEST_PATH or "\n" in item for item in strings):
        return False
    missing = [item for item in strings if not os.path.lexists(item)]
    if len(missing) < len(strings):
        return all(" " not in item or _FILE_NAME.fullmatch(item) for item in missing)
    return all(
        _BARE_NAME.fullmatch(item)
        or (_FILE_NAME.fullmatch(item) and os.path.basename(item).count(" ") < 2)  # noqa: PTH119
        for item in missing
    )


def _is_named_file(item: str) -> bool:
    return len(item) <= _LONGEST_PATH and bool(_FILE_NAME.fullmatch(item)) and os.path.lexists(item)


def _doc_sentences(doc: Doc) -> Iterator[list[str]]:
    words = [token.text for token in doc]
    return (words[start:stop] for start, stop in pairwise(sentence_bounds(doc)))


def _sentences(
    item: Any, number: int, nlp: Language, options: ReadOptions, findings: Findings
) -> Iterator[tuple[list[str], list[bool] | None]]:
    """Each sentence's tokens, and the spaces after them if those are known."""
    if isinstance(item, Doc | _Words):
        sentences = _doc_sentences(item) if isinstance(item, Doc) else [list(item)]
        return ((words, None) for words in sentences)
    records: Iterable[Record]
    if isinstance(item, Path):
        records = read_corpus(item, options, findings)
    elif isinstance(item, _Piped):
        records = _piped_records(item, options, findings)
    elif isinstance(item, str):
        records = _string_records(item, number, nlp.max_length)
    else:
        raise TaskoovError(f"The text holds {quote(item)}; expected a path, strings or Docs.")
    return ((r.words or [], r.spaces) for r in tokenized(records, nlp, options, findings))


def _string_records(text: str, number: int, longest: int) -> Iterator[Record]:
    """A string that is too long for spaCy is cut between words."""
    start = 0
    while start < len(text):
        stop = start + longest
        if stop < len(text):
            stop = max(text.rfind(space, start, stop) for space in " \n") + 1 or stop
        yield Record("the given text", number, text=text[start:stop])
        start = stop


def _piped_records(data: bytes, options: ReadOptions, findings: Findings) -> Iterator[Record]:
    with TemporaryDirectory(prefix="taskoov-") as folder:
        (file := Path(folder, "standard input")).write_bytes(data)
        yield from read_corpus(file, options, findings)
