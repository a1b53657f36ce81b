"""The labellers' thinc model: vectors from outside, then the wrapped torch network."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch
from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import ArgsKwargs, Model, PyTorchWrapper_v3, torch2xp, xp2torch

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.models.embedders.reader import check_finite
from spacy_taskoov.models.shim import NetworkShim
from spacy_taskoov.models.tokens import DocTokens
from spacy_taskoov.nn.specs import BLOCKS, CrfSpec, NetworkSpec
from spacy_taskoov.nn.trainer import Trainer
from spacy_taskoov.runtime.batch import Batch

_SAMPLE = 10  # Docs from which a trainable layer infers its sizes.

for _name, _block in BLOCKS.items():
    registry.architectures(f"spacy_taskoov.{_name}", func=_block)


class Request(NamedTuple):
    """The model's input. It returns the loss in training, and a Prediction otherwise."""

    tokens: DocTokens
    batch: Batch
    choices: dict[str, Any]  # Settings that overrule the network's `Decoding`.
    trainer: Trainer | None = None  # What takes the gradients in training.


@registry.architectures("spacy_taskoov.Labeller.v1")
def build_labeller(
    embed: Any,
    encoder: Any,
    oov: Any,
    dropout: float = 0.5,
    tok2vec: Model | None = None,
    decoder: Any = None,
    features: dict[str, Any] | None = None,
) -> Model:
    """A teacher and an OOV strategy. Each block builds one part; see nn/specs.py.

    `tok2vec` gives each token a vector as one more input, and `features` names further inputs.
    """
    blocks = {"embed": embed, "encoder": encoder, "oov": oov, "decoder": decoder or CrfSpec()}
    spec = NetworkSpec(**blocks, features=features or {}, dropout=dropout)
    unbuilt: Any = None
    wrapper = PyTorchWrapper_v3(unbuilt, convert_inputs=_to_torch, convert_outputs=_from_torch)
    wrapper.shims[0] = NetworkShim(spec)
    return Model(
        "taskoov_labeller",
        _forward,
        layers=[wrapper] if tok2vec is None else [wrapper, tok2vec],
        refs={"tok2vec": tok2vec},
        attrs={"spec": spec, "pooled_width": 0},
    )


def get_shim(model: Model) -> NetworkShim:
    return model.layers[0].shims[0]  # type: ignore[return-value]


def has_trainable_embedder(model: Model) -> bool:
    """Does `tok2vec` train too? If so, the network's earlier weights no longer fit it."""
    tok2vec = _embedder(model)
    return tok2vec is not None and not tok2vec.attrs.get("frozen")


def initialize_inputs(model: Model, docs: Sequence[Doc], pooled_width: int) -> int:
    """Prepare the vectors from outside, and return their width."""
    model.attrs["pooled_width"] = pooled_width
    if (tok2vec := _embedder(model)) is None:
        return pooled_width
    tok2vec.initialize(X=list(docs[:_SAMPLE] if has_trainable_embedder(model) else docs))
    if tok2vec.has_dim("nO"):
        return pooled_width + tok2vec.get_dim("nO")
    listener = tok2vec.maybe_get_ref("listener") if tok2vec.has_ref("listener") else None
    if listener is not None and listener.has_dim("nO"):
        return pooled_width + listener.get_dim("nO")
    return pooled_width + tok2vec.predict(list(docs[:1]))[0].shape[1]


def add_vectors(model: Model, request: Request, is_train: bool) -> tuple[Batch, Callable[[], None]]:
    """The batch with its outside vectors, and a call that hands their gradient upstream."""
    tok2vec = _embedder(model)
    if tok2vec is None and not model.attrs["pooled_width"]:
        return request.batch, lambda: None
    tokens, parts = request.tokens, []
    learns = is_train and has_trainable_embedder(model)
    device = (request.trainer or get_shim(model)).network.device
    if tok2vec is not None:
        outputs, backprop = tok2vec(list(tokens.docs), is_train=is_train)
        for doc, rows in zip(tokens.docs, outputs, strict=True):
            check_finite(doc, rows)
        # A transformer's output for an empty Doc has no columns either.
        joined = model.ops.xp.concatenate([rows for rows in outputs if len(rows)])
        parts.append(xp2torch(joined, device=device))
    if width := model.attrs["pooled_width"]:
        parts.append(torch.from_numpy(np.concatenate([_pooled(d, width) for d in tokens.docs])))
    kept = torch.from_numpy(tokens.kept)
    vectors = torch.cat([part[kept].to(device) for part in parts], dim=1).requires_grad_(learns)

    def hand_back() -> None:
        # Even a zero gradient goes back: an upstream component waits for its last listener.
        if learns:
            gradient = torch.zeros_like(parts[0])
            if vectors.grad is not None:
                gradient[kept] = vectors.grad[:, : gradient.shape[1]]
            joined = torch2xp(gradient, ops=model.ops)
            backprop(model.ops.xp.split(joined, tokens.offsets[1:-1].tolist()))

    return replace(request.batch, vectors=vectors), hand_back


def _embedder(model: Model) -> Model | None:
    return model.layers[1] if len(model.layers) > 1 else None


def _pooled(doc: Doc, width: int) -> np.ndarray:
    vectors = doc._.pooled_vectors if Doc.has_extension("pooled_vectors") else None
    if not len(doc):
        return np.zeros((0, width), np.float32)
    if vectors is None:
        raise TaskoovError(
            "This labeller was trained with pooled_memory, but the Doc has no pooled vectors. Keep "
            "that component enabled and ahead of the labeller; if it is frozen in training, list "
            "it in training.annotating_components."
        )
    if vectors.shape != (len(doc), width):
        raise TaskoovError(
            f"doc._.pooled_vectors has shape {vectors.shape}; expected {(len(doc), width)}. Use "
            "the pooled_memory that this labeller was trained with, after any retokenizing."
        )
    return vectors


def _forward(model: Model, request: Request | list[Doc], is_train: bool) -> tuple[Any, Callable]:
    if not isinstance(request, Request):  # `spacy debug model` passes Docs.
        tokens = DocTokens(request)
        request = Request(tokens, tokens.batch(), {})
    batch, hand_back = add_vectors(model, request, is_train)
    if not is_train:  # The wrapper adds nothing here but time.
        return get_shim(model).label(batch, request.choices), lambda _: None
    output, _ = model.layers[0](request._replace(batch=batch), is_train)
    return output, lambda _: hand_back()


def _to_torch(model: Model, request: Request, is_train: bool) -> tuple[ArgsKwargs, Callable]:
    return ArgsKwargs(args=(request,), kwargs={}), _unchanged


def _from_torch(model: Model, both: tuple, is_train: bool) -> tuple[Any, Callable]:
    return both[1], _unchanged


def _unchanged(gradient: Any) -> Any:
    return gradient
