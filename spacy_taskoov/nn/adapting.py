"""Getting and replacing the memory of a network's student."""

from dataclasses import replace

from spacy_taskoov.memory.text_memory import TextMemory
from spacy_taskoov.memory.word_means import MEMORY
from spacy_taskoov.nn.memory_student import MemoryState, MemoryStudent
from spacy_taskoov.nn.network import Network


def memory_of(network: Network) -> TextMemory | None:
    return network.oov.memory if isinstance(network.oov, MemoryStudent) else None


def with_memory(network: Network, state: MemoryState) -> Network:
    """A copy of the network whose student reads this memory."""
    copy = network.clone()
    assert isinstance(copy.oov, MemoryStudent)
    copy.materials = replace(copy.materials, states={**copy.materials.states, MEMORY: state})
    copy.oov.state = state
    return copy
