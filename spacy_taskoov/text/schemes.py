"""Tag schemes: how labels become tag ids, and which tag may follow which."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from spacy_taskoov.errors import TaskoovError

FREE = -1  # In place of a tag id: any tag is permitted. A lower number may permit some tags.
OUTSIDE = 0
MAX_TAGS = 5000
OWN_TRANSITIONS = 257  # The tags of 64 entity labels. The CRF's table is the square of this.

_BEGIN, _INSIDE, _LAST, _UNIT = range(4)
_OPENS_SPAN = np.array([True, False, False, True])  # By role.


class Spans(NamedTuple):
    """Token ranges `[start, stop)` and the index of each one's label. All are [spans]."""

    starts: np.ndarray
    stops: np.ndarray
    labels: np.ndarray
    levels: np.ndarray | None = None  # Only where spans nest; see nesting.py.


class Scheme:
    """One tag a label, in any order. New labels go last, so tag ids never change."""

    name = "plain"
    max_labels = MAX_TAGS

    def __init__(self, labels: Iterable[str] = (), own_transitions: int = OWN_TRANSITIONS) -> None:
        self.labels = tuple(dict.fromkeys(labels))
        self.places = {label: place for place, label in enumerate(self.labels)}
        self.own_transitions = own_transitions
        if self.size > MAX_TAGS:
            raise TaskoovError(
                f"There are {len(self.labels)} labels, which need {self.size} tags; the limit is "
                f"{MAX_TAGS}. Check that the labels come from the right column."
            )

    @property
    def size(self) -> int:
        return len(self.labels)

    @property
    def width(self) -> int:
        """How many scores the network gives each token."""
        return self.size

    @property
    def settings(self) -> tuple[int, ...]:
        """The constructor's arguments after the labels."""
        return (self.own_transitions,)

    def extended(self, labels: Iterable[str]) -> Self:
        return type(self)([*self.labels, *labels], *self.settings)

    def free(self, tokens: int) -> np.ndarray:
        """The tags of that many tokens of which nothing is known."""
        return np.full(tokens, FREE)

    def transition_groups(self) -> np.ndarray:
        """[tags]: tags with the same number share their transition scores.

        The first `own_transitions` tags have their own, and later labels share the last label's.
        """
        return np.minimum(np.arange(self.size), self.own_transitions - 1)

    def inner_pairs(self) -> np.ndarray:
        """[2, pairs]: each tag that leaves a span open, with a tag that may continue it.

        Any other tag may be followed by any tag that continues no span.
        """
        return np.zeros((2, 0), np.int64)

    def parts(self) -> np.ndarray:
        """[parts, tags]: 1 where a tag has a part that other tags may have too."""
        return np.zeros((0, self.size), np.float32)

    def permitted(self, tags: np.ndarray) -> np.ndarray:
        """[tokens] tag ids or FREE to a [tokens, tags] mask."""
        return (tags[:, None] == np.arange(self.size)) | (tags[:, None] == FREE)

    def continues(self, tags: np.ndarray) -> np.ndarray:
        """[tokens]: does the token share its span with the one before? No cut may fall there."""
        return np.zeros(len(tags), dtype=bool)

    def kinds(self) -> np.ndarray:
        """[tags]: a number below `size` that the tags of one label share."""
        return np.arange(self.size)

    def spans(self, tags: np.ndarray) -> Spans:
        """What a legal tag sequence labels. Here every tagged token is a span."""
        starts = (tags > FREE).nonzero()[0]
        return Spans(starts, starts + 1, tags[starts])


class BiluoScheme(Scheme):
    """O, then Begin, Inside, Last and Unit for each label."""

    name = "biluo"
    max_labels = (MAX_TAGS - 1) // 4

    @property
    def size(self) -> int:
        return 1 + 4 * len(self.labels)

    def transition_groups(self) -> np.ndarray:
        tags = np.arange(self.size)
        return np.minimum(tags, self.own_transitions - 4 + (tags - 1) % 4)

    def inner_pairs(self) -> np.ndarray:
        roles = np.array([[_BEGIN, _BEGIN, _INSIDE, _INSIDE], [_INSIDE, _LAST, _INSIDE, _LAST]])
        return (np.arange(1, self.size, 4)[:, None] + roles[:, None, :]).reshape(2, -1)

    def continues(self, tags: np.ndarray) -> np.ndarray:
        return (tags > OUTSIDE) & ((tags & 2) > 0)  # The ids of I and L are 2 and 3, modulo 4.

    def kinds(self) -> np.ndarray:
        return (np.arange(self.size) + 3) // 4

    def spans(self, tags: np.ndarray) -> Spans:
        tokens = (tags > OUTSIDE).nonzero()[0]
        roles = (tags[tokens] - 1) & 3
        starts, stops = tokens[_OPENS_SPAN[roles]], tokens[roles >= _LAST] + 1
        return Spans(starts, stops, (tags[starts] - 1) // 4)

    @staticmethod
    def encode(labels: np.ndarray, begins: np.ndarray) -> np.ndarray:
        """Tag ids from each token's label index (negative outside) and whether it opens a span."""
        continues = ~begins & (labels == np.append(FREE, labels[:-1]))
        continued = np.append(continues[1:], False)
        roles = np.where(
            continues, np.where(continued, _INSIDE, _LAST), np.where(continued, _BEGIN, _UNIT)
        )
        return np.where(labels < 0, OUTSIDE, 1 + 4 * labels + roles)
