"""What `taskoov tag` writes: a file, a folder of shards, or standard output."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

from spacy_taskoov.batch.chunks import Inputs
from spacy_taskoov.batch.job import OUTPUT_FORMATS, TaggingJob, with_fields
from spacy_taskoov.batch.most_uncertain import MOST, MostUncertain
from spacy_taskoov.batch.run import Run, counted, tell_above_progress
from spacy_taskoov.batch.shards import ERRORS, Shards
from spacy_taskoov.corpora import ReadOptions
from spacy_taskoov.errors import TaskoovError, check_choice, check_integer
from spacy_taskoov.files import check_output_file, locked, replacing

_FILE_SUFFIXES = (".jsonl", ".ndjson", ".json", ".conll", ".conllu", ".spacy", ".txt", ".tsv")
_TABLE_SUFFIXES = (".csv", ".xlsx", ".html")


def tag(
    model: str,
    inputs: Sequence[Path],
    output: Path | None,
    *,
    to: str | None = None,
    most_uncertain: int | None = None,
    adapt: bool = False,
    threshold: float | None = None,
    overrides: Mapping[str, Any] | None = None,
    workers: int = 1,
    scheduler: str | None = None,
    overwrite: bool = False,
    gpu_id: int = -1,
    **reading: Any,
) -> None:
    """The keywords are the command's flags."""
    job = TaggingJob(model, to or _usual_format(output), gpu_id, threshold, overrides or {})
    source = Inputs(inputs, ReadOptions(None, **reading))
    run = Run(source, tell_above_progress, workers, scheduler, adapt)
    _check_output(output, job.to, source)
    if overwrite and not output:
        run.tell("Warning: --overwrite has no effect without --output.")
    if most_uncertain is not None:
        _tag_most_uncertain(job, run, output, most_uncertain, overwrite)
    elif output is None or is_file(output):
        _tag_to_file(job, run, output, overwrite)
    else:
        _tag_to_shards(job, run, output, overwrite)


def _tag_to_file(job: TaggingJob, run: Run, output: Path | None, overwrite: bool) -> None:
    run.shows_progress = output is not None
    with _opened(output, run, overwrite) as file, run.started(job):
        for data in _joined((data for _, data in run.results("tag")), job.to):
            file.write(data)
            file.flush()
    run.finish(_tagged(run, f" into {output}" if output else ""))


def _tag_to_shards(job: TaggingJob, run: Run, output: Path, overwrite: bool) -> None:
    with locked(output), run.started(job):
        shards = Shards(output, run.fingerprint, job.to, overwrite=overwrite)
        for name, tagged in run.named_results("tag", shards.claim):
            shards.write(name, tagged)
        run.faults = max(run.faults, shards.finish(run.inputs.unfinished, run.tell))
    summary = [_tagged(run, f" into {counted(run.written, 'shard')} in {output}")]
    if run.skipped:
        summary.append(f"Shards that were already finished: {run.skipped:,}.")
    run.finish(*summary, faults_are=f"in {output / ERRORS}")


def _tag_most_uncertain(
    job: TaggingJob, run: Run, output: Path | None, count: int, overwrite: bool
) -> None:
    check_integer("--most-uncertain", count, 1, MOST)
    if output and not is_file(output):
        output = output / f"most-uncertain.{OUTPUT_FORMATS[job.to]}"
    selection = MostUncertain(count)
    with _opened(output, run, overwrite) as file, run.started(job):
        for _, candidates in run.results("rank"):
            selection.add(candidates)
        records = []
        for each in selection.chosen():
            added = {"uncertainty": round(each.uncertainty, 4)}
            extra = with_fields(each.record.extra or {}, added)
            records.append(replace(each.record, starts_document=True, extra=extra))
        file.write(run.tag_records(records))
    kept = f"Kept the {len(records):,} most uncertain" + (f" in {output}" if output else "")
    if len(records) < min(count, run.records):
        kept += ", as the others are near-duplicates or empty"
    run.finish(_tagged(run, ""), f"{kept}.")


def _joined(parts: Iterable[bytes], to: str) -> Iterator[bytes]:
    """The chunks' results as the pieces of one file."""
    if to in ("spacy", "doccano"):  # Their start depends on all that follows.
        from spacy_taskoov.batch.results import merge

        yield merge(parts, to)
    elif OUTPUT_FORMATS[to] == "json":  # The chunks' arrays become one.
        is_first = True
        for items in filter(None, (part.strip()[1:-1].strip() for part in parts)):
            yield (b"[\n" if is_first else b",\n") + items
            is_first = False
        yield b"[]\n" if is_first else b"\n]\n"
    else:
        yield from parts


@contextmanager
def _opened(output: Path | None, run: Run, overwrite: bool) -> Iterator[BinaryIO]:
    """Standard output, or a file that appears only once the job has ended."""
    if output is None:
        yield sys.stdout.buffer
        return
    check_output_file(output, run.inputs.paths)
    is_replaced = output.is_file() and output.stat().st_size > 0
    if is_replaced and not overwrite:
        raise TaskoovError(f"{output} already exists. Pass --overwrite to replace it.")
    with replacing(output) as file:
        yield file
        run.check_something_read()
        if is_replaced and run.faults > run.records:
            raise TaskoovError(f"Most of the input could not be read, so {output} stays as it was.")


def is_file(output: Path) -> bool:
    return output.suffix.lower() in _FILE_SUFFIXES and not output.is_dir()


def _usual_format(output: Path | None) -> str:
    """The value of `--to` that the output's name suggests."""
    suffix = output.suffix.lower() if output and not output.is_dir() else ""
    return {".conll": "conll", ".tsv": "conll", ".spacy": "spacy"}.get(suffix, "jsonl")


def _check_output(output: Path | None, to: str, inputs: Inputs) -> None:
    check_choice("--to", to, OUTPUT_FORMATS)
    if output is None:
        if to == "spacy":
            raise TaskoovError("--to spacy writes no text, so it needs --output.")
    elif output.suffix.lower() in _TABLE_SUFFIXES and not output.is_dir():
        raise TaskoovError(f"{output}: tag writes records. For a table or a page, use extract.")
    elif output.exists() and not (output.is_dir() or is_file(output)):
        raise TaskoovError(f"{output}: is a file; expected a folder for the shards.")
    else:
        inputs.check_outside(output)


def _tagged(run: Run, where: str) -> str:
    return f"Tagged {counted(run.records, 'record')} ({counted(run.tokens, 'token')}){where}."
