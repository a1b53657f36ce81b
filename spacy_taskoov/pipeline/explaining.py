"""What the student makes of rare words: the known words nearest to its vector, and its gate."""

from collections.abc import Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import torch
from spacy.tokens import Doc, Token
from thinc.api import Model
from torch import Tensor
from torch.nn.functional import normalize

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.models.labeller import Request, add_vectors, get_shim
from spacy_taskoov.models.tokens import DocTokens
from spacy_taskoov.nn.batch import Batch, rows
from spacy_taskoov.nn.network import Network
from spacy_taskoov.nn.predictor import BUDGET, Predictor
from spacy_taskoov.text.lexicon import OOV_BELOW
from spacy_taskoov.text.words import NUMBER, URL

_NEAREST = 5
_READABLE = str.maketrans({NUMBER: "0", URL: "URL"})
_KNOWN: "WeakKeyDictionary[Predictor, _KnownWords]" = WeakKeyDictionary()


class Explanation(NamedTuple):
    token: Token
    frequency: int  # In training.
    replaced: bool  # Does the labeller use the student's vector for this word?
    spelling: float  # The gate's weight on spelling; the rest is on context.
    nearest: list[tuple[str, float]]  # In-vocabulary words and their cosines, nearest first.


def explain_doc(model: Model, name: str, doc: Doc, reach: int | None) -> list[Explanation]:
    """`reach` is the count below which the student replaces words."""
    if reach is None:
        raise TaskoovError(f"{name!r} has no trained student, so there is nothing to explain.")
    predictor = get_shim(model).predictor
    tokens = DocTokens([doc], folds=predictor.network.vocabulary.lexicon.folds)
    if not len(tokens.kept):
        return []
    batch, _ = add_vectors(model, Request(tokens, tokens.batch(limit=BUDGET), {}), False)
    if predictor not in _KNOWN:
        _KNOWN[predictor] = _KnownWords(predictor.network)
    known, found, start = _KNOWN[predictor], {}, 0
    for part in batch.split(BUDGET):
        for place, count, gate, nearest in _guesses(predictor, part, reach, known):
            token = doc[int(tokens.kept[start + place])]
            found[token.i] = Explanation(token, count, count < reach, gate, nearest)
        start += len(part)
    return [found[place] for place in sorted(found)]


class _KnownWords:
    """The teacher's embeddings of in-vocabulary words. Rarer ones are too little trained."""

    def __init__(self, network: Network) -> None:
        counts = network.vocabulary.lexicon.counts
        self._words = list(counts)
        self._ids = np.flatnonzero(np.fromiter(counts.values(), np.int64) >= OOV_BELOW)
        self._table = normalize(rows(network.teacher.words.detach(), self._ids + 1))

    def nearest(self, vectors: Tensor) -> list[list[tuple[str, float]]]:
        best = torch.topk(normalize(vectors) @ self._table.T, min(_NEAREST, len(self._ids)))
        ids = self._ids[best.indices.cpu().numpy()].tolist()
        words = [[self._words[i].translate(_READABLE) for i in row] for row in ids]
        return [
            list(zip(*pair, strict=True)) for pair in zip(words, best.values.tolist(), strict=True)
        ]


def _guesses(
    predictor: Predictor, batch: Batch, reach: int, known: _KnownWords
) -> Iterator[tuple[int, int, float, list[tuple[str, float]]]]:
    """Each rare or replaced token's place, count, gate and nearest words.

    Words that are hidden together affect each other. So the replaced ones are hidden alone, as in
    prediction, and the other rare ones get a second pass.
    """
    lexicon = predictor.network.vocabulary.lexicon
    counts = np.array([lexicon.count(word) for word in batch.words])[batch.index]
    for low, high in ((0, reach), (reach, OOV_BELOW)):
        hidden = np.flatnonzero(counts < high)
        wanted = np.flatnonzero(counts[hidden] >= low)
        if len(wanted):
            guess = predictor.run(batch, high)[0].guess
            assert guess is not None
            vectors, gates = (rows(part, wanted) for part in guess)
            columns = (hidden[wanted].tolist(), counts[hidden[wanted]].tolist(), gates.tolist())
            yield from zip(*columns, known.nearest(vectors), strict=True)
