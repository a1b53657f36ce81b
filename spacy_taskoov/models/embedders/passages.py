"""Running an encoder over texts of any length: overlapping windows in length-sorted batches."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby, islice
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

LONGEST_WORD = 64


class FrozenEncoder(Protocol):
    """A frozen network that reads words as units: characters or subwords."""

    width: int
    window: int  # The most units in a passage.
    batch_size: int  # The most units in a batch, padding included.
    step: int  # Passages share a batch if their sizes round up to the same multiple of this.

    def split(self, words: Sequence[str]) -> Sequence[Any]:
        """Each word's units: at least one, and at most a quarter of a window."""

    def encode(self, passages: Sequence[Sequence[Any]]) -> Tensor:
        """The vectors [words, width] of all the passages' words."""

    def state(self) -> tuple[dict[str, Any], dict[str, Tensor]]: ...

    def to(self, device: torch.device) -> Any: ...


class Window(NamedTuple):
    """Words `start:end` of a text are read, and the vectors of words `first:last` are used."""

    size: int
    text: int
    start: int
    first: int
    last: int
    end: int


def shorten(word: str) -> str:
    """A very long word is read by its two ends."""
    half = LONGEST_WORD // 2
    return word if len(word) <= LONGEST_WORD else word[:half] + word[-half:]


@torch.inference_mode()
def embed(
    encoder: FrozenEncoder,
    texts: Sequence[Sequence[str]],
    project: torch.nn.Module | None,
    width: int,
) -> list[np.ndarray]:
    """Each text's vectors [words, width]. They do not depend on the other texts."""
    distinct = list({word for words in texts for word in words})
    units_of = dict(zip(distinct, encoder.split(list(map(shorten, distinct))), strict=True))
    units = [[units_of[word] for word in words] for words in texts]
    passages = [p for i, text in enumerate(units) for p in cut(i, text, encoder.window)]
    outputs = [np.empty((len(words), width), np.float32) for words in texts]
    for batch in _batches(passages, encoder):
        encoded = encoder.encode([units[p.text][p.start : p.end] for p in batch])
        vectors = (encoded if project is None else project(encoded)).cpu().numpy()
        offset = 0
        for p in batch:
            used = slice(offset + p.first - p.start, offset + p.last - p.start)
            outputs[p.text][p.first : p.last] = vectors[used]
            offset += p.end - p.start
    return outputs


def cut(text: int, units: Sequence[Sequence[Any]], window: int) -> Iterator[Window]:
    """Windows whose used parts tile the text, with up to an eighth as context on each side."""
    offsets = [0, *accumulate(map(len, units))]
    margin, first = window // 8, 0
    while first < len(units):
        start = bisect_left(offsets, offsets[first] - margin)
        end = bisect_right(offsets, offsets[start] + window) - 1
        last = end if end == len(units) else bisect_right(offsets, offsets[end] - margin) - 1
        yield Window(offsets[end] - offsets[start], text, start, first, last, end)
        first = last


def _batches(passages: list[Window], encoder: FrozenEncoder) -> Iterator[list[Window]]:
    for steps, group in groupby(sorted(passages), key=lambda p: -(-p.size // encoder.step)):
        while batch := list(islice(group, max(1, encoder.batch_size // (steps * encoder.step)))):
            yield batch
