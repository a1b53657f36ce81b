"""What the frozen embedders share: Docs in and out, the projection, the cache and storage."""

import hashlib
import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Protocol, Self

import numpy as np
import torch
from spacy.tokens import Doc
from thinc.api import Model, Shim
from thinc.types import Floats2d
from torch import Tensor
from tqdm import tqdm

from spacy_taskoov.errors import TaskoovError, check_integer
from spacy_taskoov.models.devices import default_device
from spacy_taskoov.models.embedders.cache import Cache, digest
from spacy_taskoov.models.embedders.passages import FrozenEncoder, embed
from spacy_taskoov.models.embedders.projection import Projection
from spacy_taskoov.nn.storage import pack, unpack
from spacy_taskoov.text.folding import fold

Embedder = Model[list[Doc], list[Floats2d]]
Words = list[str]

_VERSION = 2  # Version 1 took words as they were typed.
_SAMPLE_WORDS = 20_000
_CHUNK_WORDS = 20_000


class Recipe(Protocol):
    """An embedder's settings, and how to get its encoder from them or from storage."""

    kind: str

    def build(
        self, texts: Sequence[Words], cache: Cache, device: torch.device
    ) -> FrozenEncoder: ...

    def restore(
        self, meta: Mapping[str, Any], arrays: Mapping[str, Tensor], device: torch.device
    ) -> FrozenEncoder: ...


def frozen_embedder(recipe: Recipe, *, width: int | None, cache_mb: int) -> Embedder:
    if width is not None:
        check_integer("width", width, 1)
    check_integer("cache_mb", cache_mb, 0, 10**7)
    shims: list[Shim] = [FrozenShim(recipe, width, cache_mb)]
    return Model(
        recipe.kind, _forward, init=_init, dims={"nO": None}, attrs={"frozen": True}, shims=shims
    )


def words_of(doc: Doc, *, folds: bool = True) -> tuple[Words, list[int] | None]:
    """The words without whitespace, and their positions if any token was left out."""
    words = [fold(token.text) if folds else token.text for token in doc]
    if all(map(str.strip, words)):
        return words, None
    positions = [i for i, word in enumerate(words) if word.strip()]
    return [words[i] for i in positions], positions


def spread(vectors: np.ndarray, positions: list[int] | None, length: int) -> np.ndarray:
    """From one row a word to one row a token, with zeros for whitespace."""
    if positions is None:
        return vectors
    rows = np.zeros((length, vectors.shape[1]), np.float32)
    rows[positions] = vectors
    return rows


def chunks(texts: Sequence[Any], words: int = _CHUNK_WORDS) -> Iterator[Sequence[Any]]:
    """Runs of texts that are long enough to sort into full batches, and short enough to hold."""
    start = size = 0
    for end, text in enumerate(texts, 1):
        size += len(text)
        if size >= words or end == len(texts):
            yield texts[start:end]
            start, size = end, 0


class FrozenShim(Shim):
    """Holds the encoder. Its vectors depend on a text's words alone, so they can be cached.

    The cache takes the texts of `initialize` and of calls in training mode. A caller that only
    ever predicts cannot point out its dev set, so `initialize` also leaves room (`spare_words`)
    for as many further words as it was given. Loaded and copied embedders have no such room.
    """

    def __init__(self, recipe: Recipe, max_width: int | None, cache_mb: int) -> None:
        super().__init__(None)
        self._settings = recipe, max_width, cache_mb
        self.recipe, self.max_width, self.cache = recipe, max_width, Cache(cache_mb)
        self.encoder: FrozenEncoder | None = None
        self.projection: Projection | None = None
        self.fingerprint = ""
        self.spare_words = 0
        self.folds = True  # Does it take words folded (text/folding.py)?
        self._process = os.getpid()

    @property
    def width(self) -> int:
        return self.projection.matrix.shape[1] if self.projection else self._encoder().width

    def initialize(self, texts: Sequence[Words]) -> None:
        device, self.folds = default_device(), True
        self.encoder, self.projection = self.recipe.build(texts, self.cache, device), None
        self.fingerprint = fingerprint_of(*self.encoder.state())
        if self.max_width is not None:
            self._fit_projection(texts, self.max_width, device)
        self.spare_words = sum(map(len, texts))
        with tqdm(desc="Embedding", total=self.spare_words, disable=None, leave=False) as bar:
            for chunk in chunks(sorted(texts, key=len)):
                if self.cache.full:
                    break
                self.embed(chunk, keep=True)
                bar.update(sum(map(len, chunk)))

    def embed(self, texts: Sequence[Words], *, keep: bool) -> list[np.ndarray]:
        """Each text's vectors [words, width], from the cache where it has them."""
        if self._process != os.getpid():
            torch.set_num_threads(1)  # After a fork, torch's thread pool hangs.
        width = self.width
        found = self.cache.get([self._key(words) for words in texts])
        missing = [words for words, data in zip(texts, found, strict=True) if data is None]
        computed = embed(self._encoder(), missing, self.projection, width)
        if not keep and self.spare_words > 0:
            self.spare_words -= sum(map(len, missing))
            keep = self.spare_words >= 0
        if keep:
            self.keep(missing, computed)
        fresh = iter(computed)
        return [
            next(fresh) if data is None else np.frombuffer(data, "<f4").reshape(-1, width).copy()
            for data in found
        ]

    def keep(self, texts: Sequence[Words], vectors: Sequence[np.ndarray]) -> None:
        pairs = zip(texts, vectors, strict=True)
        self.cache.put({self._key(words): rows.astype("<f4").tobytes() for words, rows in pairs})

    def finish_update(self, optimizer: Any) -> None:
        """Nothing here learns."""

    def to_device(self, device_type: str, device_id: int) -> None:
        device = torch.device("cpu") if device_type == "cpu" else torch.device("cuda", device_id)
        for part in (self.encoder, self.projection):
            if part is not None:
                part.to(device)

    def to_bytes(self) -> bytes:
        if self.encoder is None:
            return pack(self.recipe.kind, _VERSION, {}, {})
        meta, arrays = self.encoder.state()
        if self.projection:
            arrays = arrays | self.projection.state_dict(prefix="projection.")
        stored = {"encoder": meta, "fingerprint": self.fingerprint, "folds": self.folds}
        return pack(self.recipe.kind, _VERSION, stored, arrays)

    def from_bytes(self, data: bytes) -> Self:
        meta, arrays = unpack(self.recipe.kind, _VERSION, data)
        encoder = projection = None
        if meta:
            device = default_device()
            if arrays.keys() & {"projection.mean", "projection.matrix"}:
                mean, matrix = arrays.pop("projection.mean"), arrays.pop("projection.matrix")
                projection = Projection(mean=mean, matrix=matrix).to(device)
            encoder = self.recipe.restore(meta["encoder"], arrays, device)
        self.encoder, self.projection = encoder, projection
        self.fingerprint, self.spare_words = meta.get("fingerprint", ""), 0
        self.folds = meta.get("folds", False)
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._settings, self.to_bytes()

    def __setstate__(self, data: bytes) -> None:
        self.from_bytes(data)

    def _encoder(self) -> FrozenEncoder:
        if self.encoder is None:
            raise TaskoovError(
                f"The {self.recipe.kind} is not initialized. Train the pipeline with "
                "`taskoov train` or `spacy train`, or call nlp.initialize with your examples."
            )
        return self.encoder

    def _key(self, words: Words) -> bytes:
        return digest([self.fingerprint, *words])

    def _fit_projection(self, texts: Sequence[Words], width: int, device: torch.device) -> None:
        stride = -(-sum(map(len, texts)) // _SAMPLE_WORDS)
        sample = [words[: _SAMPLE_WORDS // 10] for words in texts[::stride]]
        key = digest(["projection", self.fingerprint, str(width), *map(" ".join, sample)])
        [stored] = self.cache.get([key])
        wide = None
        if stored is None:
            wide = embed(self._encoder(), sample, None, self._encoder().width)
            arrays = Projection.fit(np.concatenate(wide), width).state_dict()
            stored = pack("projection", _VERSION, {}, arrays)
            self.cache.put({key: stored})
        arrays = unpack("projection", _VERSION, stored)[1]
        projection = Projection(**arrays)
        self.fingerprint = fingerprint_of({"encoder": self.fingerprint}, arrays)
        if wide is not None:
            self.keep(sample, [projection(torch.from_numpy(rows)).numpy() for rows in wide])
        self.projection = projection.to(device)


def fingerprint_of(meta: Mapping[str, Any], arrays: Mapping[str, Tensor]) -> str:
    hasher = hashlib.sha256(json.dumps(meta, sort_keys=True).encode())
    for name in sorted(arrays):
        hasher.update(arrays[name].cpu().reshape(-1).view(torch.uint8).numpy().data)
    return hasher.hexdigest()[:32]


def _init(model: Model, X: Sequence[Doc] | None = None, Y: Any = None) -> None:
    texts = [words for doc in X or () if (words := words_of(doc)[0])]
    if not texts:
        raise TaskoovError(
            f"The {model.name} was initialized without any words. Pass the training examples to "
            "nlp.initialize."
        )
    shim: Any = model.shims[0]
    shim.initialize(texts)
    model.set_dim("nO", shim.width, force=True)


def _forward(model: Model, docs: list[Doc], is_train: bool) -> tuple[list[Floats2d], Callable]:
    shim: Any = model.shims[0]
    views = [words_of(doc, folds=shim.folds) for doc in docs]
    vectors = shim.embed([words for words, _ in views], keep=is_train)
    outputs = [
        model.ops.asarray2f(spread(rows, positions, len(doc)))  # type: ignore[arg-type]
        for doc, (_, positions), rows in zip(docs, views, vectors, strict=True)
    ]
    return outputs, lambda d_outputs: []
