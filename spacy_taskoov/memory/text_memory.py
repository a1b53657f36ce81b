"""The student's memory: for each word, the mean vector of its mentions in the text read so far."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from spacy_taskoov.kernels.hashes import find_hashes
from spacy_taskoov.memory.contexts import ContextSpace, Sentences
from spacy_taskoov.memory.word_means import WIDTH, WordMeans
from spacy_taskoov.text.identity import text_id

MAX_WORDS = 200_000  # Each takes about 220 bytes on disk.
MAX_SENTENCES = 500_000  # That are remembered as read. Each takes 8 bytes.
_BLOCK = 50_000  # Tokens that are read at once.
_ROOM = 3  # While reading, this many times MAX_WORDS are held before any is dropped.


@dataclass(frozen=True)
class TextMemory(WordMeans):
    """Never changed: `read` returns a new one."""

    space: ContextSpace
    sentence_ids: np.ndarray  # Of the sentences that have been read, ascending.

    @classmethod
    def fitted_to(cls, sample: Sequence[Sequence[str]]) -> "TextMemory":
        """An empty memory for text like this."""
        space, no_ids = ContextSpace.fit(Sentences(sample)), np.zeros(0, np.int64)
        return cls(no_ids, np.zeros(0, np.float32), np.zeros((0, WIDTH), np.float16), space, no_ids)

    def read(self, sentences: Iterable[Sequence[str]], max_words: int = MAX_WORDS) -> "TextMemory":
        """This memory with the mentions in these sentences added. No sentence counts twice.

        Past `max_words`, the words with the fewest mentions are dropped. The words of this text
        count double for that, since they are the likeliest to be asked for.
        """
        sums, new_ids = _Sums(_ROOM * max_words), set[int]()
        for block in _blocks(sentences):
            by_id = {text_id(words): words for words in block}
            ids = np.fromiter(by_id, np.int64, len(by_id))
            unread = [
                n for n in ids[find_hashes(ids, self.sentence_ids) < 0].tolist() if n not in new_ids
            ]
            if unread:
                text = Sentences([by_id[number] for number in unread])
                sums.add(text, self.space.vectors(text))
                new_ids.update(unread)
        if not new_ids:
            return self
        ids = np.append(self.sentence_ids, np.sort(np.fromiter(new_ids, np.int64)))
        memory = self._with_sums(*sums.arrays(), max_words)
        return replace(memory, sentence_ids=np.sort(ids[-MAX_SENTENCES:]))

    def state(self) -> tuple[dict[str, Any], dict[str, Tensor]]:
        arrays = {
            "words": self.words,
            "counts": self.counts,
            "means": self.means,
            "read": self.sentence_ids,
            "clues": np.array(self.space.clues, np.int64),
        }
        tensors = {name: torch.from_numpy(array) for name, array in arrays.items()}
        return {}, {**tensors, "projection": self.space.projection}

    @classmethod
    def from_state(cls, meta: dict[str, Any], arrays: dict[str, Tensor]) -> "TextMemory":
        space = ContextSpace(arrays["clues"].tolist(), arrays["projection"])
        words, counts, means = (arrays[name].numpy() for name in ("words", "counts", "means"))
        return cls(words, counts, means, space, arrays["read"].numpy())

    def _with_sums(self, hashes: np.ndarray, sums: np.ndarray, max_words: int) -> "TextMemory":
        """Add these words' sums, whose last column counts the mentions."""
        words = np.union1d(self.words, hashes)
        rows, counts = np.full(len(words), -1), np.zeros(len(words))
        rows[np.searchsorted(words, hashes)] = np.arange(len(hashes))
        is_new = rows >= 0
        counts[np.searchsorted(words, self.words)] = self.counts
        counts[is_new] += sums[rows[is_new], -1]
        kept = np.sort(np.lexsort((~is_new, -counts * (1 + is_new)))[:max_words])
        words, counts = words[kept], counts[kept]
        old_counts, old_means = self.look_up_hashes(words)
        added = sums[rows[kept], :-1] * is_new[kept, None]
        means = ((old_means * old_counts[:, None] + added) / counts[:, None]).astype(np.float16)
        return replace(self, words=words, counts=counts.astype(np.float32), means=means)


class _Sums:
    """Exact sums of mentions by word. Their order matters only if there are over `room` words."""

    def __init__(self, room: int) -> None:
        self._room, self._rows = room, dict[int, int]()
        # The last column counts the mentions. Rows take no RAM until they are written.
        self._sums = torch.from_numpy(np.zeros((room, WIDTH + 1)))

    def add(self, text: Sentences, vectors: Tensor) -> None:
        if len(self._rows) + len(text.keys) > len(self._sums):
            self._keep(self._room // 2, self._room + len(text.keys))
        rows = self._rows
        places = np.array([rows.setdefault(key, len(rows)) for key in text.hashes])[text.index]
        counted = torch.nn.functional.pad(vectors, (0, 1), value=1.0).double()
        self._sums.index_add_(0, torch.from_numpy(places), counted)

    def arrays(self) -> tuple[np.ndarray, np.ndarray]:
        """The words' hashes, and their [words, WIDTH + 1] sums."""
        return np.fromiter(self._rows, np.int64), self._sums.numpy()[: len(self._rows)]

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
