"""From a path to records: a file, a folder of files, or a pipe."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path

from spacy_taskoov.corpora.findings import Findings, quote
from spacy_taskoov.corpora.formats import READERS, detect_format
from spacy_taskoov.corpora.formats.brat import has_annotations
from spacy_taskoov.corpora.formats.conllu import UPOS_TAGS
from spacy_taskoov.corpora.options import ReadOptions
from spacy_taskoov.corpora.records import Record
from spacy_taskoov.corpora.source import Source
from spacy_taskoov.errors import TaskoovError

_NOT_DATA_STEMS = ("readme", "license", "licence", "changelog", "citation")
_NOT_DATA_SUFFIXES = (".md", ".conf", ".cfg", ".ini", ".db", ".py", ".yml", ".yaml", ".pdf", ".bak")


def read_corpus(
    path: str | Path, options: ReadOptions, findings: Findings | None = None
) -> Iterator[Record]:
    """Stream the records of a file, of every file under a folder, or of standard input (`-`).

    `findings` collects what was detected, repaired and left out.
    """
    findings = Findings() if findings is None else findings
    empty = True
    for source in find_sources(Path(path), options, findings):
        for record in read_source(source):
            if record.upos:
                _check_upos(record)
                findings.upos = True
            empty = False
            yield record
    if empty and options.task is not None:
        left_out = "".join(f" {kind}: {count:,}." for kind, count in findings.counts.items())
        raise TaskoovError(f"{path}: holds no labelled text.{left_out}")


def read_source(source: Source) -> Iterator[Record]:
    name = source.options.format or detect_format(source)
    source.findings.detect("format", name)
    return READERS[name](source)


def _check_upos(record: Record) -> None:
    for tag in record.tags or ():
        if tag is not None and tag not in UPOS_TAGS:
            raise TaskoovError(
                f"{record.place}: this sentence has {quote(tag)} as a UPOS tag, which Universal "
                "Dependencies does not define. Mend it, or give the column by its number, as in "
                "--column 4, to read any tags from it."
            )


def find_sources(path: Path, options: ReadOptions, findings: Findings) -> Iterator[Source]:
    if path.is_dir():
        files = list(_data_files(path, options, findings))
        yield from (Source(file, options, findings, None, len(files) > 1) for file in files)
    elif path.is_file():
        yield Source(path, options, findings)
    elif str(path) == "-" or path.exists():
        # Detection reads the start twice, which a pipe does not allow.
        piped = str(path) == "-"
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder) / "input"
            opened = nullcontext(sys.stdin.buffer) if piped else path.open("rb")
            with opened as stream, copy.open("wb") as file:
                shutil.copyfileobj(stream, file)
            yield Source(copy, options, findings, "standard input" if piped else str(path))
    else:
        raise TaskoovError(f"{path}: there is no such file or folder.")


def _data_files(folder: Path, options: ReadOptions, findings: Findings) -> Iterator[Path]:
    files = sorted(folder.rglob("*"))
    brat_folders = {file.parent for file in files if file.suffix == ".ann" and options.task}
    for file in files:
        parts = file.relative_to(folder).parts
        if not file.is_file() or any(part.startswith((".", "~$", "__MACOSX")) for part in parts):
            continue
        if has_annotations(file):
            continue  # Read together with its annotations.
        if file.suffix == ".txt" and file.parent in brat_folders:
            findings.note("Texts with no .ann file, left out", str(file))
        elif file.stem.lower() in _NOT_DATA_STEMS or file.suffix.lower() in _NOT_DATA_SUFFIXES:
            findings.note("Files skipped as not being data", str(file))
        else:
            yield file
