"""From labelled data to a trained pipeline, by writing a config and running spaCy's training."""

import io
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from spacy.language import Language
from spacy.training.initialize import init_nlp
from spacy.util import load_config_from_str
from thinc.api import Config, ConfigValidationError

from spacy_taskoov.corpora.tokenizers import choose_tokenizer
from spacy_taskoov.corpora.writing import write_docbin
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.files import BEST, UNFINISHED, locked, replacing
from spacy_taskoov.models.devices import using_gpu
from spacy_taskoov.pipeline.loading import load_pipeline
from spacy_taskoov.presets import COMPONENTS, build_config
from spacy_taskoov.report.given import Labelled, blank_pipeline, paths_among
from spacy_taskoov.report.result import evaluate
from spacy_taskoov.tasks import get_task
from spacy_taskoov.training import overrides
from spacy_taskoov.training.checkpoints import Checkpoints
from spacy_taskoov.training.data import Data, read_data
from spacy_taskoov.training.loop import own_random_state, run_loop
from spacy_taskoov.training.options import RunOptions

_CONFIG = "config.cfg"
_SPLITS = ("train", "dev")


def train(data: Labelled, dev: "Labelled | None" = None, *, task: str, **keywords: Any) -> Language:
    """Train a pipeline on a labelled file, Docs or Examples, and return the best one on `dev`.

    With no `dev`, a part of the data is held out. The keywords are the flags of `taskoov train`:
    `lang`, `preset`, `seed` and the other fields of `RunOptions`, and the reading flags. Settings
    of the config go in `overrides={"training.max_steps": 50}`. `quiet=True` prints nothing, and
    `output` names a folder to keep the pipeline in.
    """
    options = RunOptions.from_keywords(task=task, **keywords)
    blank, run = blank_pipeline(options.lang), Run(options)
    with run.started(paths_among(data, dev)):
        return run.train(read_data(data, dev, blank, options))


class Run:
    """Checks a run's options, and trains on data that has been read."""

    def __init__(self, options: RunOptions) -> None:
        self.options = options

    @contextmanager
    def started(self, inputs: Sequence[Path] = ()) -> Iterator[None]:
        """Refuse what can be before any data is read, then hold the output folder and the GPU."""
        with ExitStack() as stack:
            if output := self.options.output:
                stack.enter_context(locked(output))
                self._check_output(output, inputs)
            self._check_settings()
            stack.enter_context(using_gpu(self.options.gpu_id))
            yield

    def _check_settings(self) -> None:
        options = self.options
        overrides.check_values({"encoder-model": options.encoder_model, **options.overrides})
        plain = Run(replace(options, overrides={}))._config({}, tokens=0, upos=False)
        overrides.check_keys(options.overrides, plain)
        with own_random_state():
            overrides.check_config(self._config({}, tokens=0, upos=False))

    def train(self, data: Data) -> Language:
        """Return the best pipeline. An output folder gets model-best, config.cfg and the corpus.

        Nothing there changes until there is a model, so a failed run does not block the next.
        """
        options = self.options
        with TemporaryDirectory(prefix="taskoov-") as folder, own_random_state():
            paths = {split: Path(folder) / f"{split}.spacy" for split in _SPLITS}
            write_docbin(data.train, paths["train"])
            write_docbin(data.dev, paths["dev"])
            config = self._config(paths, tokens=sum(map(len, data.train)), upos=data.upos)
            tokenizer = choose_tokenizer(data.train, options.lang, get_task(options.task))
            if tokenizer and not any(key.startswith("nlp.tokenizer") for key in options.overrides):
                config["nlp"]["tokenizer"] = tokenizer
            overrides.check_config(config)
            with overrides.naming_bad_settings((ConfigValidationError,)):
                nlp = init_nlp(config, use_gpu=options.gpu_id)
            config, output = nlp.config.interpolate(), options.output or Path(folder)
            self._name_corpus(nlp)
            checkpoints = Checkpoints(output, on_best=lambda: self._publish(nlp, paths))
            if checkpoints.folder != checkpoints.best:
                options.say(
                    f"{checkpoints.best} stays as it is until this run has finished. Until then, "
                    f"this run's best model is {checkpoints.folder}."
                )
            run_loop(nlp, config, checkpoints, io.StringIO() if options.quiet else sys.stdout)
            nlp = load_pipeline(checkpoints.best)
        if not options.quiet:
            options.say("", "On the dev set:", str(evaluate(nlp, data.dev, task=options.task)))
        return nlp

    def _check_output(self, output: Path, inputs: Sequence[Path]) -> None:
        own = [output / name for name in (BEST, UNFINISHED, _CONFIG)]
        for written in (*own, *(_corpus(output, split) for split in _SPLITS)):
            for path in inputs:
                if path.resolve().is_relative_to(written.resolve()):
                    raise TaskoovError(
                        f"{path}: training would replace it. Choose another --output."
                    )
            if written.exists() and not self.options.overwrite:
                raise TaskoovError(
                    f"{written} already exists. Choose another --output, or pass --overwrite to "
                    "replace it."
                )

    def _config(self, paths: Mapping[str, Path], *, tokens: int, upos: bool) -> Config:
        options = self.options
        own: dict[str, Any] = {f"paths.{split}": str(path) for split, path in paths.items()}
        own["system.seed"] = options.seed
        if upos:
            own[f"components.{COMPONENTS[options.task]}.attribute"] = "both"
        config = build_config(
            options.preset,
            task=options.task,
            lang=options.lang,
            tokens=tokens,
            encoder_model=options.encoder_model,
            overrides={**own, **options.overrides},
        )
        if "training.eval_frequency" not in options.overrides:
            overrides.fit_eval_frequency(config, tokens)
        return load_config_from_str(config.to_str(interpolate=False))

    def _name_corpus(self, nlp: Language) -> None:
        """Make saved configs name the kept copy of the corpus. A config cannot hold a `$`."""
        output = self.options.output
        for split in _SPLITS:
            if f"paths.{split}" not in self.options.overrides:
                path = output and str(_corpus(output, split).absolute())
                nlp.config["paths"][split] = path if path and "$" not in path else None

    def _publish(self, nlp: Language, paths: Mapping[str, Path]) -> None:
        if output := self.options.output:
            for split, path in paths.items():
                with path.open("rb") as source, replacing(_corpus(output, split)) as target:
                    shutil.copyfileobj(source, target)
            with replacing(output / _CONFIG) as target:
                target.write(nlp.config.to_bytes(interpolate=False))


def _corpus(output: Path, split: str) -> Path:
    return output / "corpus" / f"{split}.spacy"
