"""The two stored parts of `pooled_memory`: the training set's words, and those seen since.

1: lists the words.
2: has only their hashes.
"""

import numpy as np

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.memory.layers import Memory
from spacy_taskoov.memory.table import Settings, State
from spacy_taskoov.nn.storage import pack, unpack
from spacy_taskoov.text.identity import word_hashes

_TRAINING, _SEEN, _VERSION = "training memory", "memory of seen words", 2


def dump_training(memory: Memory) -> bytes:
    return pack(_TRAINING, _VERSION, *memory.training_state())


def load_training(data: bytes, settings: Settings) -> Memory:
    return Memory.from_training_state(_read(_TRAINING, data, settings), settings)


def dump_seen(memory: Memory, *, empty: bool = False) -> bytes:
    return pack(_SEEN, _VERSION, *memory.seen_state(empty=empty))


def load_seen(memory: Memory, data: bytes) -> None:
    memory.restore_seen(_read(_SEEN, data, memory.settings))


def _read(kind: str, data: bytes, settings: Settings) -> State:
    meta, tensors = unpack(kind, _VERSION, data)
    if meta["pooling"] != settings.pooling:
        raise TaskoovError(
            f"pooling is {settings.pooling!r}, but the stored {kind} was pooled by "
            f"{meta['pooling']!r}. Keep that setting, or train again with the new one."
        )
    arrays = {name: np.asarray(tensor) for name, tensor in tensors.items()}
    if "words" in meta:
        arrays["words"] = word_hashes(meta["words"])
    return meta, arrays
