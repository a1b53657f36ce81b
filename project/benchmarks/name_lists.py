"""The name lists that jobs train with, and what a million names cost."""

import json
import random
import tempfile
from pathlib import Path

import spacy_taskoov
from benchmarks.data import Data, words_of
from benchmarks.measuring import medians, probe
from benchmarks.results import Results, provenance
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.files import BEST

_GENERAL = ("companies", "countries", "first-names", "groups", "last-names", "products", "works")
_LISTS = {"ncbi-disease": ("diseases",), "twitter15": _GENERAL, "wnut17": _GENERAL}


def list_files(data: Data, kind: str, seed: int, folder: Path) -> list[Path]:
    """`kind` is "real", or "random" for a tenth of the training file's distinct words."""
    if kind == "random":
        words = sorted({word for doc in data.documents("train") for word in words_of(doc)})
        chosen = random.Random(seed).sample(words, len(words) // 10)
        (folder / "random.txt").write_text("\n".join(filter(str.isalpha, chosen)), "utf-8")
        return [folder / "random.txt"]
    if data.corpus.names:
        return [Path(path) for path in data.corpus.names]
    beside = data.corpus.files["train"].parents[1] / "names"
    paths = [beside / f"{name}.txt" for name in _LISTS[data.corpus.name]]
    if missing := [path for path in paths if not path.is_file()]:
        raise TaskoovError(f"{missing[0]} is missing. docs/benchmarks.md says where it comes from.")
    return paths


def measure_million(data: Data, results: Results, *, repeats: int, scale: float) -> None:
    """Two briefly trained models, with no list and with one, take turns in fresh processes.

    The list is the corpus's real names, and more that are made of their words.
    """
    with tempfile.TemporaryDirectory() as temporary:
        folder, rng = Path(temporary), random.Random(0)
        paths = list_files(data, "real", 0, folder)
        names = {name for path in paths for name in path.read_text("utf-8").splitlines()}
        words = [word for name in sorted(names) for word in name.split()]
        while len(names) < 1_000_000 * scale:
            names.add(" ".join(rng.choices(words, k=rng.randint(2, 4))))
        (folder / "million.txt").write_text("\n".join(sorted(names)), "utf-8")
        sentences = [words_of(doc) for doc in data.sentences("test")]
        (folder / "text.json").write_text(json.dumps([sentences, []]), "utf-8")
        given = {"without": None, "with": folder / "million.txt"}
        settings = {"training.max_steps": 20, "components.ner.replace_below": 0}
        options = {
            "task": data.task,
            "lang": data.corpus.lang,
            "overrides": settings,
            "quiet": True,
        }
        train, dev = data.sentences("train")[:600], data.sentences("dev")[:50]
        for key, path in given.items():
            spacy_taskoov.train(train, dev, names=path, output=folder / key, **options)
        text = folder / "text.json"
        turns = [
            {key: probe("throughput", folder / key / BEST, text, 1) for key in given}
            for _ in range(repeats)
        ]
    figures = {
        f"{figure}_{key}": value
        for key in given
        for figure, value in medians([turn[key] for turn in turns]).items()
    }
    about = {"measure": "million-names", "corpus": data.corpus.name, "system": "default"}
    results.put({**about, "variant": "", "repeats": repeats, **figures, **provenance()})
    print(f"million-names: {figures}", flush=True)
