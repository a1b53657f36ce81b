"""The folds that `crossval` has finished, kept in its output folder to go on from.

A fold's result counts sentences and tokens, so the tokenized corpus is kept beside it. The key
that says whose folds these are covers only what the user gave, and not what was made of it.
"""

import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from hashlib import file_digest, sha256
from pathlib import Path
from typing import Any, NamedTuple

from spacy.language import Language

from spacy_taskoov.corpora import Record
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.files import replacing, write_text
from spacy_taskoov.report.folds import FoldResult
from spacy_taskoov.training.options import RunOptions

FORMAT_VERSION = 2
_NO_EFFECT_ON_FOLDS = ("output", "overwrite", "quiet", "refit", "gpu_id")


class Split(NamedTuple):
    corpus: bytes  # A DocBin.
    members: list[list[int]]  # The numbers of each fold's Docs.


class StoredFolds:
    """`N.json` holds one fold's result, and `corpus.spacy` the Docs that all of them refer to."""

    def __init__(self, folder: Path, key: str, *, overwrite: bool) -> None:
        self._folder, self._key, self._overwrite = folder, key, overwrite
        self._corpus = folder / "corpus.spacy"

    def read(
        self, split: Split, format_1: Callable[[], tuple[str, Split]]
    ) -> tuple[Split, dict[int, FoldResult]]:
        """The finished folds, and the split that they were made with, which may not be `split`.

        `format_1` gives the key and the split of that format. Its folds are saved anew.
        """
        known = (split.corpus, self._stored_corpus())
        corpora = {sha256(corpus).hexdigest(): corpus for corpus in known}
        results: dict[int, FoldResult] = {}
        migrated = []
        for fold in range(len(split.members)):
            try:
                stored = json.loads(self._file(fold).read_bytes())
                header, result = stored["header"], FoldResult.from_json(stored["result"])
                version, key = header["version"], header["key"]
                is_ours = (version, key) == (FORMAT_VERSION, self._key)
                own = Split(corpora[header["corpus"]], header["members"]) if is_ours else None
            except (FileNotFoundError, ValueError, LookupError, TypeError):
                continue  # A fold that is missing or damaged is trained again.
            if version == 1 and key == format_1()[0]:
                own = format_1()[1]
            if own is None:
                self._check_replaceable(version)
            elif own == split or not results:
                split, results[fold] = own, result
                if version == 1:
                    migrated.append(fold)
        for fold in migrated:
            self.write(split, fold, results[fold])
        return split, results

    def write(self, split: Split, fold: int, result: FoldResult) -> None:
        if self._stored_corpus() != split.corpus:
            with replacing(self._corpus) as file:
                file.write(split.corpus)
        header = {
            "version": FORMAT_VERSION,
            "key": self._key,
            "corpus": sha256(split.corpus).hexdigest(),
            "members": split.members,
        }
        write_text(self._file(fold), json.dumps({"header": header, "result": result}))

    def _check_replaceable(self, version: Any) -> None:
        if not self._overwrite:
            whose = "other data or settings" if version in (1, 2) else "a later spacy-taskoov"
            raise TaskoovError(
                f"{self._folder}: holds the folds of {whose}. Choose another --output, or pass "
                "--overwrite to replace them."
            )

    def _stored_corpus(self) -> bytes:
        return self._corpus.read_bytes() if self._corpus.is_file() else b""

    def _file(self, fold: int) -> Path:
        return self._folder / f"{fold + 1}.json"


def folds_key(records: Sequence[Record], folds: int, options: RunOptions) -> str:
    """Stands for the data before it is tokenized, and for the flags that were given.

    A flag at its default is left out, so a new flag or a new default does not change the key.
    """
    data = [
        (r.text, r.words, r.starts_document, r.tags, [entity[:3] for entity in r.entities])
        for r in records
    ]
    flags = _given(options)
    for name in _NO_EFFECT_ON_FOLDS:
        flags.pop(name, None)
    # The other reading flags have had their effect on the records.
    reading = _given(flags.pop("reading"))
    flags |= {name: reading[name] for name in ("misaligned", "overlaps") if name in reading}
    if flags.pop("names", None):
        flags["names"] = options.names.paths, options.names.entries, options.names.column
    for name in flags.keys() & {"start_from", "encoder_model"}:
        flags[name] = _as_path(flags[name])
    for name, value in flags.pop("overrides").items():
        is_absolute = isinstance(value, str) and Path(value).is_absolute()  # See RunOptions.
        flags[name] = _as_path(value) if is_absolute else value
    return sha256(json.dumps([data, folds, _plain(flags)], sort_keys=True).encode()).hexdigest()


def _given(options: Any) -> dict[str, Any]:
    """The fields of a dataclass that are not at their default."""
    defaults = vars(type(options))
    return {k: v for k, v in vars(options).items() if k not in defaults or v != defaults[k]}


def _as_path(value: Any) -> Any:
    return Path(value) if isinstance(value, str) and os.path.exists(value) else value  # noqa: PTH110


def _plain(value: Any) -> Any:
    """The value as JSON holds it. A file counts by its contents, not by its place or date."""
    if isinstance(value, Language):
        value = value.to_bytes(exclude=["strings"])  # These grow with every text that it reads.
    if isinstance(value, bytes):
        return sha256(value).hexdigest()
    if isinstance(value, Path):
        return [_contents(file) for file in (value, *sorted(value.rglob("*"))) if file.is_file()]
    if isinstance(value, Mapping):
        return {str(key): _plain(own) for key, own in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, str):
        return list(map(_plain, value))
    return value if value is None or isinstance(value, str | int | float) else str(value)


def _contents(file: Path) -> str:
    with file.open("rb") as stream:
        return file_digest(stream, "sha256").hexdigest()
