"""`extract`: a table of the names in some documents."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from spacy_taskoov.batch import name_page
from spacy_taskoov.batch.chunks import Inputs
from spacy_taskoov.batch.job import NAMES, TaggingJob
from spacy_taskoov.batch.name_table import Key, Marked, Name, Row, check_table_file, write_table
from spacy_taskoov.batch.run import Run, counted, tell_above_progress
from spacy_taskoov.corpora.given import read_options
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
    **reading: Any,
) -> list[Row]:
    """Find the names in files and folders, as `taskoov extract` does, and return the table's rows.

    `output` is a .csv, .xlsx or .html file to write. The other keywords are the command's flags. If
    some of the input cannot be read, the rest is written and then TaskoovError is raised.
    """
    check_integer("workers", workers, 1)
    paths = [Path(inputs)] if isinstance(inputs, str | PathLike) else [*map(Path, inputs)]
    source = Inputs(paths, read_options(None, reading))
    tell = (lambda line: None) if quiet else tell_above_progress
    run = Run(source, tell, workers, adapt=adapt, shows_progress=not quiet)
    file = None if output is None else Path(output)
    is_page = file is not None and file.suffix.lower() == ".html"
    if file is not None:
        check_table_file(file)
        source.check_outside(file)
        check_output_file(file, paths, is_ours=name_page.is_own_page, overwrite=overwrite)
    if is_page:
        source.read_ahead(name_page.MOST_CHARACTERS, name_page.TOO_LARGE)
    with ExitStack() as stack:
        title = ""
        if not isinstance(model, str | PathLike):
            folder = stack.enter_context(TemporaryDirectory(prefix="taskoov-"))
            model.to_disk(folder)
            model, title = folder, "the given pipeline"
        job = TaggingJob(str(model), NAMES, gpu_id, threshold, dict(overrides or {}), title)
        with run.started(job):
            table, documents = _add_up(run, keeps_text=is_page)
    run.check_something_read()
    rows = list(table.values())
    if file is not None and is_page:
        name_page.write_page(file, table, documents)
    elif file is not None:
        write_table(file, rows)
    new = sum(bool(row["new"]) for row in rows)
    found = f"Found {counted(len(rows), 'name')} ({new:,} new) in {counted(run.records, 'record')}."
    run.finish(f"{found} Wrote {file}." if file else found)
    return rows


def _add_up(run: Run, *, keeps_text: bool) -> tuple[dict[Key, Row], dict[str, list[Marked]]]:
    """The rows with the commonest first, and each file's records if their text is to be kept."""
    names: dict[Key, Name] = {}
    documents: dict[str, list[Marked]] = {}
    for file, (found, records) in run.results("find_names"):
        for key, name in found.items():
            names.setdefault(key, Name(name.label, name.example, name.is_new)).add(name, file)
        if keeps_text and records:
            documents.setdefault(file, []).extend(records)
    ranked = sorted(names, key=lambda key: -names[key].spellings.total())
    return {key: names[key].row() for key in ranked}, documents
