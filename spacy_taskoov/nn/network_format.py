"""A Network as bytes, and from stored weights. runtime/weights.py reads the formats."""

import warnings
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.nn.network import Network
from spacy_taskoov.nn.specs import BLOCKS, NetworkSpec, describe_spec
from spacy_taskoov.nn.storage import pack, to_tensors
from spacy_taskoov.runtime.materials import Materials, State
from spacy_taskoov.runtime.weights import FORMAT_VERSION, FROM_CONFIG, Weights

# The weights with a row for each item of one of the vocabulary's lists, and the first such row.
_TABLES = {
    "teacher.words": ("words", 1),
    "teacher.word_features.shapes.table": ("shapes", 1),
    "teacher.word_features.chars.table": ("chars", 1),
    "teacher.word_features.ngrams.table": ("ngrams", 0),
    "oov.ngrams.table": ("ngrams", 0),
}


def dump_network(network: Network) -> bytes:
    materials, spec = network.materials, describe_spec(network.spec)
    # Another package's part may have a table by word, whose rows we could not move.
    is_all_ours = not spec["features"] and FROM_CONFIG not in spec["blocks"].values()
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


def build_network(weights: Weights, configured: NetworkSpec) -> Network:
    """Build the network that the config describes, and give it the stored weights.

    A component with the default config, or with one that the weights do not fit, takes the
    settings that were stored with them.
    """
    states = {
        name: State(state.meta, to_tensors(state.arrays)) if type(state) is State else state
        for name, state in weights.states.items()
    }
    materials, tensors = replace(weights.materials, states=states), to_tensors(weights.arrays)
    stored = _stored_spec(weights.spec, configured)
    try:
        network = _build(stored if configured == NetworkSpec() else configured, materials, tensors)
    except TaskoovError:
        network = _build(stored, materials, tensors)
        warnings.warn(
            "The stored weights do not fit this component's `model` settings, so it keeps the "
            "settings that they were trained with.",
            stacklevel=2,
        )
    network.stage, network.decoding = weights.stage, weights.decoding
    return network


def is_stored_spec(configured: NetworkSpec, weights: Weights) -> bool:
    """Would `build_network` take the settings that were stored with the weights?"""
    stored = _stored_spec(weights.spec, configured)
    return configured == NetworkSpec() or describe_spec(configured) == describe_spec(stored)


def _stored_spec(stored: dict[str, Any], configured: NetworkSpec) -> NetworkSpec:
    """Our own blocks as they were stored, and those of other packages from the config."""
    blocks: dict[str, Any] = dict.fromkeys(stored["blocks"])
    for slot, block in stored["blocks"].items():
        if block == FROM_CONFIG:
            blocks[slot] = getattr(configured, slot)
        elif block:
            name, settings = block
            blocks[slot] = BLOCKS[name](**settings)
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
