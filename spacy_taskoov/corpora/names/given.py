"""Name lists as the Python functions take them: files, or the names themselves."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from spacy_taskoov.corpora.findings import Findings, quote
from spacy_taskoov.corpora.names.lists import NameReader
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.files import replacing
from spacy_taskoov.text.names import ListId, NameList

Names: TypeAlias = "str | os.PathLike[str] | Iterable[Any] | Mapping[str, Iterable[Any]] | None"

UNNAMED = "names"  # The list of names that are given in Python with no name for it.
_SUFFIXES = (".txt", ".csv", ".tsv", ".xlsx", ".json", ".jsonl", ".lst", ".gz", ".zip")


class GivenNames(NamedTuple):
    paths: tuple[Path, ...] = ()
    entries: tuple[tuple[str, list[Any]], ...] = ()  # Each list's name; its names, patterns, paths.
    column: str | int | None = None

    def __bool__(self) -> bool:
        return bool(self.paths or self.entries)

    def read(self, findings: Findings) -> dict[ListId, NameList]:
        reader = NameReader(findings, self.column)
        for path in self.paths:
            reader.add_path(path)
        for name, own in self.entries:
            values = [entry for entry in own if not isinstance(entry, Path)]
            if values or not own:
                reader.add_values(name, values)
            for path in (entry for entry in own if isinstance(entry, Path)):
                reader.add_path(path, name)
        return reader.finish()

    def files(self, folder: Path) -> list[Path]:
        """Paths by which a config can name these lists, once `write` has filled the folder."""
        return [folder / f"{name}.jsonl" for name in self._copies()] or list(self.paths)

    def write(self, folder: Path) -> None:
        for name, patterns in self._copies().items():
            with replacing(folder / f"{name}.jsonl") as file:
                file.writelines(json.dumps(pattern).encode() + b"\n" for pattern in patterns)

    def _copies(self) -> dict[str, list[dict[str, Any]]]:
        """The lists as spaCy's patterns, unless their own paths say all that is needed."""
        copies: dict[str, list[dict[str, Any]]] = {}
        if self.entries or self.column is not None:
            for key, names in self.read(Findings()).items():
                patterns = [*sorted(names.keys), *names.patterns]
                own = ({"label": key.label, "pattern": pattern} for pattern in patterns)
                copies.setdefault(key.file, []).extend(own)
        return copies


def given_names(names: Names, column: str | int | None = None) -> GivenNames:
    """From a path or several; names or patterns, which form one list; or lists by name."""
    if isinstance(names, GivenNames):
        return names if column is None else names._replace(column=column)
    if isinstance(names, Mapping):
        for name in names:
            if not re.fullmatch(r"[\w -]{1,100}", str(name)):
                raise TaskoovError(f"A name list is called {name!r}; expected a word, as 'drugs'.")
        return GivenNames((), tuple((name, _own_list(own)) for name, own in names.items()), column)
    if isinstance(names, str | os.PathLike):
        return GivenNames((Path(names),), (), column)
    entries = [] if names is None else _listed(names)
    if all(_is_file_name(entry) or _exists(entry) for entry in entries):
        return GivenNames(tuple(map(Path, entries)), (), column)
    if any(isinstance(x, os.PathLike) or (_is_file_name(x) and _exists(x)) for x in entries):
        raise TaskoovError("`names` holds both files and names; expected one or the other.")
    return GivenNames((), ((UNNAMED, entries),), column)


def _own_list(given: Any) -> list[Any]:
    """What a dict holds for one list, with each file as a Path."""
    entries = [given] if _is_file_name(given) else _listed(given)
    are_files = all(map(_is_file_name, entries))
    return [Path(x) if are_files or isinstance(x, os.PathLike) else x for x in entries]


def _listed(entries: Any) -> list[Any]:
    if isinstance(entries, str) or not isinstance(entries, Iterable):
        raise TaskoovError(f"`names` holds {quote(entries)}; expected a list of names or files.")
    return sorted(entries, key=str) if isinstance(entries, set | frozenset) else list(entries)


def _is_file_name(entry: Any) -> bool:
    is_named = isinstance(entry, str) and entry.lower().endswith(_SUFFIXES)
    return is_named or isinstance(entry, os.PathLike)


def _exists(entry: Any) -> bool:
    return isinstance(entry, str | os.PathLike) and os.path.exists(entry)  # noqa: PTH110
