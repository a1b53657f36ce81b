"""The `pooled_memory` component: pooled contextualized embeddings (Akbik et al., 2019)."""

import multiprocessing
import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any
from weakref import WeakSet

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example, validate_examples, validate_get_examples
from spacy.util import minibatch
from spacy.vocab import Vocab
from thinc.api import Model, Optimizer

from spacy_taskoov.errors import TaskoovError, check_choice, check_flag
from spacy_taskoov.files import replacing
from spacy_taskoov.memory.layers import SCOPES, Memory, Text
from spacy_taskoov.memory.table import Settings
from spacy_taskoov.models.embedders import char_lm  # noqa: F401  (registers the default)
from spacy_taskoov.models.embedders.frozen import chunks, spread, words_of
from spacy_taskoov.models.embedders.reader import Reader
from spacy_taskoov.models.embedders.upstream import load_frozen_transformers
from spacy_taskoov.pipeline.memory_format import dump_seen, dump_training, load_seen, load_training
from spacy_taskoov.pipeline.requirements import list_requirement
from spacy_taskoov.pipeline.stored import Stored

if not Doc.has_extension("pooled_vectors"):
    Doc.set_extension("pooled_vectors", default=None)

_UNTRAINED = b"untrained"


@Language.factory(
    "pooled_memory",
    assigns=["doc._.pooled_vectors"],
    default_config={
        "model": {"@architectures": "spacy_taskoov.CharLM.v1"},
        "pooling": "mean",
        "scope": "corpus",
        "max_words": 100_000,
        "half_life": None,
        "use_memory": True,
        "save_seen": False,
    },
)
def make_pooled_memory(
    nlp: Language,
    name: str,
    model: Model,
    pooling: str,
    scope: str,
    max_words: int,
    half_life: float | None,
    use_memory: bool,
    save_seen: bool,
) -> "PooledMemory":
    settings = Settings(pooling, max_words, half_life)
    return PooledMemory(
        nlp.vocab, model, name, settings, scope=scope, use_memory=use_memory, save_seen=save_seen
    )


class PooledMemory(Stored):
    """Sets `doc._.pooled_vectors` [tokens, width]: the pool of each word's mentions so far, then
    the token's own contextual vector. Whitespace gets zeros.
    """

    parts = ("model", "training", "seen")

    def __init__(
        self,
        vocab: Vocab,
        model: Model,
        name: str,
        settings: Settings,
        *,
        scope: str = "corpus",
        use_memory: bool = True,
        save_seen: bool = False,
    ) -> None:
        super().__init__(vocab, model, name)
        self.scope, self.use_memory, self.save_seen = scope, use_memory, save_seen
        self._settings = settings
        self._stored: Memory | None = None
        self._home = os.getpid()
        self._trained: WeakSet[Doc] = WeakSet()  # The last training batch.
        self._piped: WeakSet[Doc] = WeakSet()  # The Docs since the restore point.

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "scope":
            check_choice(name, value, SCOPES)
        elif name in ("use_memory", "save_seen"):
            check_flag(name, value)
        super().__setattr__(name, value)

    @property
    def is_trainable(self) -> bool:
        return False

    @property
    def width(self) -> int:
        """The width of `doc._.pooled_vectors`: twice the embedder's."""
        return 2 * self._memory.width

    @property
    def sizes(self) -> dict[str, int]:
        """How many words are held from training, and how many from prediction."""
        return {"training": len(self._memory.training), "seen": len(self._memory.seen)}

    def recall(self, word: str) -> tuple[float, np.ndarray] | None:
        """A word's number of mentions and its pooled vector, or None if it is not held."""
        return self._memory.recall(word)

    def reset(self) -> None:
        """Forget everything seen at prediction."""
        self._memory.reset()

    def save_memory(self, path: str | Path) -> None:
        """Write the words seen at prediction to one file."""
        with replacing(path) as file:
            file.write(dump_seen(self._memory))

    def load_memory(self, path: str | Path) -> None:
        """Replace the words seen at prediction by those that `save_memory` wrote."""
        memory = self._memory
        try:
            load_seen(memory, Path(path).read_bytes())
        except TaskoovError as error:
            raise TaskoovError(f"{path}: {error}") from error

    def initialize(
        self, get_examples: Callable[[], Iterable[Example]], *, nlp: Language | None = None
    ) -> None:
        """Prepare the embedder, and build the memory of the whole training set."""
        validate_get_examples(get_examples, "PooledMemory.initialize")
        docs = [eg.predicted for eg in get_examples() if words_of(eg.predicted)[0]]
        if not docs:
            raise TaskoovError(f"The examples for {self.name!r} hold no words. Check the corpus.")
        load_frozen_transformers(nlp)
        list_requirement(nlp, self.model)
        reader = Reader(self.model)
        width = reader.initialize(docs)
        memory = Memory(width, self._settings, reader.own.fingerprint if reader.own else "")
        memory.expect(reader.words_of(doc)[0] for doc in docs)
        if not reader.listens:  # A listener has no vectors yet. Its texts arrive with `update`.
            for chunk in chunks(docs):
                words = [reader.words_of(doc)[0] for doc in chunk]
                memory.learn(reader.read(chunk, words, training=True))
        self._stored = memory

    def predict(self, docs: Iterable[Doc]) -> list[np.ndarray]:
        memory, scope = self._memory, self.scope
        self._warn_in_worker()
        return self._vectors(list(docs), lambda texts: memory.predict(texts, scope), training=False)

    def set_annotations(self, docs: Iterable[Doc], scores: Iterable[np.ndarray]) -> None:
        for doc, vectors in zip(docs, scores, strict=True):
            doc._.pooled_vectors = vectors

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 128) -> Iterator[Doc]:
        # Set a restore point. If this is an evaluation, `score` is called next and rolls back.
        self._memory.mark()
        piped = self._piped = WeakSet()
        for docs in minibatch(stream, size=batch_size):
            try:
                # Under annotating_components, `update` has just given the batch its vectors.
                todo = [doc for doc in docs if doc not in self._trained]
                self.set_annotations(todo, self.predict(todo))
                piped.update(todo)
            except Exception as error:
                self.get_error_handler()(self.name, self, docs, error)
            else:
                yield from docs

    def update(
        self,
        examples: Iterable[Example],
        *,
        drop: float = 0.0,
        sgd: Optimizer | None = None,
        losses: dict[str, float] | None = None,
    ) -> dict[str, float]:
        """Give each `example.predicted` its vectors, pooled over the current epoch."""
        examples = list(examples)
        validate_examples(examples, "PooledMemory.update")
        self._train([eg.predicted for eg in examples], learn=True)
        return {} if losses is None else losses

    def annotate_training_docs(self, docs: Sequence[Doc]) -> None:
        """Give a labeller's training batch its vectors, if this is frozen and had no `update`."""
        if not all(doc in self._trained for doc in docs):
            self._undo_pipe(docs)
            self._train(docs, learn=False)

    def score(self, examples: Iterable[Example], **kwargs: Any) -> dict[str, Any]:
        """Take the evaluated Docs out of the memory again. They keep their vectors."""
        self._undo_pipe([eg.predicted for eg in examples])
        return {}

    def dump_part(self, part: str) -> bytes:
        if part == "model":
            return super().dump_part(part)
        if self._stored is None:
            return _UNTRAINED
        if part == "training":
            return dump_training(self._stored)
        return dump_seen(self._stored, empty=not self.save_seen)

    def load_part(self, part: str, data: bytes) -> None:
        if part == "model":
            super().load_part(part, data)
        elif data == _UNTRAINED:
            self._stored = None
        elif part == "training":
            self._stored = load_training(data, self._settings)
        else:
            load_seen(self._memory, data)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle what would be saved, so that seen words stay out unless `save_seen` is set."""
        names = ("scope", "use_memory", "save_seen", "_home", "error_handler")
        attributes = {name: getattr(self, name) for name in names if hasattr(self, name)}
        state = attributes, self.to_bytes(exclude=["model"])
        return type(self), (self.vocab, self.model, self.name, self._settings), state

    def __setstate__(self, state: tuple[dict[str, Any], bytes]) -> None:
        for name, value in state[0].items():
            setattr(self, name, value)
        self.from_bytes(state[1], exclude=["model"])

    @property
    def _memory(self) -> Memory:
        if self._stored is None:
            raise TaskoovError(
                f"The component {self.name!r} is not trained. Train it with `taskoov train "
                "--preset memory` or `spacy train`, or call nlp.initialize with your examples."
            )
        return self._stored

    def _train(self, docs: Sequence[Doc], *, learn: bool) -> None:
        memory, drifting = self._memory, Reader(self.model).listens
        vectors = self._vectors(
            docs, lambda texts: memory.train(texts, learn=learn, drifting=drifting), training=True
        )
        self.set_annotations(docs, vectors)
        self._trained = WeakSet(docs)

    def _vectors(
        self, docs: Sequence[Doc], pool: Callable[[list[Text]], list[np.ndarray]], *, training: bool
    ) -> list[np.ndarray]:
        reader = Reader(self.model)
        views = [reader.words_of(doc) for doc in docs]
        words = [view[0] for view in views]
        read = reader.read(docs, words, training=training) if any(words) else []
        texts = [text for text in read if text.words]
        pooled = pool(texts) if self.use_memory else [text.vectors for text in texts]
        halves = zip(pooled, (text.vectors for text in texts), strict=True)
        return [
            spread(np.concatenate(next(halves), axis=1, dtype=np.float32), positions, len(doc))
            if doc_words
            else np.zeros((len(doc), self.width), np.float32)
            for doc, (doc_words, positions) in zip(docs, views, strict=True)
        ]

    def _undo_pipe(self, docs: Sequence[Doc]) -> None:
        """Roll back if the last `pipe` made these Docs, and cache them, as they will come again."""
        docs = [doc for doc in docs if doc in self._piped]
        if not docs:
            return
        self._memory.roll_back()
        self._piped, reader = WeakSet(), Reader(self.model)
        for chunk in chunks(docs):
            texts = []
            for doc in chunk:
                vectors, (words, positions) = doc._.pooled_vectors, reader.words_of(doc)
                if vectors is not None and len(vectors) == len(doc):  # Else retokenized since.
                    own = vectors[:, self._memory.width :]
                    texts.append(Text(words, own if positions is None else own[positions]))
            reader.keep(texts)

    def _warn_in_worker(self) -> None:
        copied = self._home != os.getpid() and multiprocessing.parent_process() is not None
        if copied and self.scope == "corpus" and self.use_memory:
            self._home = os.getpid()
            warnings.warn(
                f"{self.name!r} has scope 'corpus' in a worker process. Each worker keeps its own "
                "memory, so the results depend on n_process. For repeatable ones, set "
                f"nlp.get_pipe({self.name!r}).scope = 'document'.",
                stacklevel=2,
            )
