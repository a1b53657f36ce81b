"""From paths, Docs or a Hugging Face dataset to records."""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Any

from spacy_taskoov.corpora.align.copies import merge_duplicate_records
from spacy_taskoov.corpora.files.inputs import find_sources
from spacy_taskoov.corpora.files.source import Source
from spacy_taskoov.corpora.findings import Findings, quote
from spacy_taskoov.corpora.formats import READERS, detect_format
from spacy_taskoov.corpora.formats.arrow import is_dataset, read_dataset
from spacy_taskoov.corpora.formats.conllu import UPOS_TAGS
from spacy_taskoov.corpora.formats.docbin import read_given_docs
from spacy_taskoov.corpora.options import ReadOptions
from spacy_taskoov.corpora.records import Record
from spacy_taskoov.errors import TaskoovError

DOCS = "the given Docs"
_DATASET = "the given Dataset"


def read_corpus(
    data: Any, options: ReadOptions, findings: Findings | None = None
) -> Iterator[Record]:
    """Stream the records of a file, a folder, a zip archive, standard input (`-`) or a Dataset.

    `data` may also be a list of paths, which are read as one corpus, or of Docs or Examples.
    `findings` collects what was detected, repaired and left out.
    """
    findings = Findings() if findings is None else findings
    empty = True
    for record in _records(data, options, findings):
        if record.left_out is not None:
            findings.totals["unlabelled texts"] += 1
            continue
        if record.upos:
            _check_upos(record)
            findings.upos = True
        if options.outside is not None:
            record.entities = [e for e in record.entities if e.label != options.outside]
        empty = False
        yield record
    if empty and options.task is not None:
        left_out = "".join(f" {kind}: {count:,}." for kind, count in findings.counts.items())
        raise TaskoovError(f"{name_of(data)}: holds no labelled text.{left_out}")


def name_of(data: Any) -> str:
    """What messages call the data."""
    if paths := paths_among(data):
        return ", ".join(map(str, paths))
    return _DATASET if is_dataset(data) else DOCS


def paths_among(*data: object) -> list[Path]:
    """The paths among these arguments, each of which may be a list."""
    items = (item for x in data for item in (x if isinstance(x, list | tuple) else [x]))
    return [Path(item) for item in items if isinstance(item, str | PathLike)]


def read_source(source: Source) -> Iterator[Record]:
    """One file's records as it has them: spans are not placed yet, nor copies merged."""
    name = source.options.format or detect_format(source)
    source.findings.detect("format", name)
    return READERS[name].read(source)


def _records(data: Any, options: ReadOptions, findings: Findings) -> Iterator[Record]:
    items = data if isinstance(data, list | tuple) else [data]
    if is_dataset(data):
        records = read_dataset(Source(Path(), options, findings, _DATASET), data)
    elif items and len(paths := paths_among(items)) == len(items):
        records = _read_paths(paths, options, findings)
    else:
        records = read_given_docs(Source(Path(), options, findings, DOCS), items)
    return records if options.task is None else merge_duplicate_records(records, options, findings)


def _read_paths(paths: list[Path], options: ReadOptions, findings: Findings) -> Iterator[Record]:
    files = list(filter(Path.is_file, paths))
    for path in paths:
        for source in find_sources(path, options, findings):
            source.siblings = source.siblings or files
            yield from read_source(source)


def _check_upos(record: Record) -> None:
    for tag in record.tags or ():
        if tag is not None and tag not in UPOS_TAGS:
            raise TaskoovError(
                f"{record.place}: this sentence has {quote(tag)} as a UPOS tag, which Universal "
                "Dependencies does not define. Mend it, or give the column by its number, as in "
                "--column 4, to read any tags from it."
            )
