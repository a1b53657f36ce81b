"""Checks on a config that holds the user's `--section.key VALUE` settings."""

import configparser
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from spacy.language import Language
from spacy.schemas import ConfigSchemaTraining
from spacy.util import load_model_from_config, registry, resolve_dot_names
from thinc.api import Config

from spacy_taskoov.errors import TaskoovError, check_choice, check_integer, check_number
from spacy_taskoov.pipeline.loading import describe_error, find_labellers

_OPEN_SECTIONS = ("paths", "system", "training")  # spaCy would let a misspelt key pass in these.
_LEAST = {"eval_frequency": 1, "accumulate_gradient": 1, "max_steps": 0, "max_epochs": 0}
_CONFIG_ERRORS = ValueError, TypeError, KeyError, AttributeError, ImportError, configparser.Error


def check_keys(overrides: Iterable[str], plain: Config) -> None:
    """`plain` is the config without the overrides."""
    filled = Language.default_config.merge(plain)
    for key in overrides:
        section, name, *_ = [*key.split("."), ""]
        if section in _OPEN_SECTIONS and name not in filled[section]:
            raise TaskoovError(f"--{key}: [{section}] has only {', '.join(filled[section])}.")


def check_values(values: Mapping[str, Any]) -> None:
    for flag, value in values.items():
        if isinstance(value, str) and "$" in value.replace("${", ""):
            raise TaskoovError(f"--{flag} is {value!r}, but spaCy's config cannot hold a `$`.")


def without_effect(overrides: Iterable[str], config: Config) -> Iterator[str]:
    """A line for each setting that only spaCy's own kinds of component read, if there is none."""
    name, *others = config["nlp"]["pipeline"][::-1]
    if any(config["components"][other].get("factory") != "pooled_memory" for other in others):
        return
    for key in overrides:
        setting = key.removeprefix("training.optimizer.")
        if key == "training.dropout":
            yield f"--{key} has no effect on this pipeline. Set --components.{name}.model.dropout."
        elif key in ("paths.vectors", "initialize.vectors") and "Vectors" not in config.to_str():
            yield (
                f"--{key} has no effect: {name} reads no static vectors. Set its model.tok2vec to "
                "spacy_taskoov.WordVectors.v1."
            )
        elif key == "training.patience":
            yield f"--{key} has no effect on this pipeline. Set --components.{name}.patience."
        elif setting != key and not setting.startswith("learn_rate"):
            yield (
                f"--{key} has no effect: {name} takes only learn_rate from the optimizer. See its "
                "own settings weight_decay and average."
            )


def unused_when_going_on(overrides: Iterable[str]) -> Iterator[str]:
    """A line for each setting that only a new component reads."""
    for key in overrides:
        is_for_new = key.startswith("initialize.") or key in ("paths.text", "paths.vectors")
        if is_for_new or key.endswith(".weight_decay"):
            yield f"--{key} has no effect on a model that goes on training with --from."


def check_config(config: Config) -> None:
    """Raise for a bad setting, by building everything that needs no data."""
    with naming_bad_settings():
        nlp = load_model_from_config(config, auto_fill=True)
        filled = nlp.config.interpolate()
        training = filled["training"]
        if not find_labellers(nlp):
            raise TaskoovError("nlp.pipeline has no taskoov_ner or taskoov_tagger to train.")
        check_integer("nlp.batch_size", nlp.batch_size, 1)
        _check_training(training, nlp.component_names)
        registry.resolve(training, schema=ConfigSchemaTraining)  # type: ignore[arg-type]
        resolve_dot_names(filled, [training["train_corpus"], training["dev_corpus"]])


@contextmanager
def naming_bad_settings(errors: tuple[type[Exception], ...] = _CONFIG_ERRORS) -> Iterator[None]:
    try:
        yield
    except TaskoovError:
        raise
    except errors as error:
        raise TaskoovError(f"The settings cannot be used. {describe_error(error)}") from error


def _check_training(training: dict[str, Any], components: list[str]) -> None:
    for key, least in {**_LEAST, "patience": 0}.items():
        check_integer(f"training.{key}", training[key], least)
    patience, between = training["patience"], training["eval_frequency"]
    if patience < between and (patience or not (training["max_steps"] or training["max_epochs"])):
        raise TaskoovError(
            f"training.patience is {patience}, in steps; expected at least eval_frequency, which "
            f"is {between}. To stop sooner or later, set the component's own `patience`."
        )
    for section, key, least in (("batcher", "size", 1), ("optimizer", "learn_rate", 0)):
        # A schedule in the value's place is left to spaCy.
        if not isinstance(value := training[section].get(key, {}), dict):
            check_number(f"training.{section}.{key}", value, least)
    for key in ("frozen_components", "annotating_components"):
        for name in training[key]:
            check_choice(f"A name in training.{key}", name, components)
