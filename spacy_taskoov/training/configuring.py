"""A run's spaCy config: writing it, checking it, and making the pipeline that it describes."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.training.initialize import init_nlp
from spacy.util import load_config_from_str
from thinc.api import Config, ConfigValidationError

from spacy_taskoov.corpora.align.tokenizers import choose_tokenizer
from spacy_taskoov.corpora.given import blank_pipeline
from spacy_taskoov.corpora.unlabelled import text_paths
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.presets import build_config
from spacy_taskoov.tasks import get_task
from spacy_taskoov.training import overrides
from spacy_taskoov.training.data import Data
from spacy_taskoov.training.options import RunOptions
from spacy_taskoov.training.output import NAMES, SPLITS, corpus_file
from spacy_taskoov.training.start import Start

_EVALUATIONS = 10  # The fewest that a run of a set length gets.


def check_settings(options: RunOptions, start: Start | None, *, is_only_task: bool) -> None:
    """Refuse bad settings before any data is read, and warn of those that have no effect."""
    blank_pipeline(options.lang)
    overrides.check_values({"encoder-model": options.encoder_model, **options.overrides})
    overrides.check_keys(options.overrides, _config(replace(options, overrides={}), None, {}))
    config = _config(options, start, {})
    overrides.check_config(config)
    if not is_only_task and len(config["nlp"]["pipeline"]) > 1:
        raise TaskoovError(
            f"The {options.preset} preset trains one task at a time. Name one in --task, or "
            "choose the preset default or pieces."
        )
    for line in overrides.without_effect(options.overrides, config):
        options.warn(line)
    if start and start.labeller:
        for line in overrides.unused_when_going_on(options.overrides):
            options.warn(line)


def initialized_pipeline(
    options: RunOptions, start: Start | None, data: Data, paths: Mapping[str, Path], names: Path
) -> Language:
    """`paths` are the data's files. Lists that were given in Python go in the folder `names`."""
    config = _config(options, start, paths, tokens=sum(map(len, data.train)), upos=data.upos)
    tokenizer = choose_tokenizer(data.train, options.lang, get_task(options.task))
    is_given = any(key.startswith("nlp.tokenizer") for key in options.overrides)
    if tokenizer and data.is_gold and not is_given:
        config["nlp"]["tokenizer"] = tokenizer
    options.names.write(names)
    _name_list_files(config, options, names)
    overrides.check_config(config)
    with overrides.naming_bad_settings((ConfigValidationError,)), _saying_warnings(options):
        if start and start.labeller:
            return start.take_components(config)
        nlp = init_nlp(config, use_gpu=options.gpu_id)
    if start:
        start.add_components(nlp)
    return nlp


def name_kept_files(config: Config, options: RunOptions, *, has_dev: bool) -> None:
    """Name the files that outlast the run, so that `spacy train` can repeat it from this config.

    A config cannot hold a `$`, so a path that has one is left out.
    """
    output = options.output
    _name_list_files(config, options, (output or Path()) / NAMES)
    for split in SPLITS:
        if f"paths.{split}" not in options.overrides:
            # spaCy needs a dev set. Given the training data as one, our components follow the plan.
            path = output and str(corpus_file(output, split if has_dev else "train").absolute())
            config["paths"][split] = path if path and "$" not in path else None
    texts = [str(path.absolute()) for path in text_paths(options.text) if path != Path("-")]
    if texts and not any("$" in path for path in texts):
        config["paths"]["text"] = texts


def _config(
    options: RunOptions,
    start: Start | None,
    paths: Mapping[str, Path],
    *,
    tokens: int = 0,
    upos: bool = False,
) -> Config:
    component = get_task(options.task).component
    settings: dict[str, Any] = {f"paths.{split}": str(path) for split, path in paths.items()}
    settings["system.seed"] = options.seed
    if options.keep_case:
        settings[f"components.{component}.recase"] = 0.0
    if upos:
        settings[f"components.{component}.attribute"] = "both"
    for key, value in options.overrides.items():
        # A component that goes on training was given its settings when it was loaded.
        if not (start and start.labeller and key.startswith("components.")):
            settings[key] = value
    config = build_config(
        options.preset,
        task=options.task,
        lang=(start.nlp.lang or "xx") if start else options.lang,
        tokens=tokens,
        encoder_model=options.encoder_model,
        overrides=settings,
    )
    if "training.eval_frequency" not in options.overrides:
        _fit_eval_frequency(config, tokens)
    return load_config_from_str(config.to_str(interpolate=False))


def _fit_eval_frequency(config: Config, tokens: int) -> None:
    """Evaluate often enough that a run cut short by max_steps or max_epochs has both stages."""
    training = config["training"]
    steps, epochs, batcher = training["max_steps"], training["max_epochs"], training["batcher"]
    size = batcher.get("size") if isinstance(batcher, dict) else None
    limits = [steps] if isinstance(steps, int) and steps > 0 else []
    if isinstance(epochs, int) and isinstance(size, int) and epochs > 0 and size > 0:
        limits.append(epochs * tokens // size)
    if limits:
        longest = min(limits) // _EVALUATIONS
        training["eval_frequency"] = max(1, min(training["eval_frequency"], longest))


def _name_list_files(config: Config, options: RunOptions, folder: Path) -> None:
    """`folder` holds the lists that were given in Python."""
    own = config["initialize"]["components"].get(get_task(options.task).component)
    if options.names and own is not None:
        paths = (str(path.absolute()) for path in options.names.files(folder))
        own["names"] = [path for path in paths if "$" not in path]


@contextmanager
def _saying_warnings(options: RunOptions) -> Iterator[None]:
    """Print warnings, such as those about name lists, with the run's other messages."""
    with warnings.catch_warnings():
        if not options.quiet:
            warnings.showwarning = lambda message, *_, **__: options.say(f"Warning: {message}")
        yield
