"""Train OUTPUT/TASK for each task, with the changes in configs/TASK.cfg, and join them."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language

from scripts.commands import run_script, taskoov
from scripts.corpora import READ_TEXT, SAMPLE, Corpus
from spacy_taskoov.files import replacing_folder
from spacy_taskoov.pipeline.saving import save_pipeline

_SAMPLE_MINUTES = "0.5"  # For each task, so that the demo is short on any machine.


def main(fetched: str, converted: str, output: str, preset: str, seed: str) -> None:
    corpus = Corpus.load(Path(fetched))
    for task in corpus.tasks:
        files = [Path(converted, task, f"{s}.spacy") for s in corpus.files if s != "test"]
        flags = ["--task", task, "--lang", corpus.lang, "--preset", preset, "--seed", seed]
        flags += _overrides(spacy.util.load_config(Path("configs", f"{task}.cfg")), "--")
        if not preset.startswith("paper"):
            flags += [f"--names={path}" for path in corpus.names]
        if corpus.name == SAMPLE:
            flags += ["--max-minutes", _SAMPLE_MINUTES]
        if preset in READ_TEXT:
            flags += [f"--text={path}" for path in corpus.text]
        taskoov("train", *files, *flags, "--output", Path(output, task), "--overwrite")
    nlp = _join([Path(output, task, "model-best") for task in corpus.tasks])
    name = f"taskoov_{corpus.name}" + ("" if preset == "default" else f"_{preset}")
    nlp.meta["name"] = name.replace("-", "_").lower()
    with replacing_folder(Path(output, "pipeline")) as folder:
        save_pipeline(nlp, folder)


def _overrides(section: Mapping[str, Any], prefix: str) -> Iterator[str]:
    """A block that names a registered function replaces the preset's block whole."""
    for key, value in section.items():
        if isinstance(value, dict) and not any(name.startswith("@") for name in value):
            yield from _overrides(value, f"{prefix}{key}.")
        else:
            yield from (prefix + key, json.dumps(value))


def _join(models: Sequence[Path]) -> Language:
    """Each labeller keeps the memory that it was trained with, if it has one."""
    nlp = spacy.load(models[0])
    for source in map(spacy.load, models[1:]):
        for name in source.pipe_names:
            nlp.add_pipe(name, f"{name}_2" if name in nlp.pipe_names else name, source=source)
    return nlp


if __name__ == "__main__":
    run_script(main)
