"""The training of one task: the order of its steps, from the first checks to the saved model."""

import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic

from spacy.language import Language
from spacy.tokens import Doc, DocBin
from spacy.util import fix_random_seed
from spacy.vocab import Vocab
from thinc.api import Config

from spacy_taskoov.annotators.base import Annotator
from spacy_taskoov.corpora.given import blank_pipeline
from spacy_taskoov.corpora.unlabelled import check_text_paths, text_paths
from spacy_taskoov.files import locked
from spacy_taskoov.models.devices import using_gpu
from spacy_taskoov.pipeline.loading import labeller_of, load_pipeline
from spacy_taskoov.tasks import get_task
from spacy_taskoov.training.annotating import (
    annotator_lines,
    is_resumed,
    list_annotator,
    preset_annotator,
)
from spacy_taskoov.training.checkpoints import Checkpoints
from spacy_taskoov.training.configuring import check_settings, initialized_pipeline, name_kept_files
from spacy_taskoov.training.data import Data, fit_to_model
from spacy_taskoov.training.estimate import FOLD_LENGTH, FOLDS_SHARE, Fold, make_folds, score_run
from spacy_taskoov.training.loop import own_random_state, run_loop
from spacy_taskoov.training.name_lists import take_names
from spacy_taskoov.training.options import RunOptions
from spacy_taskoov.training.output import (
    SeveralTasks,
    check_output,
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
from spacy_taskoov.training.text_input import give_text


class Run:
    """Checks a run's options, and trains on data that has been read."""

    def __init__(self, options: RunOptions) -> None:
        self.options = options
        self.annotator: Annotator | None = None  # If there is none, the model labels the text.
        self.start: Start | None = None
        self.several: SeveralTasks | None = None
        self.held_out: Sequence[Doc] = ()  # Kept out of the memory, as the dev data is.
        self._text_sample: Sequence[list[str]] = ()

    @property
    def tokenizer(self) -> Language:
        """The pipeline that cuts the data's raw text into tokens."""
        return self.start.nlp if self.start else blank_pipeline(self.options.lang)

    @contextmanager
    def started(self, inputs: Sequence[Path] = (), *, is_only_task: bool = True) -> Iterator[None]:
        """Make the checks that need no data, and hold the output folder and the GPU."""
        options = self.options
        with ExitStack() as stack:
            if options.output:
                stack.enter_context(locked(options.output))
                inputs = [*inputs, *text_paths(options.text)]
                overwrite = options.overwrite or is_resumed(options)
                check_output(options.output, inputs, overwrite=overwrite)
            check_text_paths(options.text)
            stack.enter_context(using_gpu(options.gpu_id))
            with own_random_state():
                if options.start_from is not None:
                    self.start = Start(options.start_from, options)
                check_settings(options, self.start, is_only_task=is_only_task)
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
        options = self.options
        with TemporaryDirectory(prefix="taskoov-") as folder, own_random_state():
            folds, began = self._folds(data), monotonic()
            nlp, config, paths = self._prepare(data, Path(folder))
            if self.annotator and options.max_minutes:
                left = options.max_minutes - (monotonic() - began) / 60
                options = replace(options, max_minutes=max(left, options.max_minutes / 4, 0.001))
            whole, labeller = self.start.nlp if self.start else nlp, labeller_of(nlp, options.task)
            checkpoints = self._checkpoints(nlp, paths, Path(folder))
            refits = options.refit and bool(data.dev)
            later_share = REFIT_SHARE if refits else FOLDS_SHARE if folds else 0
            stopped = run_loop(
                nlp,
                config,
                options.minutes(1 - later_share),
                has_dev=bool(data.dev),
                on_scores=partial(checkpoints.keep, nlp),
                quiet=options.quiet,
            )
            if data.dev and not labeller.session.keeps_best:  # spaCy's best is the saved one.
                checkpoints.restore(nlp)
            record = training_record(labeller, labeller.session.kept_steps, stopped)
            options.say(*record_lines(record))
            if data.is_gold:
                score_run(whole, options, data.dev, folds, self._train_fold)
            options.say(*annotator_lines(self.annotator, labeller, options))
            whole.meta.setdefault(META_KEY, {})[labeller.name] = record
            if refits:
                options.say("Going on to learn the dev set too. The scores are from before that.")
                corpus = paths["dev"].parent
                refit(nlp, options.task, config, corpus, options.minutes(REFIT_SHARE))
            checkpoints.save(nlp)
            best = load_pipeline(checkpoints.folder)
            if not self.several or self.several.has_all:
                checkpoints.finish(nlp)
                if self.annotator:
                    self.annotator.finish()
        return best

    def train_unsaved(self, data: Data, length: float = 1.0) -> Language:
        """Train for a share `length` of the planned steps, with no checkpoints and no estimate."""
        with TemporaryDirectory(prefix="taskoov-") as folder, own_random_state():
            nlp, config, _ = self._prepare(data, Path(folder))
            labeller_of(nlp, self.options.task).session.plan.shorten(length)
            for limit in ("max_steps", "max_epochs"):
                config["training"][limit] = math.ceil(length * config["training"][limit])
            run_loop(nlp, config, self.options.max_minutes, has_dev=bool(data.dev))
        return self.start.nlp if self.start else nlp

    def _prepare(self, data: Data, folder: Path) -> tuple[Language, Config, dict[str, Path]]:
        """A pipeline that is ready to train, its interpolated config, and the corpus's files."""
        options, start = self.options, self.start
        if start:
            fit_to_model(data, start, options)
            options.say(starting_score(start.nlp, start.name, options.task, data.dev))
        paths = write_corpus(folder / "data", data)
        nlp = initialized_pipeline(options, start, data, paths, folder / "names")
        config = nlp.config.interpolate()
        name_kept_files(nlp.config, options, has_dev=bool(data.dev))
        give_text(nlp, options, data, self.held_out, self._text_sample, self.annotator)
        return nlp, config, paths

    def _checkpoints(self, nlp: Language, corpus: Mapping[str, Path], folder: Path) -> Checkpoints:
        """With no output folder, they go in the temporary `folder`."""
        options, start, several = self.options, self.start, self.several
        config = nlp.config
        if several:
            config, corpus = several.add(options.task, config), several.corpus
        checkpoints = Checkpoints(
            options.output or folder,
            on_best=partial(publish, options, config, corpus),
            whole=start.nlp if start else nlp,
            strings=start.strings if start else (),
            folder=several.model if several else None,
        )
        if checkpoints.folder != checkpoints.best:
            options.say(
                f"{checkpoints.best} stays as it is until this run has finished. Until then, "
                f"this run's best model is {checkpoints.folder}."
            )
        return checkpoints

    def _folds(self, data: Data) -> list[Fold]:
        if data.dev or not data.is_gold:
            return []
        is_learned = self.start.has_trained_on if self.start else lambda doc: False
        return make_folds(_copies(data.train, Vocab()), get_task(self.options.task), is_learned)

    def _train_fold(self, fold: Fold, text: Sequence[list[str]], options: RunOptions) -> Language:
        """Train as this run did, but briefly, and with a sample of its text."""
        run = Run(options)
        run.held_out, run.annotator, run._text_sample = fold.held, self.annotator, text
        with warnings.catch_warnings(action="ignore"), run.started():  # It would repeat ours.
            docs = _copies(fold.train, run.tokenizer.vocab)
            return run.train_unsaved(Data(docs, []), FOLD_LENGTH)


def _copies(docs: Sequence[Doc], vocab: Vocab) -> list[Doc]:
    """Each run needs Docs of its own, since `--from` adds labels to them."""
    return list(DocBin(docs=docs).get_docs(vocab))
