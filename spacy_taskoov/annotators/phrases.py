"""Every short phrase of a text, described by clues that do not say which phrase it is."""

from collections.abc import Iterable, Iterator

import numpy as np

from spacy_taskoov.runtime.batch import Batch
from spacy_taskoov.text.schemes import Spans
from spacy_taskoov.text.words import normalize, shape

LONGEST = 6  # Tokens.
FOLDS = 5
_COMMON_WORDS = 100  # In lower case, these are told apart. Other words go by their shape.
_MANY = 50  # Higher counts are cut to this. Few words have them, so they would give those away.
_PAD = 2  # The furthest neighbour that is read.


class Phrases:
    """The phrases that begin and end like one of the `examples`, but for function words alone.

    Every attribute is [phrases]. Those with the same text share a number in `names`, and in any
    case they share a fold. The examples themselves are among them, if they are short enough.
    """

    def __init__(self, text: Batch, examples: Spans, is_function_word: np.ndarray) -> None:
        keys = [normalize(word) for word in text.words]
        sentence = np.repeat(np.arange(len(text.lengths)), text.lengths)
        self._at = np.arange(len(text)) + _PAD * (sentence + 1)  # Leaves gaps between sentences.
        self._text, self._keys = text, keys
        self._words = self._padded(numbered(keys))
        self._shapes = self._padded(numbered(shape(word)[:4] for word in text.words))
        self._counts = np.bincount(self._words)[self._words]
        is_common = np.isin(self._words, np.argsort(-np.bincount(self._words))[:_COMMON_WORDS])
        self._is_upper = self._padded(np.array([word[0].isupper() for word in text.words])) > 1
        is_common &= (self._counts >= _MANY) & ~self._is_upper
        self._kinds = _joined(self._shapes, self._words * is_common)
        kinds, cased = self._kinds[self._at], self._padded(np.arange(len(keys)))
        may_start = np.isin(kinds, kinds[examples.starts])
        may_end = np.isin(kinds, kinds[examples.stops - 1])
        # [size, padded tokens]: a number for the words of that size that start there.
        self._grams, names = [np.zeros_like(cased), self._words], cased
        found, others = [], np.append(0, np.cumsum(~is_function_word))
        for size in range(1, LONGEST + 1):
            starts = np.flatnonzero(may_start[: max(0, len(text) - size + 1)])
            lasts = starts + size - 1
            starts = starts[may_end[lasts] & (sentence[starts] == sentence[lasts])]
            starts = starts[others[starts + size] > others[starts]]
            found.append(np.stack([starts, starts + size, names[self._at[starts]]]))
            names = _joined(names, np.roll(cased, -size))
            self._grams.append(_joined(self._grams[-1], np.roll(self._words, -size)))
        self.starts, self.stops, names = np.hstack(found)
        self.sizes = self.stops - self.starts
        self.names = _joined(names, self.sizes)
        self.mentions = np.bincount(self.names)[self.names]
        caseless = _joined(np.array(self._grams)[self.sizes, self._at[self.starts]], self.sizes)
        self.folds = np.random.default_rng(0).integers(FOLDS, size=len(caseless))[caseless]
        first, last = self._first, self._last = self._at[self.starts], self._at[self.stops - 1]
        self._inner = [np.minimum(first + i, last) for i in range(LONGEST)]
        self._outlines = _joined(self._shapes[first], self._shapes[last], np.minimum(self.sizes, 3))
        self._patterns = _joined(*(self._kinds[place] for place in self._inner))

    def __len__(self) -> int:
        return len(self.starts)

    def spelling_clues(self) -> Iterator[np.ndarray]:
        """Each is a [phrases] number, such as that of the last word or of its ending."""
        first, last = self._first, self._last
        words, shapes, pairs, is_long = self._words, self._shapes, self._grams[2], self.sizes > 1
        yield from (self._outlines, self._patterns)
        yield from (words[first], words[last], pairs[first] * is_long, pairs[last - 1] * is_long)
        yield from (_joined(words[first], is_long), _joined(words[last], is_long))
        for ends in (slice(-2, None), slice(-3, None), slice(-5, None), slice(3), slice(5)):
            letters = self._padded(numbered(key[ends] for key in self._keys))
            yield _joined(letters[first], shapes[first])
            yield _joined(letters[last], shapes[last])

    def context_clues(self) -> Iterator[np.ndarray]:
        """Each is a [phrases] number, such as that of the word before."""
        first, last = self._first, self._last
        words, shapes, kinds, pairs = self._words, self._shapes, self._kinds, self._grams[2]
        outline = self._outlines
        for own in (outline, self._patterns):
            yield _joined(own, shapes[first - 1], shapes[last + 1])
        yield from (words[first - 1], words[last + 1], pairs[first - 2], pairs[last + 1])
        yield from (_joined(words[first - 1], outline), _joined(words[last + 1], outline))
        yield _joined(kinds[first - 1], kinds[last + 1], shapes[last])

    def measures(self) -> Iterator[np.ndarray]:
        """Each is a [phrases] quantity, such as how often the last word is in lower case."""
        first, last = self._first, self._last
        is_lower = self._padded(np.array([word[0].islower() for word in self._text.words])) > 1
        is_upper = self._is_upper
        lower_share = np.bincount(self._words, is_lower)[self._words] / (self._counts + 0.5)
        for place in (first, last, first - 1, last + 1):
            yield from (
                np.log(np.minimum(self._counts[place], _MANY)),
                lower_share[place],
                is_upper[place],
            )
        yield self._words[first - 1] == 0
        counts = np.array([np.bincount(grams)[grams] for grams in self._grams])
        own = counts[self.sizes, first]
        yield from (self.sizes, self.sizes == 1, np.log(np.minimum(own, _MANY)))
        for place in (first - 1, first):  # Is it mostly part of one longer phrase?
            yield counts[self.sizes + 1, place] / (own + 1)
        for place in (first, first + 1):  # Is a shorter phrase mostly part of it?
            yield own / (counts[self.sizes - 1, place] + 1)

    def word_uses(self, listed: np.ndarray) -> Iterator[np.ndarray]:
        """How much the listed phrases of other folds use the words in and next to each phrase.

        `listed` is the [phrases] weight of each as a listed name.
        """
        first, last, inner = self._first, self._last, self._inner
        sums = np.zeros((self._words.max() + 1, FOLDS))
        for i, place in enumerate(inner):
            used = np.flatnonzero(listed * (self.sizes > i))
            np.add.at(sums, (self._words[place[used]], self.folds[used]), listed[used])
        elsewhere = np.log1p(sums.sum(axis=1, keepdims=True) - sums)
        before, after, *uses = (
            elsewhere[self._words[place], self.folds]
            - np.log(np.minimum(self._counts[place], _MANY)) / 2
            for place in (first - 1, last + 1, *inner)
        )
        yield from (before, after, uses[0], uses[-1], np.min(uses, axis=0), np.max(uses, axis=0))

    def pooled(self, values: np.ndarray) -> np.ndarray:
        """The mean of the [phrases] values over each one's mentions."""
        return np.bincount(self.names, values)[self.names] / self.mentions

    def sums_elsewhere(self, clue: np.ndarray, values: np.ndarray) -> np.ndarray:
        """For each phrase, the sum of the values of those in other folds that have its clue."""
        cells = clue * FOLDS + self.folds
        sums = np.bincount(cells, values, (clue.max() + 1) * FOLDS).reshape(-1, FOLDS)
        return (sums.sum(axis=1, keepdims=True) - sums).ravel()[cells]

    def _padded(self, by_word: np.ndarray) -> np.ndarray:
        """Each token's value plus 1, with 0 in the gaps."""
        values = np.zeros(self._at[-1] + 1 + LONGEST, np.int64)
        values[self._at] = by_word[self._text.index] + 1
        return values


def numbered(texts: Iterable[str]) -> np.ndarray:
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(text, len(numbers)) for text in texts], np.int64)


def _joined(*columns: np.ndarray) -> np.ndarray:
    """A number for each distinct row of these columns of numbers."""
    joined = columns[0]
    for column in columns[1:]:
        joined = np.unique(joined * (int(column.max()) + 1) + column, return_inverse=True)[1]
    return joined
