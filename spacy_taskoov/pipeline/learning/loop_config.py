"""What a labeller reads in the config of its run, and what it changes in `[training]`.

`spacy train` reads that section only after it has initialized the components.
"""

import math
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import dot_to_object, resolve_dot_names

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.pipeline.learning.plan import usual_steps
from spacy_taskoov.pipeline.learning.session import EMBEDDER_PATIENCE, TrainingSession

STAGES = "spacy_taskoov.Stages.v1"
MODEL_CARD = "spacy_taskoov.ModelCard.v1"


def prepare(nlp: Language, name: str, usual_prefix: str, prefix: str) -> None:
    """Add our callbacks and mend the score weights, for a labeller whose keys have `prefix`."""
    _add_callbacks(nlp)
    if prefix != usual_prefix:
        _move_score_weights(nlp, name, usual_prefix, prefix)
    _restore_others_weights(nlp, name)


def trains_others(nlp: Language) -> bool:
    """Does the run also train a component that is not ours?"""
    frozen = nlp.config["training"]["frozen_components"]
    return any(
        getattr(component, "is_trainable", False)
        and name not in frozen
        and not type(component).__module__.startswith("spacy_taskoov.")
        for name, component in nlp.pipeline
    )


def is_run_from_config(nlp: Language) -> bool:
    """Does the config name the training data, as under `spacy train`?"""
    return bool(nlp.config.get("paths", {}).get("train"))


def reads_raw_text(nlp: Language) -> bool:
    """Does the run use spaCy's own corpus reader, as a config from `spacy init config` does?"""
    reader = nlp.config["corpora"].get("train", {}).get("@readers")
    return is_run_from_config(nlp) and reader == "spacy.Corpus.v1"


def unused_path(nlp: Language, key: str) -> Any:
    """The value of `--paths.KEY` under `spacy train`, if no block of the config refers to it."""
    if not is_run_from_config(nlp) or not nlp.config["paths"].get(key):
        return None
    is_used = f"${{paths.{key}}}" in nlp.config.to_str(interpolate=False)
    return None if is_used else nlp.config.interpolate()["paths"][key]


def dev_docs(nlp: Language) -> list[Doc]:
    """The gold Docs of the dev corpus that the pipeline's config names, if it names one."""
    config = nlp.config.interpolate()
    name = config["training"]["dev_corpus"]
    if dot_to_object(config, name).get("path", "") is None:
        return []
    (corpus,) = resolve_dot_names(config, [name])
    return [example.reference for example in corpus(nlp)]


def fit_spacy_patience(nlp: Language, session: TrainingSession) -> None:
    """Have spaCy wait for the session's plan, or if we train alone, stop as soon as it is over."""
    filled = nlp.config.interpolate()["training"]
    if not filled["patience"]:
        return
    if not session.keeps_best or trains_others(nlp):
        tokens = max(1, session.latest.vocabulary.lexicon.counts.total())
        steps = sum(usual_steps(tokens, session.memory.text_tokens).values())
        patience = session.settings.patience or EMBEDDER_PATIENCE
        evaluations = 0 if session.keeps_best else 2 * patience
        needed = max(math.ceil(steps), evaluations * filled["eval_frequency"])
        nlp.config["training"]["patience"] = max(filled["patience"], needed)
    elif is_run_from_config(nlp) and filled["patience"] > filled["eval_frequency"]:
        nlp.config["training"]["patience"] = filled["eval_frequency"]


def _add_callbacks(nlp: Language) -> None:
    """Ours go in front of any callback that the user has set, which still runs."""
    training = nlp.config["training"]
    if nlp.config.interpolate()["training"]["max_epochs"] == -1:
        raise TaskoovError(
            "training.max_epochs is -1, so spaCy would show this component only 100 examples, and "
            "its word counts would be wrong. Set it to 0, for no limit, or to a number of epochs."
        )
    for slot, ours in (("before_update", STAGES), ("before_to_disk", MODEL_CARD)):
        own = training.get(slot)
        if not own or own.get("@callbacks") != ours:
            training[slot] = {"@callbacks": ours, "then": own}


def _restore_others_weights(nlp: Language, name: str) -> None:
    """Our default weight of 0 for `ents_f` or `tag_acc` replaces a stock component's own."""
    weights, ours = nlp.config["training"]["score_weights"], nlp.get_pipe_meta(name)
    defaults = ours.default_score_weights or {}
    own_weight = sum(weights.get(key) or 0.0 for key, default in defaults.items() if default)
    for other in nlp.pipe_names:
        for key, default in (nlp.get_pipe_meta(other).default_score_weights or {}).items():
            if default and defaults.get(key) == 0 and weights.get(key) == 0:
                weights[key] = default * own_weight


def _move_score_weights(nlp: Language, name: str, usual: str, prefix: str) -> None:
    """A factory has one set of default weights. Give them to the keys that start with `prefix`."""
    weights = nlp.config["training"]["score_weights"]
    others = {
        key
        for other in nlp.component_names
        if other != name
        for key in nlp.get_pipe_meta(other).default_score_weights or ()
    }
    for key in nlp.get_pipe_meta(name).default_score_weights or ():
        weights.setdefault(key.replace(usual, prefix, 1), weights.get(key))
        if key not in others:
            weights[key] = None
