"""The pipeline's static word vectors as a frozen embedder."""

from collections.abc import Callable, Sequence
from typing import Any

from spacy.attrs import LOWER, ORTH
from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Model
from thinc.types import Floats2d

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.models.embedders.frozen import Embedder


@registry.architectures("spacy_taskoov.WordVectors.v1")
def build_word_vectors() -> Embedder:
    """Each token's vector from `[initialize.vectors]`, else its lower case's, else zeros."""
    return Model("word vectors", _forward, init=_init, dims={"nO": None}, attrs={"frozen": True})


def _init(model: Model, X: Sequence[Doc] | None = None, Y: Any = None) -> None:
    if X:
        model.set_dim("nO", _vectors(X[0]).shape[1], force=True)


def _forward(model: Model, docs: list[Doc], is_train: bool) -> tuple[list[Floats2d], Callable]:
    return [model.ops.asarray2f(_look_up(doc)) for doc in docs], lambda d_outputs: []


def _look_up(doc: Doc) -> Any:
    vectors = _vectors(doc)
    if not len(doc):
        return vectors.data[:0]
    if vectors.mode == "floret":
        return vectors.get_batch(doc.to_array(ORTH))
    exact, lower = (vectors.find(keys=doc.to_array(key)) for key in (vectors.attr, LOWER))
    exact[exact < 0] = lower[exact < 0]
    rows = vectors.data[exact]
    rows[exact < 0] = 0
    return rows


def _vectors(doc: Doc) -> Any:
    if not doc.vocab.vectors.size:
        raise TaskoovError(
            "spacy_taskoov.WordVectors.v1 found no word vectors in the pipeline. Train with "
            "--paths.vectors, naming a pipeline with vectors or the output of `spacy init vectors`."
        )
    return doc.vocab.vectors
