"""The sizes and settings that a network is built from.

Each class is one block of the config, and is stored with the weights. The defaults are those of
the `default` preset.
"""

from dataclasses import asdict, dataclass, field
from typing import Any

from spacy_taskoov.errors import TaskoovError, check_choice, check_integer, check_number

MAX_WIDTH = 4096
OBJECTIVES = ("task", "reconstruction")


def _check_widths(spec: object, low: int, *names: str) -> None:
    for name in names:
        check_integer(name, getattr(spec, name), low, MAX_WIDTH)


@dataclass(frozen=True, kw_only=True)
class EmbedSpec:
    """What the teacher knows of a word by itself. A width of 0 leaves that feature out."""

    word_width: int = 50
    word_scale: float = 0.1
    word_dropout: float = 30.0
    min_count: int = 1
    shape_width: int = 16
    char_width: int = 24
    char_filters: int = 32
    ngram_width: int = 64
    ngram_length: int = 4
    ngram_min_words: int = 3
    ngram_dropout: float = 0.7
    usage_width: int = 64
    pieces: str | None = None
    pieces_width: int = 128

    def __post_init__(self) -> None:
        _check_widths(self, 0, "word_width", "shape_width", "char_filters", "ngram_width")
        _check_widths(self, 0, "usage_width")
        _check_widths(self, 1, "char_width", "pieces_width")
        check_number("word_scale", self.word_scale, 0, 10)
        check_number("word_dropout", self.word_dropout, 0)
        check_integer("min_count", self.min_count, 1)
        check_integer("ngram_length", self.ngram_length, 1, 8)
        check_integer("ngram_min_words", self.ngram_min_words, 1)
        check_number("ngram_dropout", self.ngram_dropout, 0, 0.95)


@dataclass(frozen=True, kw_only=True)
class BiLstmSpec:
    width: int = 64

    def __post_init__(self) -> None:
        _check_widths(self, 1, "width")


@dataclass(frozen=True, kw_only=True)
class CnnSpec:
    width: int = 128
    depth: int = 3

    def __post_init__(self) -> None:
        _check_widths(self, 1, "width")
        check_integer("depth", self.depth, 1, 16)


@dataclass(frozen=True, kw_only=True)
class TrainedOovSpec:
    """How a strategy is trained: which words are hidden from the teacher, and on what loss."""

    objective: str = "task"
    hide_below: int = 5
    hide_share: float = 0.1
    max_hidden: int | None = None

    def __post_init__(self) -> None:
        check_choice("objective", self.objective, OBJECTIVES)
        check_integer("hide_below", self.hide_below, 0)
        check_number("hide_share", self.hide_share, 0, 1)
        if self.max_hidden is not None:
            check_integer("max_hidden", self.max_hidden, 1)


@dataclass(frozen=True, kw_only=True)
class StudentSpec(TrainedOovSpec):
    width: int = 50
    rounds: int = 2
    dropout: float = 0.3

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_widths(self, 1, "width")
        check_integer("rounds", self.rounds, 1, 16)
        check_number("dropout", self.dropout, 0, 0.95)


@dataclass(frozen=True, kw_only=True)
class WindowStudentSpec(TrainedOovSpec):
    width: int = 32
    window: int = 1
    dropout: float = 0.3

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_widths(self, 1, "width")
        check_integer("window", self.window, 1, 16)
        check_number("dropout", self.dropout, 0, 0.95)


@dataclass(frozen=True, kw_only=True)
class ContextMeanSpec:
    pass


@dataclass(frozen=True, kw_only=True)
class ContextTransformSpec(TrainedOovSpec):
    objective: str = "reconstruction"
    hide_below: int = 0


EncoderSpec = BiLstmSpec | CnnSpec
OovSpec = StudentSpec | WindowStudentSpec | ContextMeanSpec | ContextTransformSpec

# The names under which each block is stored, and registered as `spacy_taskoov.<name>`.
BLOCKS: dict[str, type] = {
    "Embed.v1": EmbedSpec,
    "BiLSTM.v1": BiLstmSpec,
    "CNN.v1": CnnSpec,
    "Student.v1": StudentSpec,
    "WindowStudent.v1": WindowStudentSpec,
    "ContextMean.v1": ContextMeanSpec,
    "ContextTransform.v1": ContextTransformSpec,
}


@dataclass(frozen=True, kw_only=True)
class NetworkSpec:
    embed: EmbedSpec = field(default_factory=EmbedSpec)
    encoder: EncoderSpec = field(default_factory=BiLstmSpec)
    oov: OovSpec | None = field(default_factory=WindowStudentSpec)
    dropout: float = 0.5

    def __post_init__(self) -> None:
        check_number("dropout", self.dropout, 0, 0.95)
        kinds = {"embed": EmbedSpec, "encoder": EncoderSpec, "oov": OovSpec | None}
        for name, kind in kinds.items():
            if not isinstance(getattr(self, name), kind):  # type: ignore[arg-type]
                fitting = [key for key, block in BLOCKS.items() if issubclass(block, kind)]  # type: ignore[arg-type]
                expected = " or ".join(f"spacy_taskoov.{key}" for key in fitting)
                raise TaskoovError(f"{name} is {getattr(self, name)!r}; expected {expected}.")

    def to_dict(self) -> dict[str, Any]:
        names = {block: name for name, block in BLOCKS.items()}
        blocks = {"embed": self.embed, "encoder": self.encoder, "oov": self.oov}
        stored = {key: spec and [names[type(spec)], asdict(spec)] for key, spec in blocks.items()}
        return {"blocks": stored, "dropout": self.dropout}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "NetworkSpec":
        blocks = {key: b and BLOCKS[b[0]](**b[1]) for key, b in stored["blocks"].items()}
        return cls(**blocks, dropout=stored["dropout"])
