"""From labelled files to `model-best`, by writing a config and calling spaCy's own training."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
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
from spacy_taskoov.presets import COMPONENTS, build_config

BEST = "model-best"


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

    def check(self, *, overwrite: bool) -> None:
        """Refuse what can be refused before any data is read."""
        if self.output.exists() and not self.output.is_dir():
            raise TaskoovError(f"{self.output}: is a file; expected a folder for the model.")
        for name in (BEST, "config.cfg", "corpus/train.spacy", "corpus/dev.spacy"):
            if (self.output / name).exists() and not overwrite:
                raise TaskoovError(
                    f"{self.output / name} already exists. Choose another --output, or pass "
                    "--overwrite to replace it."
                )
        self._config(tokens=0, upos=False)

    def train(self, data: Data) -> Language:
        """Leave config.cfg, the corpus that it names, and model-best in the output folder."""
        config = self._config(tokens=sum(map(len, data.train)), upos=data.upos)
        for split, docs in (("train", data.train), ("dev", data.dev)):
            write_docbin(docs, self._corpus(split))
        nlp = init_nlp(load_config_from_str(config.to_str(interpolate=False)), use_gpu=self.gpu_id)
        nlp.config.to_disk(self.output / "config.cfg", interpolate=False)
        logger = nlp.config["training"]["logger"]
        if logger["@loggers"] != "spacy_taskoov.Progress.v1":
            return train(nlp, self.output, use_gpu=self.gpu_id, stdout=sys.stdout)[0]
        logger["keep_best"] = str(self.output / BEST)
        return train(nlp, None, use_gpu=self.gpu_id, stdout=sys.stdout)[0]

    def _config(self, *, tokens: int, upos: bool) -> Config:
        own: dict[str, Any] = {f"paths.{s}": str(self._corpus(s)) for s in ("train", "dev")}
        own["system.seed"] = self.seed
        if upos:
            own[f"components.{COMPONENTS[self.task]}.attribute"] = "both"
        return build_config(
            self.preset,
            task=self.task,
            lang=self.lang,
            tokens=tokens,
            encoder_model=self.encoder_model,
            overrides={**own, **self.overrides},
        )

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
