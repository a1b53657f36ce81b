"""The settings that both labellers share, and their default config."""

from dataclasses import asdict, dataclass
from typing import Any

from spacy_taskoov.errors import check_integer, check_number
from spacy_taskoov.nn.specs import BLOCKS, NetworkSpec


@dataclass(frozen=True, kw_only=True)
class Settings:
    replace_below: int | None = None
    patience: int = 7
    teacher_steps: int | None = None
    rate_scale: float = 3.0
    average: float = 0.998
    weight_decay: float = 0.2
    join_sentences: float = 0.25
    mention_weight: float | None = None

    def __post_init__(self) -> None:
        if self.replace_below is not None:
            check_integer("replace_below", self.replace_below, 0)
        if self.mention_weight is not None:
            check_number("mention_weight", self.mention_weight, 0, 20)
        if self.teacher_steps is not None:
            check_integer("teacher_steps", self.teacher_steps, 1)
        check_integer("patience", self.patience, 1)
        check_number("rate_scale", self.rate_scale, 0)
        check_number("average", self.average, 0, 0.9999)
        check_number("weight_decay", self.weight_decay, 0, 10)
        check_number("join_sentences", self.join_sentences, 0, 1)


def default_config() -> dict[str, Any]:
    """The `default` preset's settings, spelled out so that saved configs record them."""
    spec, names = NetworkSpec(), {block: name for name, block in BLOCKS.items()}
    model: dict[str, Any] = {"@architectures": "spacy_taskoov.Labeller.v1", "dropout": spec.dropout}
    for key in ("embed", "encoder", "oov"):
        block = getattr(spec, key)
        model[key] = {"@architectures": f"spacy_taskoov.{names[type(block)]}", **asdict(block)}
    return {**asdict(Settings()), "model": model}
