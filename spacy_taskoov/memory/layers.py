"""The memory as a whole: the training set, the running epoch, and the words seen since."""

import os
import threading
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.memory.epochs import MAX_TEXTS, EpochClock
from spacy_taskoov.memory.table import Settings, State, Table
from spacy_taskoov.text.identity import text_id

SCOPES = ("corpus", "document", "frozen")

# One lock for all memories, held across a fork so that no child inherits half an update.
# Pooling is brief and mostly holds the GIL, so separate locks would gain nothing.
_LOCK = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_LOCK.acquire, after_in_parent=_LOCK.release, after_in_child=_LOCK.release
    )


class Text(NamedTuple):
    words: list[str]
    vectors: np.ndarray  # [words, width]


class Memory:
    """Three tables, safe to share between threads.

    `training` holds every training text once. It is what gets saved, and what prediction starts
    from. `epoch` is what training pools over, and is emptied each epoch (Algorithm 2). `seen`
    holds the words met at prediction, each continued from its row in `training`.
    """

    def __init__(self, width: int, settings: Settings, source: str = "") -> None:
        """`source` names the embedder, so that another one's words are never loaded."""
        self.width, self.settings, self.source = width, settings, source
        self.training, self.epoch, self.seen = self._table(), self._table(), self._table()
        self._learned: set[int] = set()
        self._clock = EpochClock()

    def expect(self, corpus: Iterable[Sequence[str]]) -> None:
        """Name the texts of one epoch, so that its end is known exactly."""
        self._clock = EpochClock(text_id(words) for words in corpus if words)

    def learn(self, texts: Sequence[Text]) -> None:
        with _LOCK:
            self._learn(texts)

    def train(self, texts: Sequence[Text], *, learn: bool, drifting: bool) -> list[np.ndarray]:
        """Pool a training batch over its epoch so far. No text may be empty.

        With `learn`, texts that `training` lacks join it. With `drifting` too, the embedder is
        itself being trained, so each finished epoch replaces the older aggregates.
        """
        ids = [text_id(text.words) for text in texts]
        pooled = []
        with _LOCK:
            for text, starts in zip(texts, self._clock.starts(ids), strict=True):
                if starts:
                    if learn and drifting:
                        self.training.overwrite(self.epoch)
                    self.epoch = self._table()
                pooled.append(self.epoch.add(*text))
            new = [text for text, id_ in zip(texts, ids, strict=True) if id_ not in self._learned]
            if learn and new:
                self._learn(new)
        return pooled

    def predict(self, texts: Sequence[Text], scope: str) -> list[np.ndarray]:
        """Algorithm 1: each token's aggregate [words, width], its own vector included."""
        with _LOCK:
            if scope == "corpus":
                return self._add(self.seen, texts, self.training)
            if scope == "document":
                return [self._table().add(*text, self.training) for text in texts]
            return [self.training.peek(*text) for text in texts]

    def recall(self, word: str) -> tuple[float, np.ndarray] | None:
        with _LOCK:
            return self.seen.get(word) or self.training.get(word)

    def mark(self) -> None:
        with _LOCK:
            self.seen.mark()

    def roll_back(self) -> None:
        with _LOCK:
            self.seen.roll_back()

    def reset(self) -> None:
        with _LOCK:
            self.seen = self._table()

    def training_state(self) -> State:
        with _LOCK:
            meta, arrays = self.training.state(in_order=False)
            arrays["texts"] = np.array(sorted(self._learned), np.int64)
        return {**meta, "source": self.source}, arrays

    @classmethod
    def from_training_state(cls, state: State, settings: Settings) -> "Memory":
        table = Table.from_state(*state, settings)
        memory = cls(table.width, settings, state[0]["source"])
        memory.training, memory._learned = table, set(state[1]["texts"].tolist())
        return memory

    def seen_state(self, *, empty: bool = False) -> State:
        with _LOCK:
            meta, arrays = (self._table() if empty else self.seen).state()
        return {**meta, "source": self.source}, arrays

    def restore_seen(self, state: State) -> None:
        table = Table.from_state(*state, self.settings)
        if (table.width, state[0]["source"]) != (self.width, self.source):
            raise TaskoovError(
                "These words were pooled from another embedder's vectors. Load them into the "
                "pipeline that saved them."
            )
        with _LOCK:
            self.seen = table

    def _learn(self, texts: Sequence[Text]) -> None:
        self._add(self.training, texts)
        room = MAX_TEXTS - len(self._learned)
        self._learned.update(text_id(text.words) for text in texts[:room])

    def _table(self) -> Table:
        return Table(self.width, self.settings)

    @staticmethod
    def _add(table: Table, texts: Sequence[Text], base: Table | None = None) -> list[np.ndarray]:
        if not texts:
            return []
        words = [word for text in texts for word in text.words]
        pooled = table.add(words, np.concatenate([text.vectors for text in texts]), base)
        ends = np.cumsum([len(text.words) for text in texts]).tolist()
        return [pooled[start:end] for start, end in zip([0, *ends], ends, strict=False)]
