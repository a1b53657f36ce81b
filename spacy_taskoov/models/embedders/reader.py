"""Reading vectors from any embedder without training it: ours, spaCy's, or a listener."""

import math
import os
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
from spacy.tokens import Doc
from thinc.api import get_array_module

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.memory.layers import Text
from spacy_taskoov.models.embedders.frozen import Embedder, FrozenShim, words_of

_SAMPLE_DOCS = 10

# thinc's torch wrapper switches dropout back on after each prediction, so threads take turns.
_turns = threading.Lock()


def _renew_lock() -> None:
    global _turns
    _turns = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)


def check_finite(doc: Doc, vectors: Any) -> None:
    """Refuse NaN and infinity, which would spoil other words' labels and pooled vectors."""
    xp = get_array_module(vectors)
    if xp.isfinite(vectors).all():
        return
    bad = [doc[i] for i in xp.flatnonzero(~xp.isfinite(vectors).all(axis=1)).tolist()]
    # A contextual encoder spreads one word's static vector to its neighbours.
    causes = [token for token in bad if token.has_vector and not math.isfinite(token.vector.sum())]
    raise TaskoovError(
        f"The vector of the word {(causes or bad)[0].text!r} holds NaN or infinity. Mend it in the "
        "pipeline's word vectors, or lower the learn_rate of the layer that gives it."
    )


class Reader:
    def __init__(self, model: Embedder) -> None:
        self.model = model
        self.own = next((shim for shim in model.shims if isinstance(shim, FrozenShim)), None)

    @property
    def listens(self) -> bool:
        """Whether the vectors come from an upstream component, which may be learning."""
        return any(hasattr(node, "upstream_name") for node in self.model.walk())

    def words_of(self, doc: Doc) -> tuple[list[str], list[int] | None]:
        """As `frozen.words_of`. Other packages' embedders read the Doc as it is typed."""
        return words_of(doc, folds=self.own is not None and self.own.folds)

    def initialize(self, docs: list[Doc]) -> int:
        """Initialize the embedder on non-empty Docs, and return its width."""
        self.model.initialize(X=docs if self.model.attrs.get("frozen") else docs[:_SAMPLE_DOCS])
        if self.own is None:
            return self.model.predict(docs[:1])[0].shape[1]
        self.own.spare_words = 0  # We know which texts are worth caching, and say so.
        return self.own.width

    def read(self, docs: Sequence[Doc], texts: list[list[str]], *, training: bool) -> list[Text]:
        """The vectors of each Doc's words, which are `texts`. Some Doc must have a word."""
        if self.own is not None:
            return list(map(Text, texts, self.own.embed(texts, keep=training)))
        outputs: Any
        if training and self.listens:
            # A listener must get the whole batch and always answer, or its upstream loses the
            # other listeners' gradients.
            outputs, backprop = self.model(list(docs), is_train=True)
            backprop([self.model.ops.alloc2f(*output.shape) for output in outputs])
        else:
            with _turns:
                filled = iter(self.model.predict([doc for doc in docs if len(doc)]))
            outputs = [next(filled) if len(doc) else None for doc in docs]
        return [self._text(doc, output) for doc, output in zip(docs, outputs, strict=True)]

    def keep(self, texts: Sequence[Text]) -> None:
        """Cache the vectors of texts that will come again."""
        if self.own is not None:
            self.own.keep([text.words for text in texts], [text.vectors for text in texts])

    def _text(self, doc: Doc, output: Any) -> Text:
        words, positions = self.words_of(doc)
        if not words:
            return Text([], np.zeros((0, 0), np.float32))
        check_finite(doc, output)
        vectors = self.model.ops.to_numpy(output)
        return Text(words, vectors if positions is None else vectors[positions])
