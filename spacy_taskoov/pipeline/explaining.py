"""What the student makes of rare words: their mentions, the nearest known words, the labels."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import torch
from spacy.tokens import Doc, Token
from thinc.api import Model
from torch import Tensor
from torch.nn.functional import normalize

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.memory.contexts import CONTEXT_WIDTH
from spacy_taskoov.models.labeller import Request, add_vectors, get_shim
from spacy_taskoov.models.tokens import DocTokens
from spacy_taskoov.nn.adapting import memory_of
from spacy_taskoov.nn.batch import Batch, rows
from spacy_taskoov.nn.network import Network
from spacy_taskoov.nn.oov import Guess
from spacy_taskoov.nn.predictor import BUDGET, Predictor
from spacy_taskoov.text.layout import Layout
from spacy_taskoov.text.lexicon import OOV_BELOW
from spacy_taskoov.text.words import NUMBER, URL

_NEAREST = 5
_READABLE = str.maketrans({NUMBER: "0", URL: "URL"})
_KNOWN: "WeakKeyDictionary[Predictor, _KnownWords]" = WeakKeyDictionary()


class _Fields(NamedTuple):
    token: Token
    frequency: int  # In training.
    replaced: bool  # Does the labeller use the student for this word?
    spelling: float  # The gate's weight on spelling; the rest is on context.
    nearest: list[tuple[str, float]]  # In-vocabulary words and their cosines, nearest first.


class Explanation(_Fields):
    """It unpacks to the five fields. The three attributes here are by name only."""

    mentions: int | None = None  # That the student's memory holds. None if it has no memory.
    label: str = ""  # The token's label as the labeller is set up, or "" for none.
    label_without: str = ""  # And with the student off.


def explain_doc(model: Model, name: str, doc: Doc, reach: int | None) -> list[Explanation]:
    """`reach` is the count below which the student replaces words."""
    if reach is None:
        raise TaskoovError(f"{name!r} has no trained student, so there is nothing to explain.")
    predictor = get_shim(model).predictor
    tokens = DocTokens([doc], layout=Layout.of(predictor.network))
    if not len(tokens.kept):
        return []
    batch, _ = add_vectors(model, Request(tokens, tokens.batch(limit=BUDGET), {}), False)
    if predictor not in _KNOWN:
        _KNOWN[predictor] = _KnownWords(predictor.network)
    known, found, start = _KNOWN[predictor], {}, 0
    memory = memory_of(predictor.network)
    mentions = memory.look_up(batch.words)[0][batch.index].tolist() if memory else None
    labels, without = _labels(predictor, batch, reach), _labels(known.student_off, batch, 0)
    for part in batch.split(BUDGET):
        for place, count, gate, nearest in _guesses(predictor, part, reach, known):
            at = start + place
            row = Explanation(doc[int(tokens.kept[at])], count, count < reach, gate, nearest)
            row.mentions = None if mentions is None else round(mentions[at])
            row.label, row.label_without, found[at] = labels[at], without[at], row
        start += len(part)
    return [found[place] for place in sorted(found)]


def _labels(predictor: Predictor, batch: Batch, reach: int) -> list[str]:
    """Each token's label. Those of nested spans are joined by "+"."""
    network, labels = predictor.network, [list[str]() for _ in range(len(batch))]
    spans = predictor(batch, replace(network.decoding, replace_below=reach)).spans
    for start, stop, label in zip(spans.starts, spans.stops, spans.labels, strict=True):
        for own in labels[start:stop]:
            own.append(network.scheme.labels[label])
    return ["+".join(own) for own in labels]


class _KnownWords:
    """Vectors of in-vocabulary words: the teacher's embeddings, or else their pooled mentions."""

    def __init__(self, network: Network) -> None:
        self.student_off = Predictor(network)  # Switching one off and on would empty its cache.
        counts = network.vocabulary.lexicon.counts
        ids = np.flatnonzero(np.fromiter(counts.values(), np.int64) >= OOV_BELOW)
        self._words = [word for word, count in counts.items() if count >= OOV_BELOW]
        if network.oov and network.oov.gives_vectors:
            self._table = normalize(rows(network.teacher.words.detach(), ids + 1))
        else:
            self._table = normalize(_pooled_contexts(network, self._words))

    def nearest(self, vectors: Tensor) -> list[list[tuple[str, float]]]:
        """A vector of zeros is near to nothing."""
        best = torch.topk(normalize(vectors) @ self._table.T, min(_NEAREST, len(self._words)))
        words = [[self._words[i].translate(_READABLE) for i in r] for r in best.indices.tolist()]
        found = zip(words, best.values.tolist(), vectors.any(dim=1).tolist(), strict=True)
        return [list(zip(near, cosines, strict=True)) * kept for near, cosines, kept in found]


def _pooled_contexts(network: Network, words: Sequence[str]) -> Tensor:
    if (memory := memory_of(network)) is None:
        return torch.zeros(len(words), CONTEXT_WIDTH)
    return torch.from_numpy(memory.look_up(words)[1][:, :CONTEXT_WIDTH])


def _guesses(
    predictor: Predictor, batch: Batch, reach: int, known: _KnownWords
) -> Iterator[tuple[int, int, float, list[tuple[str, float]]]]:
    """Each rare or replaced token's place, count, gate and nearest words.

    Words that are hidden together affect each other. So the replaced ones are hidden alone, as in
    prediction, and the other rare ones get a second pass.
    """
    lexicon, oov = predictor.network.vocabulary.lexicon, predictor.network.oov
    counts = np.array([lexicon.count(word) for word in batch.words])[batch.index]
    for low, high in ((0, reach), (reach, OOV_BELOW)):
        hidden = np.flatnonzero(counts < high)
        wanted = np.flatnonzero(counts[hidden] >= low)
        if len(wanted):
            guess = predictor.run(batch, high)[0].guess if oov and oov.gives_vectors else None
            if guess is None:
                words = [batch.words[i] for i in batch.index[hidden].tolist()]
                guess = Guess(_pooled_contexts(predictor.network, words), torch.zeros(len(words)))
            vectors, gates = (rows(part, wanted) for part in guess)
            columns = (hidden[wanted].tolist(), counts[hidden[wanted]].tolist(), gates.tolist())
            yield from zip(*columns, known.nearest(vectors), strict=True)
