"""A Network as bytes, and back from every format that has been released.

1: the first format.
2: adds `mention_weight` and `word_scale`, which format 1 takes from their defaults.
3: features and the decoder have tensor names of their own, and States are stored by name. Label
   counts have room for more tags, and large tag sets share transitions.
4: tells less of the training text. The vocabulary is sorted, the lexicon may hold hashes, and the
   student's memory holds nothing but hashes.
"""

import re
import warnings
from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from torch import Tensor

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.memory.word_means import hashed_arrays
from spacy_taskoov.nn.calibration import Calibration
from spacy_taskoov.nn.features.label_counts import FIXED_INPUTS
from spacy_taskoov.nn.materials import Materials, State
from spacy_taskoov.nn.memory_student import MEMORY
from spacy_taskoov.nn.network import Decoding, Network, Stage
from spacy_taskoov.nn.specs import BLOCK_NAMES, BLOCKS, SLOTS, NetworkSpec
from spacy_taskoov.nn.storage import pack, unpack
from spacy_taskoov.tasks import TASKS
from spacy_taskoov.text.label_counts import LabelCounts
from spacy_taskoov.text.schemes import OWN_TRANSITIONS
from spacy_taskoov.text.vocabulary import Vocabulary

FORMAT_VERSION = 4
_FROM_CONFIG = "config"  # Stored in place of a block that another package registered.
_SCHEMES = {task.scheme.name: task.scheme for task in TASKS.values()}
# The weights with a row for each item of one of the vocabulary's lists, and the first such row.
_TABLES = {
    "teacher.words": ("words", 1),
    "teacher.word_features.shapes.table": ("shapes", 1),
    "teacher.word_features.chars.table": ("chars", 1),
    "teacher.word_features.ngrams.table": ("ngrams", 0),
    "oov.ngrams.table": ("ngrams", 0),
}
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


def dump_network(network: Network) -> bytes:
    materials, spec = network.materials, describe_spec(network.spec)
    # Another package's part may have a table by word, whose rows we could not move.
    is_all_ours = not spec["features"] and _FROM_CONFIG not in spec["blocks"].values()
    vocabulary, orders = network.vocabulary.for_saving(sort=is_all_ours)
    counts = vocabulary.label_counts
    meta = {
        "spec": spec,
        "vocabulary": vocabulary.to_dict(),
        "scheme": [network.scheme.name, network.scheme.labels, *network.scheme.settings],
        "vector_width": materials.vector_width,
        "states": {name: state.meta for name, state in materials.states.items()},
        "stage": network.stage,
        "decoding": asdict(network.decoding),
    }
    arrays = {**network.state_dict(), "usage": np.stack([counts.cells, counts.counts])}
    for name, (items, first) in _TABLES.items():
        if name in arrays:
            rows = np.arange(len(arrays[name]))
            rows[first : first + len(orders[items])] = first + orders[items]
            arrays[name] = arrays[name][rows]
    for name, state in materials.states.items():
        arrays |= {f"states.{name}.{key}": array for key, array in state.arrays.items()}
    return pack("network", FORMAT_VERSION, meta, arrays)


def load_network(data: bytes, configured: NetworkSpec) -> Network:
    """Build the network that the config describes, and give it the stored weights.

    A component with the default config, or with one that the weights do not fit, takes the
    settings that were stored with them.
    """
    meta, tensors = unpack("network", FORMAT_VERSION, data)
    counts = LabelCounts(*tensors.pop("usage").numpy())
    if "states" not in meta:
        counts, tensors = counts.with_stride(_STRIDE_BEFORE_3), _tensors_in_3(tensors)
        meta["states"] = {"pieces": {"tokenizer": meta["tokenizer"]}} if meta["tokenizer"] else {}
        meta["scheme"].append(max(len(tensors["teacher.decoder.output.bias"]), OWN_TRANSITIONS))
    vocabulary = Vocabulary.from_dict(meta["vocabulary"], counts)
    states = {
        name: State(own, _take(tensors, f"states.{name}.")) for name, own in meta["states"].items()
    }
    if (memory := states.get(MEMORY)) and "words" in memory.meta:
        arrays = hashed_arrays(memory.meta, memory.arrays)
        states[MEMORY] = State({}, {name: torch.from_numpy(own) for name, own in arrays.items()})
    scheme, *arguments = meta["scheme"]
    materials = Materials(vocabulary, _SCHEMES[scheme](*arguments), meta["vector_width"], states)
    stored = _stored_spec(meta["spec"], configured)
    try:
        network = _build(stored if configured == NetworkSpec() else configured, materials, tensors)
    except TaskoovError:
        network = _build(stored, materials, tensors)
        warnings.warn(
            "The stored weights do not fit this component's `model` settings, so it keeps the "
            "settings that they were trained with.",
            stacklevel=2,
        )
    calibration = Calibration(**meta["decoding"].pop("calibration"))
    network.stage = Stage(meta["stage"])
    network.decoding = Decoding(**meta["decoding"], calibration=calibration)
    return network


def describe_spec(spec: NetworkSpec) -> dict[str, Any]:
    def describe(block: Any) -> Any:
        name = BLOCK_NAMES.get(type(block))
        return [name, asdict(block)] if name else block and _FROM_CONFIG

    blocks = {slot: describe(getattr(spec, slot)) for slot in SLOTS}
    if spec.embed.pieces:  # It may be a path of the user's, and the network holds its own copy.
        blocks["embed"][1]["pieces"] = "stored"
    return {"blocks": blocks, "features": sorted(spec.features), "dropout": spec.dropout}


def _stored_spec(stored: dict[str, Any], configured: NetworkSpec) -> NetworkSpec:
    """Our own blocks as they were stored, and those of other packages from the config."""
    blocks = {
        slot: getattr(configured, slot) if b == _FROM_CONFIG else b and BLOCKS[b[0]](**b[1])
        for slot, b in stored["blocks"].items()
    }
    features = {k: v for k, v in configured.features.items() if k in stored.get("features", ())}
    return NetworkSpec(**blocks, features=features, dropout=stored["dropout"])


def _build(spec: NetworkSpec, materials: Materials, weights: dict[str, Tensor]) -> Network:
    try:
        with torch.random.fork_rng(devices=[]):  # Loading leaves the caller's random numbers alone.
            network = Network(spec, materials)
        network.load_state_dict(weights)
    except (RuntimeError, KeyError) as error:
        raise TaskoovError(
            "The stored weights do not fit the model. Load them with the config that they were "
            f"trained with. {' '.join(str(error).split())}"
        ) from error
    return network


def _take(tensors: dict[str, Tensor], prefix: str) -> dict[str, Tensor]:
    names = [name for name in tensors if name.startswith(prefix)]
    return {name.removeprefix(prefix): tensors.pop(name) for name in names}


def _tensors_in_3(old: dict[str, Tensor]) -> dict[str, Tensor]:
    tensors = {_name_in_3(name): tensor for name, tensor in old.items()}
    prefix = "teacher.word_features.labels."
    if linear := _take(tensors, f"{prefix}linear."):
        by_input = linear["weight"].T
        tensors[f"{prefix}fixed"] = by_input[:FIXED_INPUTS]
        tensors[f"{prefix}by_tag"] = by_input[FIXED_INPUTS:]
        tensors[f"{prefix}bias"] = linear["bias"]
    return tensors


def _name_in_3(name: str) -> str:
    for old, new in _RENAMED_IN_3.items():
        name = re.sub(f"^{old}", new, name)
    return name
