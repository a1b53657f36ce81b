"""From labelled data to a trained pipeline, by writing a config and running spaCy's training."""

import io
import json
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training.initialize import init_nlp
from spacy.util import load_config_from_str
from thinc.api import Config, ConfigValidationError

from spacy_taskoov.corpora.given import Labelled, blank_pipeline, paths_among, reusable
from spacy_taskoov.corpora.tokenizers import choose_tokenizer
from spacy_taskoov.corpora.unlabelled import check_text_paths, text_paths
from spacy_taskoov.corpora.writing import write_docbin
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.files import BEST, UNFINISHED, locked, replacing, write_text
from spacy_taskoov.kernels import announcing_compiles
from spacy_taskoov.models.devices import using_gpu
from spacy_taskoov.pipeline.loading import load_pipeline
from spacy_taskoov.presets import COMPONENTS, build_config
from spacy_taskoov.report.card import put_scores
from spacy_taskoov.tasks import get_task
from spacy_taskoov.training import overrides
from spacy_taskoov.training.checkpoints import Checkpoints, Info
from spacy_taskoov.training.choices import META_KEY, Choices
from spacy_taskoov.training.data import Data, fit_to_model, read_data
from spacy_taskoov.training.loop import own_random_state, run_loop
from spacy_taskoov.training.name_lists import name_list_files, saying_warnings, take_names
from spacy_taskoov.training.options import RunOptions, options_by_task
from spacy_taskoov.training.refit import REFIT_SHARE, refit
from spacy_taskoov.training.start import Start
from spacy_taskoov.training.summary import closing_lines, score_docs, starting_score
from spacy_taskoov.training.text_input import memory_lines, name_text_files, read_training_text

_CONFIG = "config.cfg"
_NAMES = Path("corpus", "names")  # Where lists that were given in Python are kept.
_SPLITS = ("train", "dev")


def train(
    data: Labelled, dev: "Labelled | None" = None, *, task: str | Sequence[str], **keywords: Any
) -> Language:
    """Train a pipeline on labelled files, Docs or Examples, and return the best one on `dev`.

    With no `dev`, a part of the data is held out. `task` may name several, as in "ner,pos". The
    keywords are the flags of `taskoov train`: `lang`, `preset`, `refit`, `start_from` and the other
    fields of `RunOptions`, and the reading flags. Settings of the config go in
    `overrides={"training.max_steps": 50}`. `quiet=True` prints nothing, and `output` names a folder
    to keep the pipeline in.
    """
    data, dev = reusable(data), reusable(dev)
    runs = [Run(options) for options in options_by_task(task, keywords)]
    runs[0].options.warn_of_unused_flags(has_dev=dev is not None)
    with ExitStack() as stack:
        for run in reversed(runs):
            stack.enter_context(run.started(paths_among(data, dev), is_alone=len(runs) == 1))
        corpora = [read_data(data, dev, run.tokenizer, run.options, run.start) for run in runs]
        nlp = runs[0].train(corpora[0])
        for run, corpus in zip(runs[1:], corpora[1:], strict=True):
            run.start = Start(nlp, run.options, "the pipeline so far")
            if run.start.labeller:
                take_names(replace(run.options, quiet=True), run.start.labeller)
            nlp = run.train(corpus)
        return nlp


class Run:
    """Checks a run's options, and trains on data that has been read."""

    def __init__(self, options: RunOptions, *, is_distilling: bool = False) -> None:
        self.options, self.is_distilling = options, is_distilling
        self.start: Start | None = None
        self.held_out: Sequence[Doc] = ()  # Kept out of the memory, as the dev data is.

    @property
    def tokenizer(self) -> Language:
        """The pipeline that cuts the data's raw text into tokens."""
        return self.start.nlp if self.start else blank_pipeline(self.options.lang)

    @contextmanager
    def started(self, inputs: Sequence[Path] = (), *, is_alone: bool = True) -> Iterator[None]:
        """Refuse what can be before any data is read, then hold the output folder and the GPU."""
        options = self.options
        with ExitStack() as stack:
            if options.output:
                stack.enter_context(locked(options.output))
                self._check_output(options.output, [*inputs, *text_paths(options.text)])
            check_text_paths(options.text)
            if not options.quiet:
                stack.enter_context(announcing_compiles(options.say))
            stack.enter_context(using_gpu(options.gpu_id))
            with own_random_state():
                if options.start_from is not None:
                    self.start = Start(options.start_from, options)
                self._check_settings(is_alone)
                take_names(options, self.start.labeller if self.start else None)
            yield

    def train(self, data: Data) -> Language:
        """Return the best pipeline. An output folder gets model-best, config.cfg and the corpus.

        Nothing there changes until there is a model, so a failed run does not block the next.
        """
        options, start = self.options, self.start
        with TemporaryDirectory(prefix="taskoov-") as folder, own_random_state():
            if start:
                fit_to_model(data, start, options)
                options.say(starting_score(start.nlp, start.name, options.task, data.dev))
            paths = {split: _corpus(Path(folder) / "data", split) for split in _SPLITS}
            write_docbin(data.train, paths["train"])
            write_docbin(data.dev, paths["dev"])
            nlp = self._initialize(data, paths)
            config, whole = nlp.config.interpolate(), start.nlp if start else nlp
            self._name_corpus(nlp)
            read_training_text(nlp, options, [*data.dev, *self.held_out])
            name_text_files(nlp, options)
            output, publish = options.output or Path(folder), partial(self._publish, nlp, paths)
            checkpoints = Checkpoints(output, on_best=publish, whole=whole)
            if checkpoints.folder != checkpoints.best:
                options.say(
                    f"{checkpoints.best} stays as it is until this run has finished. Until then, "
                    f"this run's best model is {checkpoints.folder}."
                )
            choices = self._run_loop(nlp, config, checkpoints)
            best = self._finish(nlp, config, checkpoints, choices, data.dev, paths["dev"].parent)
            checkpoints.finish(nlp)
        return best

    def _initialize(self, data: Data, paths: Mapping[str, Path]) -> Language:
        options = self.options
        config = self._config(paths, tokens=sum(map(len, data.train)), upos=data.upos)
        tokenizer = choose_tokenizer(data.train, options.lang, get_task(options.task))
        if tokenizer and not any(key.startswith("nlp.tokenizer") for key in options.overrides):
            config["nlp"]["tokenizer"] = tokenizer
        options.names.write(paths["train"].parent / _NAMES)
        name_list_files(config, options, paths["train"].parent / _NAMES)
        overrides.check_config(config)
        with overrides.naming_bad_settings((ConfigValidationError,)), saying_warnings(options):
            if self.start and self.start.labeller:
                return self.start.take_components(config)
            nlp = init_nlp(config, use_gpu=self.options.gpu_id)
        if self.start:
            self.start.add_components(nlp)
        return nlp

    def _run_loop(self, nlp: Language, config: Config, checkpoints: Checkpoints) -> Choices:
        options = self.options
        choices = Choices(nlp, options.task)

        def on_scores(info: Info) -> None:
            choices.note(info)
            checkpoints.keep(nlp, info)

        stdout = io.StringIO() if options.quiet else sys.stdout
        minutes = options.minutes(1 - REFIT_SHARE * options.refit)
        choices.stopped = run_loop(nlp, config, on_scores, stdout, minutes)
        checkpoints.save(nlp, again=False)
        return choices

    def _finish(
        self,
        nlp: Language,
        config: Config,
        checkpoints: Checkpoints,
        choices: Choices,
        dev: list[Doc],
        corpus: Path,
    ) -> Language:
        """Score the best model, put that on its card, refit it if asked, and return it."""
        options, best = self.options, load_pipeline(checkpoints.folder)
        outcome = score_docs(best, options.task, dev)
        options.say(*choices.store_in(best))
        options.say(*closing_lines(outcome), *memory_lines(best, options, dev, outcome))
        source = "the dev set, which also chose the model"
        put_scores(best.meta, outcome, source + " and was learned afterwards" * options.refit)
        if not options.refit:
            write_text(checkpoints.folder / "meta.json", json.dumps(best.meta, indent=2))
            return best
        options.say("Going on to learn the dev set too. The scores above are from before that.")
        refit(nlp, options.task, config, checkpoints.folder, corpus, options.minutes(REFIT_SHARE))
        whole = self.start.nlp if self.start else nlp
        whole.meta.update({key: best.meta[key] for key in ("performance", "notes", META_KEY)})
        checkpoints.save(nlp, again=True)
        return load_pipeline(checkpoints.folder)

    def _check_settings(self, is_alone: bool) -> None:
        options = self.options
        blank_pipeline(options.lang)
        overrides.check_values({"encoder-model": options.encoder_model, **options.overrides})
        plain = Run(replace(options, overrides={}))._config({}, tokens=0, upos=False)
        overrides.check_keys(options.overrides, plain)
        overrides.check_config(config := self._config({}, tokens=0, upos=False))
        if not is_alone and len(config["nlp"]["pipeline"]) > 1:
            raise TaskoovError(
                f"The {options.preset} preset trains one task at a time. Name one in --task, or "
                "choose the preset default or pieces."
            )
        for line in overrides.without_effect(options.overrides, config):
            options.warn(line)
        if self.start and self.start.labeller:
            for line in overrides.unused_when_going_on(options.overrides):
                options.warn(line)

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
        if options.keep_case:
            own[f"components.{COMPONENTS[options.task]}.recase"] = 0.0
        if upos:
            own[f"components.{COMPONENTS[options.task]}.attribute"] = "both"
        config = build_config(
            options.preset,
            task=options.task,
            lang=(self.start.nlp.lang or "xx") if self.start else options.lang,
            tokens=tokens,
            encoder_model=options.encoder_model,
            overrides={**own, **self._own_overrides()},
            is_distilling=self.is_distilling,
        )
        if "training.eval_frequency" not in options.overrides:
            overrides.fit_eval_frequency(config, tokens)
        return load_config_from_str(config.to_str(interpolate=False))

    def _own_overrides(self) -> Mapping[str, Any]:
        """A component that goes on training has had its settings when it was loaded."""
        goes_on = self.start and self.start.labeller
        given = self.options.overrides.items()
        return {k: v for k, v in given if not (goes_on and k.startswith("components."))}

    def _name_corpus(self, nlp: Language) -> None:
        """Make saved configs name the kept copy of the corpus. A config cannot hold a `$`."""
        output = self.options.output
        name_list_files(nlp.config, self.options, (output or Path()) / _NAMES)
        for split in _SPLITS:
            if f"paths.{split}" not in self.options.overrides:
                path = output and str(_corpus(output, split).absolute())
                nlp.config["paths"][split] = path if path and "$" not in path else None

    def _publish(self, nlp: Language, paths: Mapping[str, Path]) -> None:
        if output := self.options.output:
            for split, path in paths.items():
                with path.open("rb") as source, replacing(_corpus(output, split)) as target:
                    shutil.copyfileobj(source, target)
            self.options.names.write(output / _NAMES)
            with replacing(output / _CONFIG) as target:
                target.write(nlp.config.to_bytes(interpolate=False))


def _corpus(output: Path, split: str) -> Path:
    return output / "corpus" / f"{split}.spacy"
