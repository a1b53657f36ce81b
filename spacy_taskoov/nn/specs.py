"""The blocks of a labeller's config.

Each registered function returns something that can be called to build one part of the network.
Ours are the dataclasses here, whose settings are also stored with the weights. The defaults are
those of the `default` preset.
"""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from spacy_taskoov.errors import TaskoovError, check_integer, check_number
from spacy_taskoov.nn.decoders import CrfDecoder, Decoder
from spacy_taskoov.nn.encoders import BiLstm, Cnn, Encoder
from spacy_taskoov.nn.features.base import TokenFeature, WordFeature
from spacy_taskoov.nn.features.characters import CharCnn
from spacy_taskoov.nn.features.label_counts import LabelCountFeature
from spacy_taskoov.nn.features.names import NameFeature
from spacy_taskoov.nn.features.ngrams import NgramBag
from spacy_taskoov.nn.features.pieces import PieceFeature
from spacy_taskoov.nn.features.shapes import ShapeFeature
from spacy_taskoov.nn.features.vectors import VectorFeature
from spacy_taskoov.nn.memory_student import MemoryStudent
from spacy_taskoov.nn.nested_decoder import NestedDecoder
from spacy_taskoov.nn.oov import ContextMean, Hiding, OovStrategy
from spacy_taskoov.nn.student import Student, WindowStudent
from spacy_taskoov.runtime.materials import Materials
from spacy_taskoov.runtime.name_lists import NAMES, NameLists
from spacy_taskoov.runtime.pieces import PIECES, PieceTable
from spacy_taskoov.runtime.weights import FROM_CONFIG
from spacy_taskoov.text.nesting import NestedScheme
from spacy_taskoov.text.schemes import Scheme

MAX_WIDTH = 4096


class TeacherWidths(NamedTuple):
    word: int
    spelling: int  # All word features.
    input: int  # The word vector and all features.
    first: int  # The output of `encoder.project`, or the input if the encoder has no such layer.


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

    def __call__(self, materials: Materials) -> dict[str, WordFeature | TokenFeature]:
        """The features by name. Stored weights depend on their names and their order."""
        vocabulary, features = materials.vocabulary, dict[str, WordFeature | TokenFeature]()
        features["shapes"] = ShapeFeature(shapes=len(vocabulary.shapes), width=self.shape_width)
        if self.char_filters:
            size, width = len(vocabulary.chars) + 1, self.char_width
            features["chars"] = CharCnn(chars=size, width=width, filters=self.char_filters)
        if self.ngram_width:
            size, width, rate = len(vocabulary.ngrams), self.ngram_width, self.ngram_dropout
            features["ngrams"] = NgramBag(ngrams=size, width=width, dropout=rate, mode="sum")
        if width := self.usage_width:
            tags = materials.scheme.size
            features["labels"] = LabelCountFeature(vocabulary=vocabulary, tags=tags, width=width)
        if self.pieces:
            pieces = materials.state(PIECES, PieceTable)
            features["pieces"] = PieceFeature(pieces=pieces, width=self.pieces_width)
        if materials.vector_width:
            features["vectors"] = VectorFeature(width=materials.vector_width)
        if NAMES in materials.states:
            features["names"] = NameFeature(lists=materials.state(NAMES, NameLists))
        return features


@dataclass(frozen=True, kw_only=True)
class BiLstmSpec:
    width: int = 64

    def __post_init__(self) -> None:
        _check_widths(self, 1, "width")

    def __call__(self, input_width: int) -> Encoder:
        return BiLstm(input_width=input_width, width=self.width)


@dataclass(frozen=True, kw_only=True)
class CnnSpec:
    width: int = 128
    depth: int = 3

    def __post_init__(self) -> None:
        _check_widths(self, 1, "width")
        check_integer("depth", self.depth, 1, 16)

    def __call__(self, input_width: int) -> Encoder:
        return Cnn(input_width=input_width, width=self.width, depth=self.depth)


@dataclass(frozen=True, kw_only=True)
class CrfSpec:
    def __call__(self, input_width: int, scheme: Scheme) -> Decoder:
        if isinstance(scheme, NestedScheme):
            return NestedDecoder(input_width=input_width, scheme=scheme)
        return CrfDecoder(input_width=input_width, scheme=scheme)


@dataclass(frozen=True, kw_only=True)
class StudentSpec(Hiding):
    width: int = 50
    rounds: int = 2
    dropout: float = 0.3

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_widths(self, 1, "width")
        check_integer("rounds", self.rounds, 1, 16)
        check_number("dropout", self.dropout, 0, 0.95)

    def __call__(self, materials: Materials, widths: TeacherWidths) -> OovStrategy:
        return Student(
            width=self.width,
            rounds=self.rounds,
            dropout=self.dropout,
            ngrams=len(materials.vocabulary.ngrams),
            word_width=widths.word,
            input_width=widths.input,
        )


@dataclass(frozen=True, kw_only=True)
class WindowStudentSpec(Hiding):
    width: int = 32
    window: int = 1
    dropout: float = 0.3

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_widths(self, 1, "width")
        check_integer("window", self.window, 1, 16)
        check_number("dropout", self.dropout, 0, 0.95)

    def __call__(self, materials: Materials, widths: TeacherWidths) -> OovStrategy:
        return WindowStudent(
            width=self.width,
            window=self.window,
            dropout=self.dropout,
            word_width=widths.word,
            spelling_width=widths.spelling,
            input_width=widths.input,
        )


@dataclass(frozen=True, kw_only=True)
class MemoryStudentSpec(Hiding):
    """With a `window`, or the reconstruction objective, it includes a WindowStudent."""

    hide_below: int = 6  # A word that is seen 5 times has 4 other mentions, so it trains as rare.
    hide_share: float = 0.0
    width: int = 128
    window: int = 0
    dropout: float = 0.1

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_widths(self, 1, "width")
        check_integer("window", self.window, 0, 16)
        check_number("dropout", self.dropout, 0, 0.95)

    def __call__(self, materials: Materials, widths: TeacherWidths) -> OovStrategy:
        window = self.window or int(self.objective == "reconstruction")
        return MemoryStudent(
            materials=materials,
            width=self.width,
            dropout=self.dropout,
            output_width=widths.first,
            sentence=WindowStudentSpec(window=window)(materials, widths) if window else None,
        )


@dataclass(frozen=True, kw_only=True)
class ContextMeanSpec:
    def __call__(self, materials: Materials, widths: TeacherWidths) -> OovStrategy:
        return ContextMean(word_width=widths.word, transform=False)


@dataclass(frozen=True, kw_only=True)
class ContextTransformSpec(Hiding):
    objective: str = "reconstruction"
    hide_below: int = 0

    def __call__(self, materials: Materials, widths: TeacherWidths) -> OovStrategy:
        return ContextMean(word_width=widths.word, transform=True)


# For each slot of the model, our blocks by the name that is stored. Each is registered as
# `spacy_taskoov.<name>`.
SLOTS: dict[str, dict[str, type]] = {
    "embed": {"Embed.v1": EmbedSpec},
    "encoder": {"BiLSTM.v1": BiLstmSpec, "CNN.v1": CnnSpec},
    "decoder": {"CRF.v1": CrfSpec},
    "oov": {
        "Student.v1": StudentSpec,
        "WindowStudent.v1": WindowStudentSpec,
        "MemoryStudent.v1": MemoryStudentSpec,
        "ContextMean.v1": ContextMeanSpec,
        "ContextTransform.v1": ContextTransformSpec,
    },
}
BLOCKS = {name: block for blocks in SLOTS.values() for name, block in blocks.items()}
BLOCK_NAMES = {block: name for name, block in BLOCKS.items()}


@dataclass(frozen=True, kw_only=True)
class NetworkSpec:
    embed: EmbedSpec = EmbedSpec()
    encoder: Callable[[int], Encoder] = BiLstmSpec()
    decoder: Callable[[int, Scheme], Decoder] = CrfSpec()
    oov: Callable[[Materials, TeacherWidths], OovStrategy] | None = MemoryStudentSpec()
    features: Mapping[str, Callable[[Materials], Any]] = field(default_factory=dict)
    dropout: float = 0.5

    def __post_init__(self) -> None:
        check_number("dropout", self.dropout, 0, 0.95)
        for slot, ours in SLOTS.items():
            block = getattr(self, slot)
            # Other packages add to `features`, and leave `embed` to us.
            is_theirs = callable(block) and type(block) not in BLOCK_NAMES and slot != "embed"
            if not (type(block) in ours.values() or is_theirs or (slot, block) == ("oov", None)):
                expected = " or ".join(f"spacy_taskoov.{name}" for name in ours)
                raise TaskoovError(f"{slot} is {block!r}; expected {expected}.")


def describe_spec(spec: NetworkSpec) -> dict[str, Any]:
    def describe(block: Any) -> Any:
        name = BLOCK_NAMES.get(type(block))
        return [name, asdict(block)] if name else block and FROM_CONFIG

    blocks = {slot: describe(getattr(spec, slot)) for slot in SLOTS}
    if spec.embed.pieces:  # It may be a path of the user's, and the network holds its own copy.
        blocks["embed"][1]["pieces"] = "stored"
    return {"blocks": blocks, "features": sorted(spec.features), "dropout": spec.dropout}
