"""Name lists as the Python functions take them: files, or the names themselves."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeAlias

from spacy_taskoov.corpora.findings import quote
from spacy_taskoov.errors import TaskoovError

Names: TypeAlias = "str | PathLike[str] | Iterable[Any] | Mapping[str, Iterable[Any]]"

_SUFFIXES = (".txt", ".csv", ".tsv", ".xlsx", ".json", ".jsonl", ".gz", ".zip")


class GivenNames:
    """A path or several; names or patterns, which form the list "names"; or lists by name."""

    def __init__(self, names: "Names | None" = None) -> None:
        self.paths: list[Path] = []
        self._lists: dict[str, list[Any]] = {}
        if isinstance(names, Mapping):
            self._lists = {name: _listed(entries) for name, entries in names.items()}
        elif isinstance(names, str | PathLike):
            self.paths = [Path(names)]
        elif entries := _listed(() if names is None else names):
            if all(map(_is_path, entries)):
                self.paths = [*map(Path, entries)]
            elif any(isinstance(entry, PathLike) or _has_suffix(entry) for entry in entries):
                raise TaskoovError("`names` holds both files and names; expected one or the other.")
            else:
                self._lists = {"names": entries}
        for name in self._lists:
            if (
                not isinstance(name, str)
                or not name.replace("-", "_").replace(" ", "_").isidentifier()
            ):
                raise TaskoovError(f"A name list is called {name!r}; expected a word, as 'drugs'.")

    def __bool__(self) -> bool:
        return bool(self.paths or self._lists)

    @contextmanager
    def files(self) -> Iterator[list[Path]]:
        """The paths, or temporary files with one entry a line."""
        with TemporaryDirectory(prefix="taskoov-") as folder:
            written = [Path(folder) / f"{name}.jsonl" for name in self._lists]
            for path, entries in zip(written, self._lists.values(), strict=True):
                patterns = (e if isinstance(e, dict) else {"pattern": e} for e in entries)
                path.write_text("".join(json.dumps(p, default=str) + "\n" for p in patterns))
            yield self.paths + written


def _listed(entries: Any) -> list[Any]:
    if isinstance(entries, str) or not isinstance(entries, Iterable):
        raise TaskoovError(f"`names` holds {quote(entries)}; expected a list of names or files.")
    return list(entries)


def _is_path(entry: Any) -> bool:
    if isinstance(entry, str):
        return _has_suffix(entry) or os.path.exists(entry)  # noqa: PTH110  (takes any string)
    return isinstance(entry, PathLike)


def _has_suffix(entry: Any) -> bool:
    return isinstance(entry, str) and entry.lower().endswith(_SUFFIXES)
