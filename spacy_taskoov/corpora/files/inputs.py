"""The files that a path stands for: itself, those of a folder or a zip archive, or a pipe's."""

import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO

from spacy_taskoov.corpora import limits
from spacy_taskoov.corpora.files.folders import data_files
from spacy_taskoov.corpora.files.source import Source
from spacy_taskoov.corpora.findings import Findings
from spacy_taskoov.corpora.options import ReadOptions
from spacy_taskoov.errors import TaskoovError

_UNPACKING_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, UnicodeError)


def find_sources(path: Path, options: ReadOptions, findings: Findings) -> Iterator[Source]:
    source = Source(path, options, findings)
    if path.is_dir():
        yield from _folder(source, path, 0)
    elif path.is_file():
        yield from _unpacked(source, 0)
    elif str(path) == "-":
        yield from _copied(replace(source, name="standard input"), sys.stdin.buffer)
    elif path.exists():
        with path.open("rb") as pipe:
            yield from _copied(source, pipe)
    else:
        raise TaskoovError(f"{path}: there is no such file or folder.")


def _copied(source: Source, pipe: IO[bytes]) -> Iterator[Source]:
    """Detection reads the start twice, which a pipe does not allow."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / "input"
        with copy.open("wb") as file:
            shutil.copyfileobj(pipe, file)
        yield from _unpacked(replace(source, path=copy), 0)


def _folder(parent: Source, folder: Path, depth: int) -> Iterator[Source]:
    """`parent` is the folder itself, or the archive that was unpacked into it."""
    files = data_files(parent, folder)
    for file in files:
        source = replace(parent, path=file, name=str(parent.name / file.relative_to(folder)))
        source.is_one_of_many |= len(files) > 1
        source.siblings = files
        if depth:
            source.archive = parent.archive or parent
        yield from _unpacked(source, depth)


def _unpacked(source: Source, depth: int) -> Iterator[Source]:
    """The file itself, unless it is a zip archive. A workbook is one, but has its own reader."""
    if not zipfile.is_zipfile(source.path) or not source.start.startswith(b"PK"):
        yield source
        return
    with tempfile.TemporaryDirectory() as folder:
        try:
            with zipfile.ZipFile(source.path) as archive:
                _check_limits(source, archive, depth)
                names = archive.namelist()
                is_office = any(n.startswith("xl/") or n == "[Content_Types].xml" for n in names)
                if not is_office:
                    source.check_unpacked(sum(member.file_size for member in archive.infolist()))
                    archive.extractall(folder)  # It keeps every member inside the folder.
        except _UNPACKING_ERRORS as error:
            message = f"is a zip archive that cannot be unpacked ({error})."
            raise source.error(None, message) from None
        yield from [source] if is_office else _folder(source, Path(folder), depth + 1)


def _check_limits(source: Source, archive: zipfile.ZipFile, depth: int) -> None:
    members = archive.infolist()
    if len(members) > limits.ARCHIVE_FILES or depth == limits.ARCHIVE_DEPTH:
        raise source.error(
            None,
            f"is past the limit of {limits.ARCHIVE_FILES:,} files an archive, or of "
            f"{limits.ARCHIVE_DEPTH} archives inside each other. Unpack it yourself.",
        )
    # Python unpacks the other methods with no bound on the size.
    if any(member.compress_type > zipfile.ZIP_DEFLATED for member in members):
        raise source.error(None, "is not compressed with Deflate. Unpack it yourself.")
