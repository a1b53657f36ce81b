"""A network as plain arrays, read from every format that has been released.

1: the first format.
2: adds `mention_weight` and `word_scale`, which format 1 takes from their defaults.
3: features and the decoder have array names of their own, and States are stored by name. Label
   counts have room for more tags, and large tag sets share transitions.
4: tells less of the training text. The vocabulary is sorted, the lexicon may hold hashes, and the
   student's memory holds nothing but hashes.
"""

import re
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

import numpy as np

from spacy_taskoov.memory.word_means import MEMORY, hashed_arrays
from spacy_taskoov.runtime.calibration import Calibration
from spacy_taskoov.runtime.decoding import Decoding
from spacy_taskoov.runtime.materials import Materials, State
from spacy_taskoov.runtime.storage import read_arrays
from spacy_taskoov.text.label_counts import FIXED_INPUTS, LabelCounts
from spacy_taskoov.text.morphology import MorphScheme
from spacy_taskoov.text.nesting import NestedScheme
from spacy_taskoov.text.schemes import OWN_TRANSITIONS, BiluoScheme, Scheme
from spacy_taskoov.text.vocabulary import Vocabulary

FORMAT_VERSION = 4
FROM_CONFIG = "config"  # Stored in place of a block that another package registered.

_SCHEMES = {scheme.name: scheme for scheme in (Scheme, BiluoScheme, NestedScheme, MorphScheme)}
_STRIDE_BEFORE_3 = 2004
_RENAMED_IN_3 = {
    r"teacher\.spelling\.shapes": "teacher.word_features.shapes.table",
    r"teacher\.spelling\.usage": "teacher.word_features.labels",
    r"teacher\.spelling\.from_pieces": "teacher.word_features.pieces.linear",
    r"teacher\.spelling": "teacher.word_features",
    r"teacher\.norm": "teacher.token_features.vectors.norm",
    r"teacher\.(output|crf)": r"teacher.decoder.\1",
    "pieces": "states.pieces.table",
}


class Stage(StrEnum):
    TEACHER = "teacher"
    STUDENT = "student"
    DONE = "done"


@dataclass(frozen=True)
class Weights:
    spec: dict[str, Any]  # From `describe_spec`.
    arrays: dict[str, np.ndarray]  # By their names in the torch network.
    materials: Materials
    stage: Stage = Stage.TEACHER
    decoding: Decoding = field(default_factory=Decoding)

    @property
    def scheme(self) -> Scheme:
        return self.materials.scheme

    @property
    def vocabulary(self) -> Vocabulary:
        return self.materials.vocabulary

    @property
    def states(self) -> dict[str, State]:
        return self.materials.states

    def part(self, prefix: str) -> dict[str, np.ndarray]:
        """The arrays whose names start like this, by the rest of their names."""
        return _take(dict(self.arrays), f"{prefix}.")


def read_weights(data: bytes) -> Weights:
    meta, arrays = read_arrays("network", FORMAT_VERSION, data)
    counts = LabelCounts(*arrays.pop("usage"))
    if "states" not in meta:
        counts, arrays = counts.with_stride(_STRIDE_BEFORE_3), _arrays_in_3(arrays)
        meta["states"] = {"pieces": {"tokenizer": meta["tokenizer"]}} if meta["tokenizer"] else {}
        meta["scheme"].append(max(len(arrays["teacher.decoder.output.bias"]), OWN_TRANSITIONS))
    vocabulary = Vocabulary.from_dict(meta["vocabulary"], counts)
    counts.check(rows=len(vocabulary.lexicon) + 1)
    states = {
        name: State(own, _take(arrays, f"states.{name}.")) for name, own in meta["states"].items()
    }
    if (memory := states.get(MEMORY)) and "words" in memory.meta:
        states[MEMORY] = State({}, hashed_arrays(memory.meta, memory.arrays))
    scheme, *arguments = meta["scheme"]
    materials = Materials(vocabulary, _SCHEMES[scheme](*arguments), meta["vector_width"], states)
    calibration = Calibration(**meta["decoding"].pop("calibration"))
    decoding = Decoding(**meta["decoding"], calibration=calibration)
    return Weights(meta["spec"], arrays, materials, Stage(meta["stage"]), decoding)


def _take(arrays: dict[str, np.ndarray], prefix: str) -> dict[str, np.ndarray]:
    names = [name for name in arrays if name.startswith(prefix)]
    return {name.removeprefix(prefix): arrays.pop(name) for name in names}


def _arrays_in_3(old: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    arrays = {_name_in_3(name): array for name, array in old.items()}
    prefix = "teacher.word_features.labels."
    if linear := _take(arrays, f"{prefix}linear."):
        by_input = np.ascontiguousarray(linear["weight"].T)
        arrays[f"{prefix}fixed"] = by_input[:FIXED_INPUTS]
        arrays[f"{prefix}by_tag"] = by_input[FIXED_INPUTS:]
        arrays[f"{prefix}bias"] = linear["bias"]
    return arrays


def _name_in_3(name: str) -> str:
    for old, new in _RENAMED_IN_3.items():
        name = re.sub(f"^{old}", new, name)
    return name
