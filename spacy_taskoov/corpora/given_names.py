"""Name lists as the Python functions take them: files, or the names themselves."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, TypeAlias

from spacy_taskoov.corpora.findings import Findings, quote
from spacy_taskoov.corpora.name_files import read_name_lists
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.files import replacing
from spacy_taskoov.text.names import ListId, NameList

Names: TypeAlias = "str | os.PathLike[str] | Iterable[Any] | Mapping[str, Iterable[Any]] | None"

UNNAMED = "names"  # The list of names that are given in Python with no name for it.
_SUFFIXES = (".txt", ".csv", ".tsv", ".xlsx", ".json", ".jsonl", ".gz", ".zip")


class GivenNames(NamedTuple):
    paths: tuple[Path, ...] = ()
    entries: tuple[tuple[str, list[Any]], ...] = ()  # Each list's name, and its names or patterns.

    def __bool__(self) -> bool:
        return bool(self.paths or self.entries)

    def files(self, folder: Path) -> list[Path]:
        """All the lists' files, once `write` has filled this folder."""
        return [*self.paths, *(folder / f"{name}.jsonl" for name, _ in self.entries)]

    def write(self, folder: Path) -> None:
        for path, (_, own) in zip(self.files(folder)[len(self.paths) :], self.entries, strict=True):
            with replacing(path) as file:
                for entry in own:
                    pattern = entry if isinstance(entry, dict) else {"pattern": entry}
                    file.write(json.dumps(pattern, default=str).encode() + b"\n")

    def read(self, findings: Findings) -> dict[ListId, NameList]:
        with TemporaryDirectory(prefix="taskoov-") as folder:
            self.write(Path(folder))
            return read_name_lists(self.files(Path(folder)), findings)


def given_names(names: Names) -> GivenNames:
    """From a path or several; names or patterns, which form one list; or lists by name."""
    if isinstance(names, GivenNames):
        return names
    if isinstance(names, str | os.PathLike):
        return GivenNames((Path(names),))
    if isinstance(names, Mapping):
        for name in names:
            if not re.fullmatch(r"[\w -]{1,100}", str(name)):
                raise TaskoovError(f"A name list is called {name!r}; expected a word, as 'drugs'.")
        return GivenNames((), tuple((name, _listed(own)) for name, own in names.items()))
    entries = [] if names is None else _listed(names)
    if all(_is_file_name(entry) or _exists(entry) for entry in entries):
        return GivenNames(tuple(map(Path, entries)))
    if any(_is_file_name(entry) and _exists(entry) for entry in entries):
        raise TaskoovError("`names` holds both files and names; expected one or the other.")
    return GivenNames((), ((UNNAMED, entries),))


def _listed(entries: Any) -> list[Any]:
    if isinstance(entries, str) or not isinstance(entries, Iterable):
        raise TaskoovError(f"`names` holds {quote(entries)}; expected a list of names or files.")
    return sorted(entries, key=str) if isinstance(entries, set | frozenset) else list(entries)


def _is_file_name(entry: Any) -> bool:
    is_named = isinstance(entry, str) and entry.lower().endswith(_SUFFIXES)
    return is_named or isinstance(entry, os.PathLike)


def _exists(entry: Any) -> bool:
    return isinstance(entry, str | os.PathLike) and os.path.exists(entry)  # noqa: PTH110
