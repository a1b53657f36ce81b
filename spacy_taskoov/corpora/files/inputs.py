"""The files that a path stands for: itself, those of a folder or a zip archive, or a pipe's."""

import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path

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
    elif str(path) == "-" or path.exists():
        # Detection reads the start twice, which a pipe does not allow.
        piped = str(path) == "-"
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder) / "input"
            opened = nullcontext(sys.stdin.buffer) if piped else path.open("rb")
            with opened as stream, copy.open("wb") as file:
                shutil.copyfileobj(stream, file)
            name = "standard input" if piped else str(path)
            yield from _unpacked(Source(copy, options, findings, name), 0)
    else:
        raise TaskoovError(f"{path}: there is no such file or folder.")


def _folder(parent: Source, folder: Path, depth: int) -> Iterator[Source]:
    """`parent` is the folder itself, or the archive that was unpacked into it."""
    files = data_files(parent, folder)
    for file in files:
        name = str(parent.name / file.relative_to(folder))
        source = Source(file, parent.options, parent.findings, name)
        source.is_one_of_many, source.siblings = len(files) > 1 or parent.is_one_of_many, files
        source.archive = parent if depth else None
        yield from _unpacked(source, depth)


def _unpacked(source: Source, depth: int) -> Iterator[Source]:
    """The file itself, unless it is a zip archive. A workbook is one, but has its own reader."""
    if not zipfile.is_zipfile(source.path) or not source.start.startswith(b"PK"):
        yield source
        return
    with tempfile.TemporaryDirectory() as folder:
        try:
            with zipfile.ZipFile(source.path) as archive:
                names = archive.namelist()
                is_office = any(n.startswith("xl/") or n == "[Content_Types].xml" for n in names)
                if len(names) > limits.ARCHIVE_FILES or depth == limits.ARCHIVE_DEPTH:
                    raise source.error(
                        None,
                        f"is past the limit of {limits.ARCHIVE_FILES:,} files an archive, or of "
                        f"{limits.ARCHIVE_DEPTH} archives inside each other. Unpack it yourself.",
                    )
                if any(
                    member.compress_type > zipfile.ZIP_DEFLATED for member in archive.infolist()
                ):
                    # Python unpacks the other methods with no bound on the size.
                    raise source.error(None, "is not compressed with Deflate. Unpack it yourself.")
                if not is_office:
                    source.check_unpacked(sum(member.file_size for member in archive.infolist()))
                    archive.extractall(folder)  # It keeps every member inside the folder.
        except _UNPACKING_ERRORS as error:
            raise source.error(
                None, f"is a zip archive that cannot be unpacked ({error})."
            ) from None
        yield from [source] if is_office else _folder(source, Path(folder), depth + 1)
