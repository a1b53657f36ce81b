"""Training configs, put together from the fragments in this folder.

A fragment holds only what differs from base.cfg and the factory's defaults. It calls the tagger or
entity recognizer `labeller`, which becomes `tagger` or `ner`.
"""

from collections.abc import Mapping
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from spacy_taskoov.errors import TaskoovError, check_choice
from spacy_taskoov.tasks import TASKS, get_task

if TYPE_CHECKING:
    from thinc.api import Config

DISTILLED = "distilled"
PRESETS = ("default", "pieces", DISTILLED, "memory", "transformer", "paper")
BASELINES = ("random-unk", "single-unk", "lazaridou", "khodak", "schick", "akbik")
COMPONENTS = {name: task.component for name, task in TASKS.items()}

_ENGLISH_MODEL = "FacebookAI/roberta-base"
_MULTILINGUAL_MODEL = "google-bert/bert-base-multilingual-cased"
_EVAL_STEPS = (100, 1000)  # Dev is scored about once an epoch, within these bounds.
_LEAST_GAIN = 0.002  # For a corpus of _LARGE tokens or more. Smaller ones can afford smaller gains.
_LARGE = 200_000


def build_config(
    preset: str,
    *,
    task: str,
    lang: str,
    tokens: int,
    encoder_model: str | None = None,
    overrides: Mapping[str, Any] | None = None,
) -> "Config":
    """The config for a training set of this many tokens. `overrides` has dotted keys."""
    from spacy.util import get_lang_class, set_dot_to_object

    from spacy_taskoov.models.document_tokenizer import tokenizer_config
    from spacy_taskoov.pipeline.learning.plan import batch_tokens
    from spacy_taskoov.pipeline.settings import default_config

    check_choice("preset", preset, [*PRESETS, *(f"paper-{name}" for name in BASELINES)])
    name = get_task(task).component
    labeller = {"factory": get_task(task).factory, **default_config()}
    labeller["least_gain"] = round(_LEAST_GAIN * min(tokens / _LARGE, 1), 4)
    config = _fragment("base", name).merge({"components": {name: labeller}})
    config["nlp"]["lang"] = lang
    config["nlp"]["tokenizer"] = tokenizer_config(get_lang_class(lang))
    config["corpora"]["train"]["task"] = config["corpora"]["dev"]["task"] = task
    if key := get_task(task).spans_key:
        key = (overrides or {}).get(f"components.{name}.spans_key", key)
        for section in (config["components"][name], *config["corpora"].values()):
            section["spans_key"] = key
    config["training"]["batcher"]["size"] = batch_tokens(tokens)
    first, _, baseline = preset.partition("-")
    config = config.merge(_fragment(first, name))
    if baseline:
        config = config.merge(_fragment(f"baselines/{baseline}", name))
    _name_encoder_model(config, preset, encoder_model)
    steps = _clip(tokens // config["training"]["batcher"]["size"], _EVAL_STEPS)
    config["training"]["eval_frequency"] = steps
    for key, value in (overrides or {}).items():
        try:
            set_dot_to_object(config, key, value)
        except (KeyError, TypeError):
            raise TaskoovError(f"--{key}: the {preset} config has no such section.") from None
    return config


def usual_encoder_model(lang: str) -> str:
    return _ENGLISH_MODEL if lang == "en" else _MULTILINGUAL_MODEL


def _fragment(file: str, component: str) -> "Config":
    from thinc.api import Config

    text = (files(__name__) / f"{file}.cfg").read_text("utf-8")
    for before in ("components.", '"'):
        text = text.replace(f"{before}labeller", f"{before}{component}")
    return Config().from_str(text, interpolate=False)


def _name_encoder_model(config: "Config", preset: str, model: str | None) -> None:
    """A fragment that uses a pretrained model reads its name from `paths.encoder_model`."""
    if "encoder_model" in config["paths"]:
        config["paths"]["encoder_model"] = model or usual_encoder_model(config["nlp"]["lang"])
    elif model:
        raise TaskoovError(
            f"The {preset} preset uses no pretrained model. Add --preset pieces, distilled or "
            "transformer."
        )


def _clip(value: int, bounds: tuple[int, int]) -> int:
    return max(bounds[0], min(value, bounds[1]))
