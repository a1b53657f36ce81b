"""What a new labeller changes in `[training]`, which `spacy train` reads after initializing."""

from spacy.language import Language

from spacy_taskoov.errors import TaskoovError

STAGES = "spacy_taskoov.Stages.v1"
MODEL_CARD = "spacy_taskoov.ModelCard.v1"


def add_callbacks(nlp: Language) -> None:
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


def outlast_plateau(nlp: Language, evaluations: int) -> None:
    """Keep spaCy from stopping while a teacher uses up its patience and no score rises."""
    filled = nlp.config.interpolate()["training"]
    if filled["patience"]:
        needed = evaluations * filled["eval_frequency"]
        nlp.config["training"]["patience"] = max(filled["patience"], needed)


def move_score_weights(nlp: Language, name: str, usual: str, prefix: str) -> None:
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
