"""`extract`: a table of the names in some documents."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from spacy_taskoov.batch import name_page
from spacy_taskoov.batch.chunks import Chunk, Inputs
from spacy_taskoov.batch.job import MENTIONS, Tagged, TaggingJob
from spacy_taskoov.batch.name_table import Row, check_table_file, is_own_file, write_table
from spacy_taskoov.batch.run import Run, counted, tell_above_progress
from spacy_taskoov.corpora import ReadOptions
from spacy_taskoov.errors import check_integer
from spacy_taskoov.files import check_output_file

if TYPE_CHECKING:
    from spacy.language import Language


def extract(
    model: "Language | str | PathLike[str]",
    inputs: str | PathLike[str] | Iterable[str | PathLike[str]],
    output: str | PathLike[str] | None = None,
    *,
    threshold: float | None = None,
    adapt: bool = False,
    workers: int = 1,
    overwrite: bool = False,
    gpu_id: int = -1,
    overrides: Mapping[str, Any] | None = None,
    quiet: bool = False,
    format: str | None = None,
    word_column: str | int | None = None,
    encoding: str | None = None,
    unit: str | None = None,
) -> list[Row]:
    """Find the names in files and folders, as `taskoov extract` does, and return the table's rows.

    `output` is a .csv, .xlsx or .html file to write. The other keywords are the command's flags. If
    some of the input cannot be read, the rest is written and then TaskoovError is raised.
    """
    check_integer("workers", workers, 1)
    paths = [Path(inputs)] if isinstance(inputs, str | PathLike) else [*map(Path, inputs)]
    reading = ReadOptions(None, format, word_column=word_column, encoding=encoding, unit=unit)
    tell = (lambda line: None) if quiet else tell_above_progress
    run = Run(Inputs(paths, reading), tell, workers, adapt=adapt, shows_progress=not quiet)
    file = None if output is None else Path(output)
    is_page = file is not None and file.suffix.lower() == ".html"
    if file is not None:
        check_table_file(file)
        run.inputs.check_outside(file)
        check_output_file(file, paths, is_ours=is_own_file, overwrite=overwrite)
    if is_page:
        run.inputs.read_ahead(name_page.MOST_CHARACTERS, name_page.TOO_LARGE)
    names = _Names(tell, keeps_documents=is_page)
    with ExitStack() as stack:
        title = ""
        if not isinstance(model, str | PathLike):
            folder = stack.enter_context(TemporaryDirectory(prefix="taskoov-"))
            model.to_disk(folder)
            model, title = folder, "the given pipeline"
        settings = json.dumps(dict(overrides or {}), sort_keys=True)
        with run.started(TaggingJob(str(model), MENTIONS, gpu_id, threshold, settings, title)):
            run.tag(names)
    run.check_something_read()
    ranked = sorted(names.found.values(), key=lambda name: -name.spellings.total())
    rows = [name.row() for name in ranked]
    if file is not None and is_page:
        name_page.write_page(file, rows, [name.number for name in ranked], names.documents)
    elif file is not None:
        write_table(file, rows)
    new = sum(bool(row["new"]) for row in rows)
    found = f"Found {counted(len(rows), 'name')} ({new:,} new) in {counted(run.records, 'record')}."
    run.finish(f"{found} Wrote {file}." if file else found)
    return rows


@dataclass(slots=True)
class _Name:
    number: int  # In the order of first mention.
    label: str
    example: str
    is_new: bool | None  # None if the pipeline has no component of ours.
    spellings: Counter[str] = field(default_factory=Counter)
    score_sum: float = 0.0
    scores: int = 0
    files: int = 0
    last_file: str = ""

    def add(self, spelling: str, score: float | None, file: str) -> None:
        self.spellings[spelling] += 1
        if score is not None:
            self.score_sum += score
            self.scores += 1
        if file != self.last_file:
            self.files += 1
            self.last_file = file

    def row(self) -> Row:
        return {
            "name": self.spellings.most_common(1)[0][0],
            "label": self.label,
            "mentions": self.spellings.total(),
            "files": self.files,
            "score": round(self.score_sum / self.scores, 4) if self.scores else None,
            "new": self.is_new,
            "example": self.example,
        }


class _Names:
    """Adds up the chunks' mentions. Only the page needs the text, so only it has that kept."""

    def __init__(self, tell: Callable[[str], None], *, keeps_documents: bool) -> None:
        self._tell, self._keeps_documents = tell, keeps_documents
        self.found: dict[tuple[str, str], _Name] = {}
        self.documents: dict[str, list[name_page.Marked]] = {}

    def claim(self, chunk: Chunk) -> str | None:
        return chunk.source

    def write(self, file: str, tagged: Tagged) -> None:
        for fault in tagged.faults:
            self._tell(fault)
        data = json.loads(tagged.data)
        names = [
            self.found.setdefault((key, label), _Name(len(self.found), label, example, is_new))
            for key, label, example, is_new in data["names"]
        ]
        for text, mentions in data["records"]:
            for _, _, place, spelling, score in mentions:
                names[place].add(spelling, score, file)
            if self._keeps_documents:
                marks = [(start, end, names[place].number) for start, end, place, *_ in mentions]
                self.documents.setdefault(file, []).append((text, marks))
