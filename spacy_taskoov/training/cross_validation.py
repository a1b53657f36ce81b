"""`crossval`: train on all but one fold at a time, and keep each fold's result to go on from."""

import json
import multiprocessing
import os
import sys
import time
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from concurrent.futures import as_completed
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache, partial
from itertools import accumulate, chain, islice
from types import ModuleType
from typing import Any

from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab

from spacy_taskoov.batch.pools import local_workers
from spacy_taskoov.corpora import Findings, Record
from spacy_taskoov.corpora.checks.faults import check_data
from spacy_taskoov.corpora.checks.overlap import overlap_warning
from spacy_taskoov.corpora.given import Labelled, Place, read_with_places, reusable
from spacy_taskoov.corpora.reading import name_of, paths_among
from spacy_taskoov.errors import check_integer
from spacy_taskoov.files import check_output_file, locked, write_text
from spacy_taskoov.report.folds import CrossValidation, FoldResult
from spacy_taskoov.tasks import get_task
from spacy_taskoov.training import folds_format_1
from spacy_taskoov.training.data import split_data
from spacy_taskoov.training.folds import assign_folds, run_fold
from spacy_taskoov.training.options import RunOptions
from spacy_taskoov.training.run import Run
from spacy_taskoov.training.stored_folds import Split, StoredFolds, folds_key

_MOST_FOLDS = 100
_RESULTS = ("scores.json", "suspects.jsonl", "report.html")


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
        records: list[Record] = []
        docs, places = read_with_places(data, last.tokenizer, options.reading, findings, records)
        options.say(f"{name_of(data)}: {findings.size(task)}.", *findings.lines())
        for line in check_data(docs, None, task, options.reading.outside):
            options.say(f"Warning: {line}")
        if last.start:
            place = f"the training data of {last.start.name}"
            for line in overlap_warning(docs, last.start.has_trained_on, place, "labelled"):
                options.warn(line)
        members = assign_folds(docs, get_task(task), folds, options.seed)
        corpus = DocBin(docs=docs).to_bytes()
        split, store = Split(corpus, members), None
        done: dict[int, FoldResult] = {}
        if output:
            key = folds_key(records, folds, options)
            store = StoredFolds(output / "folds", key, overwrite=options.overwrite)
            format_1 = cache(partial(folds_format_1.key_and_split, records, folds, last))
            split, done = store.read(split, format_1)
        results = _run_folds(split, done, store, options, workers)
        scored = docs
        if split.corpus != corpus:  # The stored folds were tokenized in another way.
            scored = list(DocBin().from_bytes(split.corpus).get_docs(Vocab()))
            places = _moved_places(places, docs, scored)
        result = CrossValidation(
            get_task(task), name_of(data), findings, scored, places, split.members, results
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
    split: Split,
    results: dict[int, FoldResult],
    store: StoredFolds | None,
    options: RunOptions,
    workers: int | None,
) -> list[FoldResult]:
    """Train the folds that `results` lacks."""
    corpus, members = split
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
            if store:
                store.write(split, fold, result)
            results[fold] = result
            seconds = time.monotonic() - start
            options.say(f"{len(results)} of {len(members)} folds are done, after {seconds:.0f} s.")
    return [results[fold] for fold in range(len(members))]


def _moved_places(
    places: Sequence[Sequence[Place]], docs: Sequence[Doc], others: Sequence[Doc]
) -> list[list[Place]]:
    """The places of the tokens of `others`, which may cut the text of `docs` in another way."""

    def starts(each: Sequence[Doc]) -> list[int]:
        sizes = (len("".join(token.text.split())) for doc in each for token in doc)
        return list(accumulate(sizes, initial=0))[:-1]

    known, flat = starts(docs), list(chain.from_iterable(places))
    moved = (flat[bisect_right(known, start) - 1] for start in starts(others))
    return [list(islice(moved, len(doc))) for doc in others]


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
