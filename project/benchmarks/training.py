"""Training one job's model as a user of that system would, with a clock on it."""

import json
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import spacy
from spacy.cli.init_config import init_config
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training.initialize import init_nlp
from spacy.training.loop import train
from thinc.api import Config

from benchmarks.crfsuite import train_crfsuite
from benchmarks.data import Data, words_of
from benchmarks.jobs import VARIANTS, Job
from benchmarks.measuring import disk_mb
from benchmarks.name_lists import list_files
from benchmarks.own_loop import train_in_own_loop
from benchmarks.results import Row
from scripts.commands import taskoov
from spacy_taskoov.corpora.writing import write_docbin
from spacy_taskoov.files import BEST
from spacy_taskoov.presets import COMPONENTS
from spacy_taskoov.tasks import get_task

_FEW_LABELS_STEPS = 2000  # For spaCy's own component.


def train_job(
    job: Job, data: Data, folder: Path, parent: Path | None, overrides: Mapping[str, Any]
) -> Row:
    """Leave `folder`/model-best and a log, and say what they cost."""
    sentences = data.training(job)
    write_docbin(sentences, folder / "train.spacy")
    if dev := data.dev(job):
        write_docbin(dev, folder / "dev.spacy")
    rest = data.sentences("train")[len(sentences) :]
    if VARIANTS[job.variant].text:
        lines = (json.dumps({"tokens": words_of(sentence)}) + "\n" for sentence in rest)
        (folder / "text.jsonl").write_text("".join(lines), "utf-8")
    overrides = {**VARIANTS[job.variant].overrides, **overrides}
    with (folder / "log.txt").open("w", 1, "utf-8") as log, redirect_stdout(log), _clock() as cost:
        if job.system == "crfsuite":
            train_crfsuite(sentences, job.task, data.corpus.lang, folder / BEST)
        elif job.system in ("spacy", "stock-config"):
            train(_spacy_pipeline(job, data.corpus.lang, folder, overrides), folder, stdout=log)
        elif job.system == "own-loop":
            factory = get_task(job.task).factory
            train_in_own_loop(sentences, factory, data.corpus.lang, job.seed, folder / BEST)
        else:
            kind = VARIANTS[job.variant].names
            lists = list_files(data, kind, job.seed, folder) if kind else []
            command = _command(job, data.corpus.lang, folder, parent, overrides)
            taskoov(*command, *(f"--names={path}" for path in lists))
    return {**cost, "tokens": sum(map(len, sentences)), "mb": round(disk_mb(folder / BEST), 1)}


def train_spacy(config: Config, steps: int, docs: Sequence[Doc], dev: Sequence[Doc]) -> Language:
    """Train one of spaCy's own configs for at most that many steps, and give its best model."""
    config["training"].update(max_steps=steps, eval_frequency=500)
    with TemporaryDirectory() as folder:
        for split, own in (("train", docs), ("dev", dev)):
            config["paths"][split] = str(Path(folder, f"{split}.spacy"))
            write_docbin(own, config["paths"][split])
        train(init_nlp(config), Path(folder))
        return spacy.load(Path(folder, BEST))


def _spacy_pipeline(job: Job, lang: str, folder: Path, overrides: Mapping[str, Any]) -> Language:
    task = get_task(job.task)
    factory = task.component if job.system == "spacy" else task.factory
    config = init_config(lang=lang, pipeline=[factory], optimize="efficiency")
    config["system"]["seed"] = job.seed
    if job.system == "spacy" and VARIANTS[job.variant].tokens:
        config["training"]["max_steps"] = _FEW_LABELS_STEPS
    for split in ("train", "dev"):
        config["paths"][split] = str(folder / f"{split}.spacy")
        config["corpora"][split]["gold_preproc"] = True
    own = {key: value for key, value in overrides.items() if key.startswith("training.")}
    return init_nlp(config.from_str(config.to_str(), interpolate=False, overrides=own))


def _command(
    job: Job, lang: str, folder: Path, parent: Path | None, overrides: Mapping[str, Any]
) -> list[Any]:
    name, files = COMPONENTS[job.task], [folder / "train.spacy", folder / "dev.spacy"]
    files = [file for file in files if file.exists()]
    command = ["train", *files, "--task", job.task, "--lang", lang, "--preset", job.system]
    command += [f"--initialize.components.{name}.teacher", parent] if parent else []
    command += ["--text", folder / "text.jsonl"] if VARIANTS[job.variant].text else []
    for key, value in overrides.items():
        command += ["--" + key.replace("*", f"components.{name}"), json.dumps(value)]
    return [*command, "--seed", job.seed, "--output", folder]


@contextmanager
def _clock() -> Iterator[Row]:
    """`curve` is the CPU seconds and the score of each dev evaluation that set a record."""
    curve: list[tuple[float, float]] = []
    evaluate, cpu, wall = Language.evaluate, time.process_time(), time.monotonic()

    def watched(*args: Any, **kwargs: Any) -> dict[str, Any]:
        scores = evaluate(*args, **kwargs)
        score = round(100 * (scores.get("ents_f") or scores.get("tag_acc") or 0), 2)
        if not curve or score > curve[-1][1]:
            curve.append((round(time.process_time() - cpu, 1), score))
        return scores

    cost: Row = {}
    with patch.object(Language, "evaluate", watched):
        yield cost
    cost["cpu_s"] = round(time.process_time() - cpu, 1)
    cost["wall_s"] = round(time.monotonic() - wall, 1)
    cost["best_s"] = curve[-1][0] if curve else cost["cpu_s"]
    cost["curve"] = curve
