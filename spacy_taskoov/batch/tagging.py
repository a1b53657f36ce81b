"""What `taskoov tag` writes: a file, a folder of shards, or standard output."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from spacy_taskoov.batch.chunks import Chunk
from spacy_taskoov.batch.job import OUTPUT_FORMATS, Ranked, TaggingJob, with_fields
from spacy_taskoov.batch.most_uncertain import MOST, MostUncertain
from spacy_taskoov.batch.run import Run, counted
from spacy_taskoov.batch.shards import ERRORS, Shards, Stream
from spacy_taskoov.batch.worker import rank_chunk, tag_records
from spacy_taskoov.errors import TaskoovError, check_choice, check_integer
from spacy_taskoov.files import check_output_file, locked, replacing

_FILE_SUFFIXES = (".jsonl", ".ndjson", ".json", ".conll", ".conllu", ".spacy", ".txt", ".tsv")
_TABLE_SUFFIXES = (".csv", ".xlsx", ".html")


def usual_format(output: Path | None) -> str:
    """The value of `--to` that the output's name suggests."""
    suffix = output.suffix.lower() if output and not output.is_dir() else ""
    return {".conll": "conll", ".tsv": "conll", ".spacy": "spacy"}.get(suffix, "jsonl")


def tag_all(job: TaggingJob, run: Run, output: Path | None, *, overwrite: bool) -> None:
    _check_output(output, job.to, run)
    if output is None or is_file(output):
        run.shows_progress = output is not None
        with _opened(output, run, overwrite) as file, run.started(job):
            stream = Stream(job.to, file, run.tell)
            run.tag(stream)
            stream.finish()
        run.finish(_tagged(run, f" into {output}" if output else ""))
        return
    with locked(output), run.started(job):
        shards = Shards(output, run.fingerprint, job.to, overwrite=overwrite)
        run.tag(shards)
        run.faults = max(run.faults, shards.finish(run.inputs.unfinished, run.tell))
    summary = [_tagged(run, f" into {counted(run.written, 'shard')} in {output}")]
    if run.skipped:
        summary.append(f"Shards that were already finished: {run.skipped:,}.")
    run.finish(*summary, faults_are=f"in {output / ERRORS}")


def tag_most_uncertain(
    job: TaggingJob, run: Run, output: Path | None, count: int, *, overwrite: bool
) -> None:
    """Write only the `count` most uncertain records."""
    check_integer("--most-uncertain", count, 1, MOST)
    _check_output(output, job.to, run)
    if output and not is_file(output):
        output = output / f"most-uncertain.{OUTPUT_FORMATS[job.to]}"
    selection = _Selection(count, run.tell)
    with _opened(output, run, overwrite) as file, run.started(job):
        run.tag(selection, rank_chunk)
        records = []
        for each in selection.chosen():
            added = {"uncertainty": round(each.uncertainty, 4)}
            extra = with_fields(each.record.extra or {}, added)
            records.append(replace(each.record, starts_document=True, extra=extra))
        file.write(run.pool.result(run.pool.submit(tag_records, run.job, records)).data)
    kept = f"Kept the {len(records):,} most uncertain" + (f" in {output}" if output else "")
    if len(records) < min(count, run.records):
        kept += ", as the others are near-duplicates or empty"
    run.finish(_tagged(run, ""), f"{kept}.")


class _Selection(MostUncertain):
    """Takes ranked chunks in the place of a folder or a stream."""

    def __init__(self, count: int, tell: Callable[[str], None]) -> None:
        super().__init__(count)
        self._tell = tell

    def claim(self, chunk: Chunk) -> str | None:
        return chunk.source

    def write(self, name: str, ranked: Ranked) -> None:
        self.add(ranked.candidates)
        for fault in ranked.faults:
            self._tell(fault)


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


def _check_output(output: Path | None, to: str, run: Run) -> None:
    check_choice("--to", to, OUTPUT_FORMATS)
    if output is None:
        if to == "spacy":
            raise TaskoovError("--to spacy writes no text, so it needs --output.")
    elif output.suffix.lower() in _TABLE_SUFFIXES and not output.is_dir():
        raise TaskoovError(f"{output}: tag writes records. For a table or a page, use extract.")
    elif output.exists() and not (output.is_dir() or is_file(output)):
        raise TaskoovError(f"{output}: is a file; expected a folder for the shards.")
    else:
        run.inputs.check_outside(output)


def _tagged(run: Run, where: str) -> str:
    return f"Tagged {counted(run.records, 'record')} ({counted(run.tokens, 'token')}){where}."
