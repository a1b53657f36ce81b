"""What the parts of a network are built from, apart from their own settings."""

from dataclasses import dataclass, field
from typing import Any, Self, TypeVar

from spacy_taskoov.text.schemes import Scheme
from spacy_taskoov.text.vocabulary import Vocabulary

_S = TypeVar("_S", bound="State")


class State:
    """Data that a part needs besides its weights, such as a tokenizer or a list of words.

    It is saved with the network: `meta` as JSON, and `arrays` as arrays or tensors. All copies of a
    network share one State, so replace it and never change it.
    """

    def __init__(self, meta: dict[str, Any], arrays: dict[str, Any]) -> None:
        self.meta, self.arrays = meta, arrays

    def __deepcopy__(self, memo: dict) -> Self:
        return self


@dataclass(frozen=True)
class Materials:
    vocabulary: Vocabulary
    scheme: Scheme
    vector_width: int = 0  # Of the vectors that other components give each token.
    # A part may add its State here while it is first built. After loading, it finds it here.
    states: dict[str, State] = field(default_factory=dict)

    def state(self, name: str, kind: type[_S]) -> _S:
        """A State as its own class. Loading gives plain States, which are converted here once."""
        state = self.states[name]
        if not isinstance(state, kind):
            state = self.states[name] = kind(state.meta, state.arrays)
        return state
