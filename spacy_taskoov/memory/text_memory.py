"""The student's memory: for each word, the mean vector of its mentions in the text read so far."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from spacy_taskoov.memory.contexts import WIDTH, ContextSpace, Sentences
from spacy_taskoov.memory.table import Table
from spacy_taskoov.text.identity import text_id
from spacy_taskoov.text.words import clip, normalize

MAX_WORDS = 200_000  # Each takes about 220 bytes on disk.
_BLOCK = 50_000  # Tokens that are read at once.
_ROOM = 3  # While reading, this many times MAX_WORDS are held before any is dropped.


@dataclass(frozen=True)
class TextMemory:
    """Never changed: `read` returns a new one."""

    space: ContextSpace
    table: Table
    sentence_ids: np.ndarray  # Of every sentence that has been read, ascending.

    @classmethod
    def fitted_to(cls, sample: Sequence[Sequence[str]]) -> "TextMemory":
        """An empty memory for text like this."""
        table = Table.of_means([], np.zeros((0, WIDTH), np.float16), np.zeros(0))
        return cls(ContextSpace.fit(Sentences(sample)), table, np.zeros(0, np.int64))

    def look_up(self, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """The [words] numbers of mentions and their [words, WIDTH] means, in any case."""
        return self.table.look_up(clip(map(normalize, words)))

    def read(self, sentences: Iterable[Sequence[str]], max_words: int = MAX_WORDS) -> "TextMemory":
        """This memory with the mentions in these sentences added. No sentence counts twice.

        Past `max_words`, the words with the fewest mentions are dropped. The words of this text
        count double for that, since they are the likeliest to be asked for.
        """
        sums, new_ids = _Sums(_ROOM * max_words), set[int]()
        for block in _blocks(sentences):
            by_id = {text_id(words): words for words in block}
            ids = np.fromiter(by_id, np.int64, len(by_id))
            unread = [n for n in ids[~self._has_read(ids)].tolist() if n not in new_ids]
            if unread:
                text = Sentences([by_id[number] for number in unread])
                sums.add(text, self.space.vectors(text))
                new_ids.update(unread)
        if not new_ids:
            return self
        ids = np.sort(np.append(self.sentence_ids, np.fromiter(new_ids, np.int64)))
        return replace(self, table=sums.merged(self.table, max_words), sentence_ids=ids)

    def state(self) -> tuple[dict[str, Any], dict[str, Tensor]]:
        meta, arrays = self.table.state()
        tensors = {
            "means": arrays["values"],
            "counts": arrays["weights"],
            "read": self.sentence_ids,
        }
        return (
            {"words": meta["words"], "clues": self.space.clues},
            {"projection": self.space.projection}
            | {name: torch.from_numpy(array) for name, array in tensors.items()},
        )

    @classmethod
    def from_state(cls, meta: dict[str, Any], arrays: dict[str, Tensor]) -> "TextMemory":
        table = Table.of_means(meta["words"], arrays["means"].numpy(), arrays["counts"].numpy())
        return cls(ContextSpace(meta["clues"], arrays["projection"]), table, arrays["read"].numpy())

    def _has_read(self, ids: np.ndarray) -> np.ndarray:
        known = self.sentence_ids
        return np.searchsorted(known, ids, "right") > np.searchsorted(known, ids)


class _Sums:
    """Exact sums of mentions by word. Their order matters only if there are over `room` words."""

    def __init__(self, room: int) -> None:
        self._room, self._rows = room, dict[str, int]()
        # The last column counts the mentions. Rows take no RAM until they are written.
        self._sums = torch.from_numpy(np.zeros((room, WIDTH + 1)))

    def add(self, text: Sentences, vectors: Tensor) -> None:
        if len(self._rows) + len(text.keys) > len(self._sums):
            self._keep(self._room // 2, self._room + len(text.keys))
        rows = self._rows
        places = np.array([rows.setdefault(key, len(rows)) for key in text.keys])[text.index]
        counted = torch.nn.functional.pad(vectors, (0, 1), value=1.0).double()
        self._sums.index_add_(0, torch.from_numpy(places), counted)

    def merged(self, table: Table, max_words: int) -> Table:
        """A new table that has these mentions as well as its own."""
        meta, old = table.state()
        words = sorted({*self._rows, *meta["words"]})
        new_rows = np.array([self._rows.get(word, -1) for word in words])
        old_rows = dict(zip(meta["words"], old["weights"].tolist(), strict=True))
        sums, is_new = self._sums.numpy(), new_rows >= 0
        counts = np.array([old_rows.get(word, 0.0) for word in words]) + is_new * sums[new_rows, -1]
        kept = np.sort(np.lexsort((~is_new, -counts * (1 + is_new)))[:max_words])
        words, counts = [words[place] for place in kept.tolist()], counts[kept]
        weights, means = table.look_up(words)
        added = sums[new_rows[kept], :-1] * is_new[kept, None]
        means = (means * weights[:, None] + added) / counts[:, None]
        return Table.of_means(words, means.astype(np.float16), counts.astype(np.float32))

    def _keep(self, words: int, room: int) -> None:
        """Drop all but the most mentioned words, and make this much room."""
        keys = list(self._rows)
        kept = self._sums[: len(keys), -1].argsort(descending=True, stable=True)[:words]
        survivors, self._sums = self._sums[kept], torch.from_numpy(np.zeros((room, WIDTH + 1)))
        self._sums[: len(kept)] = survivors
        self._rows = {keys[old]: new for new, old in enumerate(kept.tolist())}


def _blocks(sentences: Iterable[Sequence[str]]) -> Iterator[list[Sequence[str]]]:
    block, tokens = [], 0
    for words in sentences:
        for start in range(0, len(words), _BLOCK):
            block.append(words[start : start + _BLOCK])
            tokens += len(block[-1])
            if tokens >= _BLOCK:
                yield block
                block, tokens = [], 0
    yield block
