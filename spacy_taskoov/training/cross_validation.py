"""`crossval`: train on all but one fold at a time, and keep each fold's result to go on from."""

import json
import multiprocessing
import os
import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import as_completed
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from hashlib import blake2b
from pathlib import Path
from types import ModuleType
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, DocBin

from spacy_taskoov.batch.pools import local_workers
from spacy_taskoov.corpora import Findings
from spacy_taskoov.corpora.checks import check_data
from spacy_taskoov.corpora.given import Labelled, name_of, paths_among, read_with_places, reusable
from spacy_taskoov.corpora.overlap import overlap_warning
from spacy_taskoov.errors import TaskoovError, check_integer
from spacy_taskoov.files import check_output_file, locked, write_text
from spacy_taskoov.report.folds import CrossValidation, FoldResult
from spacy_taskoov.tasks import get_task
from spacy_taskoov.training.data import split_data
from spacy_taskoov.training.folds import assign_folds, run_fold
from spacy_taskoov.training.options import RunOptions
from spacy_taskoov.training.run import Run

FORMAT_VERSION = 1
_MOST_FOLDS = 100
_RESULTS = ("scores.json", "suspects.jsonl", "report.html")
_NO_EFFECT_ON_FOLDS = ("output", "overwrite", "quiet", "refit", "gpu_id", "reading")


def crossval(
    data: Labelled, *, task: str, folds: int = 5, workers: int | None = None, **keywords: Any
) -> CrossValidation:
    """Score a model on every document while trained on the others, and rank the suspect labels.

    The keywords are those of `train`. With an `output` folder, a second call goes on where the
    first one stopped. `refit=True` also trains a pipeline on all of the data: the result's `nlp`.
    `workers` is the number of processes, by default one for each core.
    """
    options = RunOptions.from_keywords(task=task, **keywords)
    check_integer("--folds", folds, 2, _MOST_FOLDS)
    check_integer("--workers", 1 if workers is None else workers, 1)
    data, output = reusable(data), options.output
    last = Run(options if options.refit else replace(options, output=None))
    with ExitStack() as stack:
        stack.enter_context(last.started(paths_among(data)))
        if output and not options.refit:
            stack.enter_context(locked(output))
        if output:
            for name in _RESULTS:
                check_output_file(output / name, paths_among(data))
        options.warn_of_unused_flags(has_dev=False)
        findings = Findings()
        docs, places = read_with_places(data, last.tokenizer, options.reading, findings)
        options.say(f"{name_of(data)}: {findings.size(task)}.", *findings.lines())
        options.say(
            *(f"Warning: {line}" for line in check_data(docs, None, task, options.reading.outside))
        )
        if last.start:
            place = f"the training data of {last.start.name}"
            for line in overlap_warning(docs, last.start.has_trained_on, place, "labelled"):
                options.warn(line)
        members = assign_folds(docs, get_task(task), folds, options.seed)
        results = _run_folds(docs, members, options, workers)
        result = CrossValidation(
            get_task(task), name_of(data), findings, docs, places, members, results
        )
        if output:
            rows = "\n".join(json.dumps(row, ensure_ascii=False) for row in result.suspects)
            texts = json.dumps(result.scores, indent=2), rows, result.to_html()
            for name, text in zip(_RESULTS, texts, strict=True):
                write_text(output / name, text)
        if options.refit:
            options.say("", "Training on all of the data.")
            result.nlp = last.train(split_data(docs, None, options, last.start))
    return result


def _run_folds(
    docs: Sequence[Doc], members: list[list[int]], options: RunOptions, workers: int | None
) -> list[FoldResult]:
    corpus = DocBin(docs=docs).to_bytes()
    store = _Store(options, _digest([corpus, members, _settings(options)]))
    results = store.read(len(members))
    todo = [fold for fold in range(len(members)) if fold not in results]
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    workers = min(len(todo), workers or (cores if options.gpu_id < 0 else 1))
    if results:
        options.say(f"{len(results)} of {len(members)} folds are done already.")
    if todo:
        options.say(f"Training {len(todo)} folds, {workers} at a time.")
    jobs, start = {fold: (corpus, members[fold], options) for fold in todo}, time.monotonic()
    with _finished(jobs, workers) as finished:
        for fold, result in finished:
            store.write(fold, result)
            results[fold] = result
            seconds = time.monotonic() - start
            options.say(f"{len(results)} of {len(members)} folds are done, after {seconds:.0f} s.")
    return [results[fold] for fold in range(len(members))]


@contextmanager
def _finished(jobs: dict[int, tuple], workers: int) -> Iterator[Iterator[tuple[int, FoldResult]]]:
    """Each fold's result as it comes. Leaving the block stops the folds that still train."""
    if workers <= 1:
        yield ((fold, run_fold(*job)) for fold, job in jobs.items())
        return
    others, main = set(multiprocessing.active_children()), sys.modules["__main__"]
    with local_workers(workers) as pool:
        try:
            # A new process imports the main module, which would run the caller's script again.
            sys.modules["__main__"] = ModuleType("__main__")
            futures = {pool.submit(run_fold, *job): fold for fold, job in jobs.items()}
            sys.modules["__main__"] = main
            yield ((futures[future], future.result()) for future in as_completed(futures))
        except BaseException:
            sys.modules["__main__"] = main
            for worker in set(multiprocessing.active_children()) - others:
                worker.terminate()
            raise


class _Store:
    """The finished folds in an output folder. `key` stands for the data and settings."""

    def __init__(self, options: RunOptions, key: str) -> None:
        self._folder = options.output and options.output / "folds"
        self._overwrite, self._header = options.overwrite, {"version": FORMAT_VERSION, "key": key}

    def read(self, folds: int) -> dict[int, FoldResult]:
        results = {}
        for fold in range(folds if self._folder else 0):
            try:
                stored = json.loads(self._file(fold).read_bytes())
                header, result = stored["header"], FoldResult.from_json(stored["result"])
            except (FileNotFoundError, ValueError, LookupError, TypeError):
                continue  # A fold that is missing or damaged is trained again.
            if header == self._header:
                results[fold] = result
            elif not self._overwrite:
                raise TaskoovError(
                    f"{self._folder}: holds the folds of other data or settings. Choose another "
                    "--output, or pass --overwrite to replace them."
                )
        return results

    def write(self, fold: int, result: FoldResult) -> None:
        if self._folder:
            write_text(self._file(fold), json.dumps({"header": self._header, "result": result}))

    def _file(self, fold: int) -> Path:
        assert self._folder
        return self._folder / f"{fold + 1}.json"


def _settings(options: RunOptions) -> dict[str, Any]:
    """The options that a fold's result depends on, with a Path for each file that they name."""

    def as_path(value: Any) -> Any:
        return Path(value) if isinstance(value, str) and os.path.exists(value) else value  # noqa: PTH110

    settings = {k: v for k, v in vars(options).items() if k not in _NO_EFFECT_ON_FOLDS}
    settings |= {key: as_path(settings[key]) for key in ("start_from", "encoder_model")}
    # RunOptions has made the paths among these absolute.
    settings["overrides"] = {
        key: as_path(value) if isinstance(value, str) and Path(value).is_absolute() else value
        for key, value in options.overrides.items()
    }
    return settings


def _digest(value: Any) -> str:
    """Changes with the value, and with the files at any Path in it."""
    if isinstance(value, Language):
        value = value.to_bytes(exclude=["strings"])  # These grow with every text that it reads.
    elif isinstance(value, Doc):
        value = value.text
    elif isinstance(value, Mapping):
        value = sorted(value.items())
    if isinstance(value, Path):
        files = filter(Path.is_file, [value, *sorted(value.rglob("*"))])
        value = [(file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        value = list(map(_digest, value))
    return blake2b(value if isinstance(value, bytes) else ascii(value).encode()).hexdigest()
