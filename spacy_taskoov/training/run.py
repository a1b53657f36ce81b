"""From labelled data to a trained pipeline, by writing a config and running spaCy's training."""

import io
import math
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, DocBin
from spacy.training.initialize import init_nlp
from spacy.util import fix_random_seed, load_config_from_str
from spacy.vocab import Vocab
from thinc.api import Config, ConfigValidationError

from spacy_taskoov.annotators.base import SAMPLE_TOKENS, Annotator
from spacy_taskoov.corpora.align.tokenizers import choose_tokenizer
from spacy_taskoov.corpora.given import Labelled, blank_pipeline, reusable
from spacy_taskoov.corpora.reading import paths_among
from spacy_taskoov.corpora.unlabelled import check_text_paths, text_paths
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.files import locked
from spacy_taskoov.models.devices import using_gpu
from spacy_taskoov.pipeline.labeller import Labeller
from spacy_taskoov.pipeline.loading import load_pipeline, own_labeller
from spacy_taskoov.presets import COMPONENTS, build_config
from spacy_taskoov.tasks import get_task
from spacy_taskoov.training import overrides
from spacy_taskoov.training.annotating import (
    annotator_lines,
    check_no_labels,
    is_resumed,
    list_annotator,
    preset_annotator,
)
from spacy_taskoov.training.checkpoints import Checkpoints
from spacy_taskoov.training.data import Data, fit_to_model, read_data
from spacy_taskoov.training.estimate import FOLD_LENGTH, FOLDS_SHARE, Fold, make_folds, score_run
from spacy_taskoov.training.loop import own_random_state, run_loop
from spacy_taskoov.training.name_lists import name_list_files, saying_warnings, take_names
from spacy_taskoov.training.options import RunOptions, options_by_task
from spacy_taskoov.training.output import (
    NAMES,
    SPLITS,
    SeveralTasks,
    check_output,
    corpus_file,
    publish,
    write_corpus,
)
from spacy_taskoov.training.refit import REFIT_SHARE, refit
from spacy_taskoov.training.start import Start
from spacy_taskoov.training.summary import (
    META_KEY,
    record_lines,
    starting_score,
    training_record,
)
from spacy_taskoov.training.text_input import name_text_files, read_training_text


def train(
    data: "Labelled | None" = None,
    dev: "Labelled | None" = None,
    *,
    task: str | Sequence[str],
    **keywords: Any,
) -> Language:
    """Train a pipeline on labelled files, Docs or Examples, and return it.

    With no `dev`, it learns all of the data. `task` may name several, as in "ner,pos". The
    keywords are the flags of `taskoov train`: `lang`, `preset`, `refit`, `start_from` and the other
    fields of `RunOptions`, and the reading flags. Settings of the config go in
    `overrides={"training.max_steps": 50}`. `quiet=True` prints nothing, and `output` names a folder
    to keep the pipeline in. With no `data`, it learns entities from `text` and `names` alone.
    """
    data, dev = reusable(data), reusable(dev)
    runs = [Run(options) for options in options_by_task(task, keywords)]
    if data is None:
        check_no_labels([run.options for run in runs], has_dev=dev is not None)
    runs[0].options.warn_of_unused_flags(has_dev=dev is not None)
    with ExitStack() as stack:
        for run in reversed(runs):
            stack.enter_context(run.started(paths_among(data, dev), is_alone=len(runs) == 1))
        if data is None:
            return runs[0].train(runs[0].data_from_lists())
        corpora = [read_data(data, dev, run.tokenizer, run.options, run.start) for run in runs]
        if len(runs) > 1 and (output := runs[-1].options.output):
            temporary = Path(stack.enter_context(TemporaryDirectory(prefix="taskoov-")))
            several = SeveralTasks(output, corpora, temporary)
            for run in runs:
                run.options, run.several = replace(run.options, output=output), several
        nlp = runs[0].train(corpora[0])
        for run, corpus in zip(runs[1:], corpora[1:], strict=True):
            run.start = Start(nlp, run.options, "the pipeline so far")
            if run.start.labeller:
                take_names(replace(run.options, quiet=True), run.start.labeller)
            nlp = run.train(corpus)
        return nlp


class Run:
    """Checks a run's options, and trains on data that has been read."""

    def __init__(self, options: RunOptions) -> None:
        self.options = options
        self.annotator: Annotator | None = None  # If there is none, the model labels the text.
        self.start: Start | None = None
        self.several: SeveralTasks | None = None
        self.held_out: Sequence[Doc] = ()  # Kept out of the memory, as the dev data is.
        # Called with the initialized pipeline and its gold Docs, also in each run for an estimate.
        self.before_training: Callable[[Language, Sequence[Doc]], None] | None = None
        self._text_sample: Sequence[list[str]] = ()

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
                inputs = [*inputs, *text_paths(options.text)]
                check_output(
                    options.output, inputs, overwrite=options.overwrite or is_resumed(options)
                )
            check_text_paths(options.text)
            stack.enter_context(using_gpu(options.gpu_id))
            with own_random_state():
                if options.start_from is not None:
                    self.start = Start(options.start_from, options)
                self._check_settings(is_alone)
                take_names(options, self.start.labeller if self.start else None)
                lang = self.tokenizer.lang or "xx"
                self.annotator = self.annotator or preset_annotator(options, lang)
            yield

    def data_from_lists(self) -> Data:
        """For a run with no labels. The text is read now, so the memory gets only its sample."""
        with own_random_state():
            fix_random_seed(self.options.seed)
            self.annotator = lists = list_annotator(self.tokenizer, self.options, self.annotator)
        self.options, self._text_sample = replace(self.options, text=()), lists.sentences
        return Data(lists.in_place_of_gold(), [], is_gold=False)

    def train(self, data: Data) -> Language:
        """Return the best pipeline. An output folder gets model-best, config.cfg and the corpus.

        Nothing there changes until there is a model, so a failed run does not block the next.
        """
        options, start, several = self.options, self.start, self.several
        with TemporaryDirectory(prefix="taskoov-") as folder, own_random_state():
            folds, began = self._folds(data), monotonic()
            nlp, config, paths = self._prepare(data, Path(folder))
            if self.annotator and options.max_minutes:
                left = options.max_minutes - (monotonic() - began) / 60
                options = replace(options, max_minutes=max(left, options.max_minutes / 4, 0.001))
            kept = several.add(options.task, nlp.config) if several else nlp.config
            whole, labeller = start.nlp if start else nlp, self._labeller(nlp)
            checkpoints = Checkpoints(
                options.output or Path(folder),
                on_best=partial(self._publish, kept, several.corpus if several else paths),
                whole=whole,
                strings=start.strings if start else (),
                folder=several.model if several else None,
            )
            if checkpoints.folder != checkpoints.best:
                options.say(
                    f"{checkpoints.best} stays as it is until this run has finished. Until then, "
                    f"this run's best model is {checkpoints.folder}."
                )
            refits = options.refit and bool(data.dev)
            stopped = run_loop(
                nlp,
                config,
                partial(checkpoints.keep, nlp),
                io.StringIO() if options.quiet else sys.stdout,
                options.minutes(1 - (REFIT_SHARE if refits else FOLDS_SHARE if folds else 0)),
                has_dev=bool(data.dev),
            )
            if data.dev and not labeller.session.keeps_best:  # spaCy's best is the saved one.
                checkpoints.save(nlp, again=False)
                for name, component in nlp.pipeline:
                    component.from_disk(checkpoints.folder / name, exclude=["vocab"])  # type: ignore[attr-defined]
            record = training_record(labeller, stopped)
            options.say(*record_lines(record))
            if data.is_gold:
                score_run(whole, options, data.dev, folds, self._train_fold)
            options.say(*annotator_lines(self.annotator, labeller, options))
            whole.meta.setdefault(META_KEY, {})[labeller.name] = record
            if refits:
                options.say("Going on to learn the dev set too. The scores are from before that.")
                corpus = paths["dev"].parent
                refit(nlp, options.task, config, corpus, options.minutes(REFIT_SHARE))
            checkpoints.save(nlp, again=True)
            best = load_pipeline(checkpoints.folder)
            if not several or several.has_all:
                checkpoints.finish(nlp)
                if self.annotator:
                    self.annotator.finish()
        return best

    def train_unsaved(self, data: Data, length: float = 1.0) -> Language:
        """Train for a share `length` of the planned steps, with no checkpoints and no estimate."""
        with TemporaryDirectory(prefix="taskoov-") as folder, own_random_state():
            nlp, config, _ = self._prepare(data, Path(folder))
            self._labeller(nlp).session.plan.shorten(length)
            for limit in ("max_steps", "max_epochs"):
                config["training"][limit] = math.ceil(length * config["training"][limit])
            minutes, has_dev = self.options.max_minutes, bool(data.dev)
            run_loop(nlp, config, lambda info: None, io.StringIO(), minutes, has_dev=has_dev)
        return self.start.nlp if self.start else nlp

    def _prepare(self, data: Data, folder: Path) -> tuple[Language, Config, dict[str, Path]]:
        """A pipeline that is ready to train, its interpolated config, and the corpus's files."""
        options, start = self.options, self.start
        if start:
            fit_to_model(data, start, options)
            options.say(starting_score(start.nlp, start.name, options.task, data.dev))
        paths = write_corpus(folder / "data", data)
        nlp = self._initialize(data, paths, folder / "names")
        config = nlp.config.interpolate()
        self._name_corpus(nlp, paths)
        labeller, unseen = self._labeller(nlp), [*data.dev, *self.held_out]
        memory = labeller.session.memory
        if self.annotator:
            memory.text.sample_tokens = SAMPLE_TOKENS
        read_training_text(nlp, options, unseen)
        name_text_files(nlp, options)
        if self._text_sample:
            with suppress(TaskoovError):  # All of a small text may be in the held-out sentences.
                memory.read(labeller.network, self._text_sample, self.held_out, labeller.name)
        if self.annotator and (memory.text.sample or not data.is_gold):
            labelled = self.annotator.label(labeller, memory.text.sample, data.train, unseen)
            memory.annotated = labelled or None
        elif self.annotator and options.text:
            raise TaskoovError("The unlabelled text holds nothing but the labelled data.")
        if self.before_training:
            self.before_training(nlp, data.train)
        return nlp, config, paths

    def _labeller(self, nlp: Language) -> Labeller:
        labeller = own_labeller(nlp, self.options.task)
        assert labeller is not None
        return labeller

    def _folds(self, data: Data) -> list[Fold]:
        if data.dev or not data.is_gold:
            return []
        is_learned = self.start.has_trained_on if self.start else lambda doc: False
        copies = DocBin(docs=data.train).get_docs(Vocab())  # Going on changes the gold Docs.
        return make_folds(list(copies), get_task(self.options.task), is_learned)

    def _train_fold(self, fold: Fold, text: Sequence[list[str]], options: RunOptions) -> Language:
        """Train as this run did, but briefly, and with a sample of its text."""
        run = Run(options)
        run.held_out, run.before_training, run._text_sample = fold.held, self.before_training, text
        run.annotator = self.annotator
        with warnings.catch_warnings(action="ignore"), run.started():  # This run has given them.
            return run.train_unsaved(Data(fold.train, []), FOLD_LENGTH)

    def _initialize(self, data: Data, paths: Mapping[str, Path], names: Path) -> Language:
        """`names` is a folder for the lists that were given in Python, apart from the corpus."""
        options = self.options
        config = self._config(paths, tokens=sum(map(len, data.train)), upos=data.upos)
        tokenizer = choose_tokenizer(data.train, options.lang, get_task(options.task))
        is_given = any(key.startswith("nlp.tokenizer") for key in options.overrides)
        if tokenizer and data.is_gold and not is_given:
            config["nlp"]["tokenizer"] = tokenizer
        options.names.write(names)
        name_list_files(config, options, names)
        overrides.check_config(config)
        with overrides.naming_bad_settings((ConfigValidationError,)), saying_warnings(options):
            if self.start and self.start.labeller:
                return self.start.take_components(config)
            nlp = init_nlp(config, use_gpu=self.options.gpu_id)
        if self.start:
            self.start.add_components(nlp)
        return nlp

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
        )
        if "training.eval_frequency" not in options.overrides:
            overrides.fit_eval_frequency(config, tokens)
        return load_config_from_str(config.to_str(interpolate=False))

    def _own_overrides(self) -> Mapping[str, Any]:
        """A component that goes on training has had its settings when it was loaded."""
        goes_on = self.start and self.start.labeller
        given = self.options.overrides.items()
        return {k: v for k, v in given if not (goes_on and k.startswith("components."))}

    def _name_corpus(self, nlp: Language, paths: Mapping[str, Path]) -> None:
        """Make saved configs name the kept copy of the corpus. A config cannot hold a `$`.

        spaCy needs a dev set. Given the training data as one, our components follow their plan.
        """
        output = self.options.output
        name_list_files(nlp.config, self.options, (output or Path()) / NAMES)
        for split in SPLITS:
            if f"paths.{split}" not in self.options.overrides:
                kept = split if split in paths else "train"
                path = output and str(corpus_file(output, kept).absolute())
                nlp.config["paths"][split] = path if path and "$" not in path else None

    def _publish(self, config: Config, corpus: Mapping[str, Path]) -> None:
        if output := self.options.output:
            self.options.names.write(output / NAMES)
            publish(output, config, corpus)
