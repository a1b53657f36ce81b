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
from spacy_taskoov.models.labeller import Job, add_vectors, get_shim
from spacy_taskoov.models.tokens import DocTokens
from spacy_taskoov.nn.batch import Batch, rows, sequence_lengths
from spacy_taskoov.nn.network import Network
from spacy_taskoov.nn.predictor import BUDGET, Predictor
from spacy_taskoov.text.lexicon import OOV_BELOW
from spacy_taskoov.text.schemes import FREE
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


def student_reach(model: Model, replace_below: int | None) -> int | None:
    """The count below which the student replaces words, or None if there is no trained one."""
    network = get_shim(model).network
    if network.oov is None or not network.decoding.student_ready:
        return None
    return network.decoding.overruled(replace_below).replace_below


def explain_doc(model: Model, name: str, doc: Doc, replace_below: int | None) -> list[Explanation]:
    reach = student_reach(model, replace_below)
    if reach is None:
        raise TaskoovError(f"{name!r} has no trained student, so there is nothing to explain.")
    tokens, predictor = DocTokens([doc]), get_shim(model).predictor
    if not len(tokens.kept):
        return []
    opens = tokens.opens(tokens.sentence_starts)
    lengths = sequence_lengths(opens, np.zeros_like(opens), BUDGET)
    batch = Batch(tokens.words, tokens.index, lengths, np.full(len(opens), FREE))
    batch, _ = add_vectors(model, Job(tokens, batch, {}), False)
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
            vectors, gates = (rows(part, wanted) for part in predictor.guess(batch, hidden))
            columns = (hidden[wanted].tolist(), counts[hidden[wanted]].tolist(), gates.tolist())
            yield from zip(*columns, known.nearest(vectors), strict=True)
