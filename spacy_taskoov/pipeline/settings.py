"""The settings that the labellers share, and their default config."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, fields
from functools import wraps
from inspect import Parameter, Signature
from typing import Any

from spacy_taskoov.errors import check_integer, check_number
from spacy_taskoov.nn.specs import BLOCK_NAMES, SLOTS, NetworkSpec


@dataclass(frozen=True, kw_only=True)
class LabellerSettings:
    replace_below: int | None = None  # The student replaces words seen less often. None: by dev.
    patience: int | None = None  # Evaluations with no gain that end a stage. None: the plan does.
    least_gain: float = 0.0  # What a dev score must rise by, out of 1, to count as better there.
    teacher_steps: int | None = None  # The most steps that the teacher trains.
    rate_scale: float | None = None  # Our rate, as a multiple of `learn_rate`. None: the plan's.
    average: float = 0.998  # The decay of the moving average of the weights.
    weight_decay: float = 0.2  # As in AdamW, for a teacher that trains from scratch.
    join_sentences: float = 0.25  # The share of training sentences joined to the one before.
    recase: float = 0.08  # The share of training sentences that are put in lower or upper case.
    mention_weight: float | None = None  # Of a rare word's other mentions. None: the model's own.

    def __post_init__(self) -> None:
        if self.replace_below is not None:
            check_integer("replace_below", self.replace_below, 0)
        if self.mention_weight is not None:
            check_number("mention_weight", self.mention_weight, 0, 20)
        if self.teacher_steps is not None:
            check_integer("teacher_steps", self.teacher_steps, 1)
        if self.patience is not None:
            check_integer("patience", self.patience, 1)
        check_number("least_gain", self.least_gain, 0, 1)
        if self.rate_scale is not None:
            check_number("rate_scale", self.rate_scale, 0)
        check_number("average", self.average, 0, 0.9999)
        check_number("weight_decay", self.weight_decay, 0, 10)
        check_number("join_sentences", self.join_sentences, 0, 1)
        check_number("recase", self.recase, 0, 1)


def takes_settings(make: Callable) -> Callable:
    """Give a factory each field of LabellerSettings as an argument, in place of its `settings`.

    spaCy checks a config against the factory's signature, so that has to list them by name.
    """
    shared = {field.name: field.type for field in fields(LabellerSettings)}
    types = {**make.__annotations__, **shared}
    del types["settings"], types["return"]

    @wraps(make)
    def factory(**given: Any) -> Any:
        settings = LabellerSettings(**{name: given.pop(name) for name in shared})
        return make(settings=settings, **given)

    kind = Parameter.POSITIONAL_OR_KEYWORD
    parameters = [Parameter(name, kind, annotation=hint) for name, hint in types.items()]
    factory.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    factory.__annotations__ = types
    return factory


def default_config() -> dict[str, Any]:
    """The `default` preset's settings, spelled out so that saved configs record them."""
    spec = NetworkSpec()
    model: dict[str, Any] = {"@architectures": "spacy_taskoov.Labeller.v1", "dropout": spec.dropout}
    for key in SLOTS:
        block = getattr(spec, key)
        model[key] = {
            "@architectures": f"spacy_taskoov.{BLOCK_NAMES[type(block)]}",
            **asdict(block),
        }
    return {**asdict(LabellerSettings()), "model": model}
