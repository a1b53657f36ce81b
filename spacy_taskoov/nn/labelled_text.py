"""Text with labels that nobody gave, which the last stage of training learns beside the gold data.

An annotator gives each token a tag or leaves it unknown, and may also give probabilities. It labels
the text once: labelling again as training goes on would compound the mistakes.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import torch

from spacy_taskoov.memory.contexts import Sentences
from spacy_taskoov.nn.network import Network
from spacy_taskoov.runtime.batch import Batch
from spacy_taskoov.runtime.decoding import Decoding
from spacy_taskoov.runtime.predictor import BUDGET, Predictor
from spacy_taskoov.text.lexicon import OOV_BELOW
from spacy_taskoov.text.nesting import innermost
from spacy_taskoov.text.schemes import Scheme
from spacy_taskoov.text.vocabulary import Vocabulary

_KEPT_TAGS = 6  # Of each token's probabilities, the highest are kept.
_NGRAM_WORDS = 5  # For privacy, an n-gram of the text is kept only if this many words have it.
_MENTION_WEIGHT = 1.0  # Of the labels at a rare word's other mentions.
_MOST_BIAS = 1.0  # The recall bias for labelling. Training on the labels amplifies it.
_SCORES_AT_ONCE = 1 << 24


class LabelledText:
    def __init__(
        self, text: Batch, scheme: Scheme, probabilities: Iterable[np.ndarray] = ()
    ) -> None:
        """`probabilities` holds a [tokens, tags] array for each run of the tokens, in turn.

        With those, the text's own tags are replaced by the likeliest ones.
        """
        self.whole, self._size = text, scheme.size
        self._stops, self._next = text.lengths.cumsum(), 0
        self._likeliest: tuple[np.ndarray, np.ndarray] | None = None
        if parts := [self._highest(part) for part in probabilities]:
            tags, shares = map(np.concatenate, zip(*parts, strict=True))
            self._likeliest = tags, shares
            self.whole = replace(text, tags=tags[..., 0].reshape(text.tags.shape).astype(np.int64))

    def __len__(self) -> int:
        return len(self.whole)

    def take(self, tokens: int, join: float) -> Batch:
        """The next sentences: about this many tokens, and at least one sentence.

        A share `join` of them is joined to the next.
        """
        first = self._next
        start = int(self._stops[first] - self.whole.lengths[first])
        stops = self._stops[first : np.searchsorted(self._stops, start + max(tokens, 1)) + 1]
        self._next = (first + len(stops)) % len(self._stops)
        is_kept = np.append(torch.rand(len(stops) - 1).numpy() >= join, True)
        batch = self.whole.take(start, np.diff(stops[is_kept], prepend=start))
        if self._likeliest is None:
            return batch
        tags, shares = (each[start : start + len(batch)] for each in self._likeliest)
        targets = np.zeros((*tags.shape[:2], self._size), np.float32)
        np.put_along_axis(targets, tags, shares, axis=2)
        return replace(batch, targets=targets.reshape(len(batch), -1))

    def _highest(self, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The likeliest tags and their shares, both [tokens, levels of nesting, kept tags]."""
        by_level = probabilities.reshape(len(probabilities), -1, self._size)
        tags = np.argsort(-by_level, axis=2)[:, :, :_KEPT_TAGS]
        shares = np.take_along_axis(by_level, tags, axis=2)
        return tags.astype(np.int16), shares / shares.sum(axis=2, keepdims=True)


def unlabelled(sentences: Sequence[Sequence[str]], scheme: Scheme) -> Batch:
    text = Sentences(sentences)
    return Batch(text.words, text.index, text.lengths, scheme.free(len(text.index)))


def tagged_counts(text: Batch) -> Counter[tuple[str, int]]:
    """How often each word has each tag."""
    words = map(text.words.__getitem__, text.index.tolist())
    return Counter(zip(words, innermost(text.tags).tolist(), strict=True))


def with_words_of(network: Network, text: LabelledText) -> Network:
    """The network with the text's labels in its label counts, and rows for the text's spellings.

    A word of the text alone is known by its hash, and has a gold count of 0. So it stays rare.
    """
    tagged, embed, known = tagged_counts(text.whole), network.spec.embed, network.vocabulary
    least = max(_NGRAM_WORDS, embed.ngram_min_words)
    own = Vocabulary().extended(tagged, ngram_length=embed.ngram_length, ngram_min_words=least)
    vocabulary = replace(
        known.with_text_words(tagged),
        shapes=list(dict.fromkeys([*known.shapes, *own.shapes])),
        chars=list(dict.fromkeys([*known.chars, *own.chars])),
        ngrams=list(dict.fromkeys([*known.ngrams, *own.ngrams])),
    )
    return network.rebuilt(replace(network.materials, vocabulary=vocabulary))


def label_with_own_weights(network: Network, sentences: Sequence[Sequence[str]]) -> LabelledText:
    text, predictor = unlabelled(sentences, network.scheme), network.export()
    bias = min(network.decoding.recall_bias, _MOST_BIAS)
    decoding = replace(network.decoding, recall_bias=bias, mention_weight=_MENTION_WEIGHT)
    parts = text.split(_SCORES_AT_ONCE // network.scheme.width)
    tags = np.concatenate([_voted_tags(predictor, part, decoding) for part in parts])
    return LabelledText(replace(text, tags=tags), network.scheme)


def _voted_tags(predictor: Predictor, text: Batch, decoding: Decoding) -> np.ndarray:
    """The best tags, where a rare word's mentions vote on each other as if in one Doc."""
    results = [predictor.emissions(part, OOV_BELOW) for part in text.split(BUDGET)]
    emissions, rare = map(np.concatenate, zip(*results, strict=True))
    as_one = replace(text, docs=np.zeros(len(text), np.int64))
    voted = predictor.adjust(emissions, rare, as_one, decoding)
    return predictor.decoder.best_path(voted, text.lengths)
