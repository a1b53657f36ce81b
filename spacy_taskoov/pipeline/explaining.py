"""What the student makes of rare words: their mentions, the nearest known words, the labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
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
from spacy_taskoov.nn.batch import rows
from spacy_taskoov.nn.network import Network
from spacy_taskoov.nn.oov import Guess
from spacy_taskoov.runtime.batch import Batch
from spacy_taskoov.runtime.decoding import Decoding
from spacy_taskoov.runtime.predictor import BUDGET, Predictor
from spacy_taskoov.text.layout import Layout
from spacy_taskoov.text.lexicon import OOV_BELOW
from spacy_taskoov.text.words import NUMBER, URL

_NEAREST = 5
_READABLE = str.maketrans({NUMBER: "0", URL: "URL"})
_KNOWN: "WeakKeyDictionary[Network, _KnownWords]" = WeakKeyDictionary()


@dataclass(frozen=True)
class Explanation:
    token: Token
    frequency: int  # In training.
    replaced: bool  # Does the labeller use the student for this word?
    spelling: float  # The gate's weight on spelling; the rest is on context.
    nearest: list[tuple[str, float]]  # In-vocabulary words and their cosines, nearest first.
    mentions: int | None  # That the student's memory holds. None if it has no memory.
    label: str  # The token's label as the labeller is set up, or "" for none.
    label_without: str  # And with the student off.


@torch.no_grad()
def explain_doc(model: Model, name: str, doc: Doc, replace_below: int | None) -> list[Explanation]:
    if replace_below is None:
        raise TaskoovError(f"{name!r} has no trained student, so there is nothing to explain.")
    network, predictor = get_shim(model).network, get_shim(model).predictor
    tokens = DocTokens([doc], layout=Layout.of(network))
    if not len(tokens.kept):
        return []
    batch, _ = add_vectors(model, Request(tokens, tokens.batch(limit=BUDGET), {}), False)
    if network not in _KNOWN:
        _KNOWN[network] = _KnownWords(network)
    known, found, start = _KNOWN[network], {}, 0
    memory = network.memory
    mentions = memory.look_up(batch.words)[0][batch.index].tolist() if memory else None
    labels, without = (
        _labels(predictor, batch, replace(network.decoding, replace_below=below))
        for below in (replace_below, 0)
    )
    for part in batch.split(BUDGET):
        for place, count, gate, nearest in _guesses(network, part, replace_below, known):
            at = start + place
            token, read = doc[int(tokens.kept[at])], round(mentions[at]) if mentions else None
            found[at] = Explanation(
                token, count, count < replace_below, gate, nearest, read, labels[at], without[at]
            )
        start += len(part)
    return [found[place] for place in sorted(found)]


def _labels(predictor: Predictor, batch: Batch, decoding: Decoding) -> list[str]:
    """Each token's label. Those of nested spans are joined by "+"."""
    labels, spans = [list[str]() for _ in range(len(batch))], predictor(batch, decoding).spans
    for start, stop, label in zip(spans.starts, spans.stops, spans.labels, strict=True):
        for own in labels[start:stop]:
            own.append(predictor.scheme.labels[label])
    return ["+".join(own) for own in labels]


class _KnownWords:
    """Vectors of in-vocabulary words: the teacher's embeddings, or else their pooled mentions."""

    def __init__(self, network: Network) -> None:
        lexicon = network.vocabulary.lexicon
        counted = enumerate(zip(lexicon.spellings(), lexicon.counts.values(), strict=True))
        known = {place: word for place, (word, count) in counted if word and count >= OOV_BELOW}
        ids, self._words = np.array(list(known), np.int64), list(known.values())
        if network.oov and network.oov.gives_vectors:
            self._table = normalize(rows(network.teacher.words.detach(), ids + 1))
        else:
            self._table = normalize(_pooled_contexts(network, self._words))

    def nearest(self, vectors: Tensor) -> list[list[tuple[str, float]]]:
        """A vector of zeros is near to nothing."""
        best = torch.topk(normalize(vectors) @ self._table.T, min(_NEAREST, len(self._words)))
        words = [[self._words[i].translate(_READABLE) for i in r] for r in best.indices.tolist()]
        found = zip(words, best.values.tolist(), vectors.any(dim=1).tolist(), strict=True)
        return [
            list(zip(near, cosines, strict=True)) if kept else [] for near, cosines, kept in found
        ]


def _pooled_contexts(network: Network, words: Sequence[str]) -> Tensor:
    if (memory := network.memory) is None:
        return torch.zeros(len(words), CONTEXT_WIDTH)
    return torch.from_numpy(memory.look_up(words)[1][:, :CONTEXT_WIDTH])


def _guesses(
    network: Network, batch: Batch, replace_below: int, known: _KnownWords
) -> Iterator[tuple[int, int, float, list[tuple[str, float]]]]:
    """Each rare or replaced token's place, count, gate and nearest words.

    Words that are hidden together affect each other. So the replaced ones are hidden alone, as in
    prediction, and the other rare ones get a second pass.
    """
    spellings = network.vocabulary.spell(batch.words)
    counts = spellings.counts[batch.index]
    for low, high in ((0, replace_below), (replace_below, OOV_BELOW)):
        hidden = np.flatnonzero(counts < high)
        wanted = np.flatnonzero(counts[hidden] >= low)
        if len(wanted):
            if network.oov and network.oov.gives_vectors:
                guess = network(batch, spellings, hidden).guess
            else:
                words = [batch.words[i] for i in batch.index[hidden].tolist()]
                guess = Guess(_pooled_contexts(network, words), torch.zeros(len(words)))
            vectors, gates = (rows(part, wanted) for part in guess)
            columns = (hidden[wanted].tolist(), counts[hidden[wanted]].tolist(), gates.tolist())
            yield from zip(*columns, known.nearest(vectors), strict=True)
