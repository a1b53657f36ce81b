"""A run's output folder: the model, and a config and corpus from which spaCy trains it again."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from spacy.vocab import Vocab
from thinc.api import Config

from spacy_taskoov.corpora.joint import JOINT_CORPUS, join_labels
from spacy_taskoov.corpora.writing import write_docbin
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.files import BEST, UNFINISHED, replacing
from spacy_taskoov.training.data import Data
from spacy_taskoov.training.options import RunOptions

NAMES = Path("corpus", "names")  # Where lists that were given in Python are kept.
SPLITS = ("train", "dev")
_CONFIG = "config.cfg"


def corpus_file(output: Path, split: str) -> Path:
    return output / "corpus" / f"{split}.spacy"


def check_output(output: Path, inputs: Sequence[Path], *, overwrite: bool) -> None:
    own = [output / name for name in (BEST, UNFINISHED, _CONFIG)]
    for written in (*own, *(corpus_file(output, split) for split in SPLITS)):
        for path in inputs:
            if path.resolve().is_relative_to(written.resolve()):
                raise TaskoovError(f"{path}: training would replace it. Choose another --output.")
        if written.exists() and not overwrite:
            raise TaskoovError(
                f"{written} already exists. Choose another --output, or pass --overwrite to "
                "replace it."
            )


def write_corpus(folder: Path, data: Data) -> dict[str, Path]:
    """Write the splits that have Docs, and return their files."""
    splits = {"train": data.train, "dev": data.dev}
    paths = {split: corpus_file(folder, split) for split in SPLITS if splits[split]}
    for split, path in paths.items():
        write_docbin(splits[split], path)
    return paths


def publish(options: RunOptions, config: Config, corpus: Mapping[str, Path]) -> None:
    """Put the config, the corpus and the name lists in the output folder, if there is one."""
    if not (output := options.output):
        return
    options.names.write(output / NAMES)
    for split, path in corpus.items():
        with path.open("rb") as source, replacing(corpus_file(output, split)) as target:
            shutil.copyfileobj(source, target)
    if "dev" not in corpus:  # One from an earlier run would be taken for this run's.
        corpus_file(output, "dev").unlink(missing_ok=True)
    with replacing(output / _CONFIG) as target:
        target.write(config.to_bytes(interpolate=False))


class SeveralTasks:
    """What the runs of `--task A,B` share: one corpus, one config and one folder for the model."""

    def __init__(self, output: Path, corpora: Sequence[Data], temporary: Path) -> None:
        self.model = output / (UNFINISHED if (output / BEST).exists() else BEST)
        train = join_labels((data.train for data in corpora), Vocab())
        dev = join_labels((data.dev for data in corpora), Vocab())
        self.corpus = write_corpus(temporary, Data(train, dev))
        self._count = len(corpora)
        self._configs: dict[str, Config] = {}

    @property
    def has_all(self) -> bool:
        return len(self._configs) == self._count

    def add(self, task: str, config: Config) -> Config:
        """Return a config that trains the components of this task and of the earlier ones."""
        self._configs[task] = config
        if len(self._configs) == 1:
            return config
        joint, configs = config.copy(), self._configs.values()
        joint["nlp"]["pipeline"] = [name for each in configs for name in each["nlp"]["pipeline"]]
        for each in configs:
            joint["components"].update(each["components"])
            joint["initialize"]["components"].update(each["initialize"]["components"])
            joint["training"]["score_weights"].update(each["training"]["score_weights"])
        keys = [each["corpora"]["train"].get("spans_key") for each in configs]
        for split in SPLITS:
            joint["corpora"][split] = {
                "@readers": JOINT_CORPUS,
                "path": config["corpora"][split]["path"],
                "tasks": list(self._configs),
                "spans_key": next(filter(None, keys), None),
                "augmenter": config["corpora"][split].get("augmenter"),
            }
        return joint
