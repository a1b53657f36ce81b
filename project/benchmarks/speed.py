"""The speed and memory measures, on models that the runner trains or has trained."""

import json
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

import torch

from benchmarks.data import Data, words_of
from benchmarks.jobs import PEERS, Job
from benchmarks.measuring import medians, probe, run_module
from benchmarks.results import Results, Row, provenance
from benchmarks.runner import Runner
from benchmarks.training import train_job
from scripts.corpora import SPLITS


@dataclass(frozen=True)
class Subject:
    job: Job
    model: Path
    data: Data
    scale: float  # Of the long inputs.

    def sentences(self, *splits: str) -> list[list[str]]:
        return [words_of(doc) for split in splits for doc in self.data.sentences(split)]


def measure(
    name: str, jobs: Sequence[Job], runner: Runner, results: Results, *, repeats: int, scale: float
) -> None:
    """Store the median of each figure. The systems take turns, so that they share any noise."""
    subjects = [Subject(job, runner.model(job), runner.data(job.corpus), scale) for job in jobs]
    turns = []
    for _ in range(repeats):
        for subject in subjects:
            with tempfile.TemporaryDirectory() as folder:
                turns.append(MEASURES[name](subject, Path(folder)))
    for place, job in enumerate(jobs):
        figures = medians(turns[place :: len(jobs)])
        about = {"measure": name, "corpus": job.corpus, "system": job.system}
        about |= {"variant": job.variant, "repeats": repeats}
        results.put({**about, **figures, **provenance()})
        print(f"{name} {job}: {figures}", flush=True)


def _throughput(subject: Subject, folder: Path) -> Row:
    """Cold, in a freshly loaded pipeline; and warm, after the corpus's other sentences.

    Only our components keep anything from one text to the next, so the peers are timed once.
    """
    cold = _probe("throughput", subject, folder, ["test"], 1)
    cold = _probe("latency", subject, folder, ["test"], 1) | cold
    if subject.job.system in PEERS:
        return cold
    test = set(map(tuple, subject.sentences("test")))
    others = [words for words in subject.sentences("train", "dev") if tuple(words) not in test]
    warm = _probe("throughput", subject, folder, ["test"], 1, others)
    return {**cold, "warm_words_per_s": warm["words_per_s"]}


def _long_doc(subject: Subject, folder: Path) -> Row:
    tenth, whole = (
        _probe("long_doc", subject, folder, SPLITS[::-1], subject.scale * share)
        for share in (0.1, 1)
    )
    return {"tenth_s": tenth["seconds"], "whole_s": whole["seconds"], "extra_mb": whole["extra_mb"]}


def _many_texts(subject: Subject, folder: Path) -> Row:
    return _probe("many_texts", subject, folder, (), subject.scale)


def _training(subject: Subject, folder: Path) -> Row:
    """Two epochs with no dev evaluation between, on a tenth of the documents and on all."""
    settings = {"training.max_epochs": 2, "training.eval_frequency": 10**6}
    _warm_up, tenth, whole = (
        train_job(subject.job._replace(variant=v), subject.data, folder / f"_{v}", None, settings)
        for v in ("2000", "tenth", "")
    )
    tokens = whole["tokens"] / tenth["tokens"]
    return {"tenth_s": tenth["cpu_s"], "whole_s": whole["cpu_s"], "tokens_ratio": tokens}


def _threads(subject: Subject, folder: Path) -> Row:
    """Wall seconds of four epochs, on one thread and on two."""
    seconds, before = {}, torch.get_num_threads()
    for run, threads in enumerate((1, 1, 2)):  # The first run also pays for the imports.
        torch.set_num_threads(threads)
        settings = {"training.max_epochs": 4}
        cost = train_job(subject.job, subject.data, folder / str(run), None, settings)
        seconds[f"threads_{threads}_s"] = cost["wall_s"]
    torch.set_num_threads(before)
    return seconds


def _one_line(subject: Subject, folder: Path) -> Row:
    """Wall seconds of `taskoov tag` on one line, and of `spacy --help`, which only imports."""
    text, seconds = folder / "text.txt", {}
    text.write_text(" ".join(subject.sentences("test")[0]), "utf-8")
    commands = {"tag": ["spacy_taskoov", "tag", subject.model, text], "import": ["spacy", "--help"]}
    for name, command in commands.items():
        start = time.monotonic()
        run_module(*command)
        seconds[f"{name}_s"] = time.monotonic() - start
    return seconds


def _workers(subject: Subject, folder: Path) -> Row:
    """Wall seconds of the whole command on 200,000 sentences, one a line: alone, with two workers
    and on a running Dask cluster of two. And of `nlp.pipe` on one thread and on two.
    """
    from distributed import LocalCluster

    lines = [" ".join(words) + "\n" for words in subject.sentences(*SPLITS)]
    text = folder / "text.txt"
    text.write_text("".join(islice(cycle(lines), round(200_000 * subject.scale))), "utf-8")

    def tag(name: str, *flags: object) -> Row:
        start, output = time.monotonic(), folder / name
        run_module("spacy_taskoov", "tag", subject.model, text, "--output", output, *flags)
        return {name: time.monotonic() - start}

    seconds = tag("workers_1_s") | tag("workers_2_s", "--workers", 2)
    with LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as cluster:
        seconds |= tag("dask_s", "--scheduler", cluster.scheduler_address)
    return seconds | _probe("two_threads", subject, folder, ["test"], 1)


def _probe(
    name: str,
    subject: Subject,
    folder: Path,
    splits: Sequence[str],
    scale: float,
    earlier: Sequence[list[str]] = (),
) -> Row:
    text = folder / "text.json"
    text.write_text(json.dumps([subject.sentences(*splits), earlier]), "utf-8")
    return probe(name, subject.model, text, scale)


MEASURES: dict[str, Callable[[Subject, Path], Row]] = {
    "throughput": _throughput,
    "long-doc": _long_doc,
    "many-texts": _many_texts,
    "training": _training,
    "threads": _threads,
    "one-line": _one_line,
    "workers": _workers,
}
