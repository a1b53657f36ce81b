"""From labelled files to `model-best`, by writing a config and calling spaCy's own training."""

import os
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training.initialize import init_nlp
from spacy.training.loop import train
from spacy.util import load_config_from_str
from thinc.api import Config

from spacy_taskoov.corpora import Findings, ReadOptions, read_docs
from spacy_taskoov.corpora.checks import check_data
from spacy_taskoov.corpora.holdout import hold_out
from spacy_taskoov.corpora.writing import write_docbin
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.files import BEST, replacing
from spacy_taskoov.presets import COMPONENTS, build_config
from spacy_taskoov.training.checkpoints import Checkpoints
from spacy_taskoov.training.overrides import check_config, check_keys, check_values, fit_reviews

_CONFIG = "config.cfg"
_SPLITS = ("train", "dev")


class Data(NamedTuple):
    train: list[Doc]
    dev: list[Doc]
    upos: bool  # Are the tags Universal POS tags?
    notes: list[str]  # What the user should know before training starts.


@dataclass(frozen=True, kw_only=True)
class Run:
    """Everything about a training run but its data."""

    task: str
    lang: str
    output: Path
    preset: str = "default"
    encoder_model: str | None = None
    seed: int = 0
    overrides: Mapping[str, Any] = field(default_factory=dict)
    gpu_id: int = -1

    def check(self, *, overwrite: bool, inputs: Sequence[Path] = ()) -> None:
        """Refuse what can be refused before any data is read."""
        folder = next(path for path in (self.output, *self.output.parents) if path.exists())
        if not folder.is_dir():
            raise TaskoovError(f"{folder}: is a file; expected a folder for the model.")
        if not os.access(folder, os.W_OK):
            raise TaskoovError(f"{folder}: cannot be written to. Choose another --output.")
        for written in (self.output / BEST, self.output / _CONFIG, *map(self._corpus, _SPLITS)):
            for path in inputs:
                if path.resolve().is_relative_to(written.resolve()):
                    raise TaskoovError(
                        f"{path}: training would replace it. Choose another --output."
                    )
            if written.exists() and not overwrite:
                raise TaskoovError(
                    f"{written} already exists. Choose another --output, or pass --overwrite to "
                    "replace it."
                )
        check_values({"encoder-model": self.encoder_model, **self.overrides})
        check_keys(self.overrides, replace(self, overrides={})._config({}, tokens=0, upos=False))
        check_config(self._config({}, tokens=0, upos=False))

    def train(self, data: Data) -> Language:
        """Leave model-best, config.cfg and the corpus that it names in the output folder.

        Nothing there changes until there is a model, so a failed run is in no later one's way.
        """
        with TemporaryDirectory(prefix="taskoov-") as folder:
            paths = {split: Path(folder) / f"{split}.spacy" for split in _SPLITS}
            write_docbin(data.train, paths["train"])
            write_docbin(data.dev, paths["dev"])
            config = self._config(paths, tokens=sum(map(len, data.train)), upos=data.upos)
            check_config(config)
            nlp = init_nlp(config, use_gpu=self.gpu_id)
            checkpoints = Checkpoints(
                self.output / BEST,
                on_start=lambda: self._name_corpus(nlp),
                on_first=lambda: self._publish(nlp, paths),
            )
            checkpoints.attach(nlp)
            train(nlp, None, use_gpu=self.gpu_id, stdout=sys.stdout, stderr=sys.stderr)
            checkpoints.finish(nlp)
        return nlp

    def _config(self, paths: Mapping[str, Path], *, tokens: int, upos: bool) -> Config:
        own: dict[str, Any] = {f"paths.{split}": str(path) for split, path in paths.items()}
        own["system.seed"] = self.seed
        if upos:
            own[f"components.{COMPONENTS[self.task]}.attribute"] = "both"
        config = build_config(
            self.preset,
            task=self.task,
            lang=self.lang,
            tokens=tokens,
            encoder_model=self.encoder_model,
            overrides={**own, **self.overrides},
        )
        if "training.eval_frequency" not in self.overrides:
            fit_reviews(config, tokens)
        return load_config_from_str(config.to_str(interpolate=False))

    def _name_corpus(self, nlp: Language) -> None:
        """Saved configs name the corpus's lasting place, unless it has a `$`, which they cannot."""
        for split in _SPLITS:
            if f"paths.{split}" not in self.overrides:
                path = str(self._corpus(split))
                nlp.config["paths"][split] = None if "$" in path else path

    def _publish(self, nlp: Language, paths: Mapping[str, Path]) -> None:
        for split, path in paths.items():
            with path.open("rb") as source, replacing(self._corpus(split)) as target:
                shutil.copyfileobj(source, target)
        with replacing(self.output / _CONFIG) as target:
            target.write(nlp.config.to_bytes(interpolate=False))

    def _corpus(self, split: str) -> Path:
        return self.output / "corpus" / f"{split}.spacy"


def read_data(
    train_path: Path, dev_path: Path | None, nlp: Language, reading: ReadOptions, seed: int
) -> Data:
    """Read and check the gold documents. With no dev file, a tenth of them is held out."""
    assert reading.task is not None
    notes, splits, upos = [], [], True
    for path in filter(None, (train_path, dev_path)):
        findings = Findings()
        splits.append(list(read_docs(path, nlp, reading, by_sentence=False, findings=findings)))
        notes += [f"{path}: {findings.size(reading.task)}.", *findings.lines()]
        upos &= findings.upos
    if dev_path is None:
        check_data(splits[0], None, reading.task)
        splits = list(hold_out(splits[0], seed=seed))
        notes.append(f"No dev file was given, so {sum(map(len, splits[1])):,} tokens are held out.")
    notes += (f"Warning: {line}" for line in check_data(splits[0], splits[1], reading.task))
    return Data(splits[0], splits[1], upos and reading.task == "pos", notes)
