"""Running jobs. Finished ones are skipped, and several processes can share one list of them."""

import json
import os
import re
import shutil
import traceback
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any
from unittest.mock import patch

import spacy
import torch
from filelock import FileLock, Timeout

from benchmarks.data import Data, lexicon_of
from benchmarks.jobs import PEERS, Job
from benchmarks.results import Results, Row, provenance
from benchmarks.training import train_job
from benchmarks.views import score_view
from scripts.corpora import get_corpus
from spacy_taskoov.files import BEST
from spacy_taskoov.models.embedders.cache import FOLDER_VARIABLE
from spacy_taskoov.pipeline.loading import find_labellers

_TRAINED = "trained.json"  # Written once a model is whole.
_ESTIMATE = re.compile(r"an estimate .* is ([\d.]+) to ([\d.]+\d)")  # On the model card.


class Runner:
    def __init__(
        self, results: Results, models: Path, source: str, overrides: Mapping[str, Any]
    ) -> None:
        self.results, self.models, self.overrides = results, models, overrides
        self.data = lru_cache(3)(lambda corpus: Data(get_corpus(corpus, source)))

    def run(self, plan: Mapping[Job, Sequence[str]]) -> list[Job]:
        """Do what no other process is doing, and give the jobs that failed."""
        failed = []
        for waits in (False, True):  # The second pass waits for parents that others are training.
            for job, views in plan.items():
                if job in failed or job.parent in failed or not self._missing(job, views):
                    continue
                try:
                    self._finish(job, views, waits)
                except Timeout:
                    continue
                except (Exception, SystemExit):
                    print(f"{job}: failed; see {self.models / str(job) / 'log.txt'}", flush=True)
                    traceback.print_exc()
                    failed.append(job)
        return failed

    def model(self, job: Job, waits: bool = True) -> Path:
        """The job's pipeline, trained now if need be. Unless it `waits`, Timeout if it is busy."""
        folder = self.models / str(job)
        if not (folder / _TRAINED).exists():
            parent = job.parent and self.model(job.parent, waits)
            with self._lock(job, waits):
                if not (folder / _TRAINED).exists():
                    self._train(job, folder, parent)
        return folder / BEST

    def _finish(self, job: Job, views: Sequence[str], waits: bool) -> None:
        if job.parent and not (self.models / str(job) / _TRAINED).exists():
            self.model(job.parent, waits)
        path = self.model(job, waits=False)
        with self._lock(job, waits=False), self._cache(job):
            row = self.results.get(job) or {**job._asdict(), "scores": {}}
            row["training"] = json.loads(path.with_name(_TRAINED).read_text("utf-8"))
            nlp, data = spacy.load(path), self.data(job.corpus)
            lexicon = lexicon_of(data.training(job))
            for labeller in find_labellers(nlp):
                chosen = labeller.network.decoding
                row |= {"replace_below": chosen.replace_below, "recall_bias": chosen.recall_bias}
            if found := _ESTIMATE.search(nlp.meta.get("notes", "")):
                score = nlp.meta["performance"][labeller.score_key()]
                low, high = map(float, found.groups())
                row["estimate"] = {"score": round(100 * score, 2), "low": low, "high": high}
            for view in self._missing(job, views):
                row["scores"][view] = score_view(nlp, view, data, lexicon)
            self.results.put(row)
        print(f"{job}: {_summary(row)}", flush=True)

    def _train(self, job: Job, folder: Path, parent: Path | None) -> None:
        print(f"{job}: training", flush=True)
        shutil.rmtree(folder, ignore_errors=True)
        about = {"threads": torch.get_num_threads(), **provenance()}
        with self._cache(job):
            about["warm_cache"] = Path(os.environ[FOLDER_VARIABLE]).exists()
            cost = train_job(job, self.data(job.corpus), folder, parent, self.overrides)
        self.results.remove(job)  # Its scores were another model's.
        partial = folder / f".{_TRAINED}"
        partial.write_text(json.dumps(cost | about), "utf-8")
        partial.replace(folder / _TRAINED)

    def _missing(self, job: Job, views: Sequence[str]) -> list[str]:
        done = (self.results.get(job) or {}).get("scores", {})
        return [v for v in views if v not in done and not ("/" in v and job.system in PEERS)]

    def _lock(self, job: Job, waits: bool) -> FileLock:
        (self.models / job.corpus).mkdir(parents=True, exist_ok=True)
        return FileLock(self.models / f"{job}.lock", timeout=-1 if waits else 0)

    def _cache(self, job: Job) -> Any:
        """A system's variants share a frozen embedder's vectors: only the first pays for them."""
        folder = self.models / job.corpus / f"{job.system}.cache"
        return patch.dict(os.environ, {FOLDER_VARIABLE: str(folder)})


def _summary(row: Row) -> str:
    scores = (f"{view} {s['oov']} ({s['all']})" for view, s in row["scores"].items())
    return f"{row['training']['cpu_s']} CPU s; OOV (overall): {', '.join(scores)}"
