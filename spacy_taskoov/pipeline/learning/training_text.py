"""The sentences that one training run reads into the student's memory."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise

import numpy as np

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.memory.text_memory import TextMemory
from spacy_taskoov.models.tokens import DocTokens
from spacy_taskoov.pipeline.learning.word_counts import UNCOUNTED
from spacy_taskoov.pipeline.spool import spooled
from spacy_taskoov.runtime.batch import Batch
from spacy_taskoov.text.folding import fold
from spacy_taskoov.text.identity import text_id
from spacy_taskoov.text.lexicon import Lexicon
from spacy_taskoov.text.words import normalize

_SAMPLE_TOKENS = 250_000  # The sample fits the memory's projection, and is labelled for training.
_LONGEST = 200  # Tokens. A longer sentence goes into the sample in pieces.
_MOST_LABELLED = 200_000  # The memory reads at most this many sentences of the gold data.
_SHARED_RUN = 10  # A text that shares this many tokens in a row with dev is not read.
_SHORT_RUN = 4  # Nor is one that holds a whole dev sentence of at least this many.
_LEAST_WORDS = 200  # Fewer say too little about a language.
_FOREIGN, _DOUBTFUL = 0.15, 0.35  # Below these, `check_language` refuses a text, or warns.


class TrainingText:
    def __init__(self) -> None:
        self.sample: list[list[str]] = []  # Of the unlabelled text, in no meaningful order.
        self.tokens = 0  # Of the unlabelled text that was read.
        self.dev_tokens = 0  # Of the text that was left out, since dev has it too.
        self.sample_tokens = _SAMPLE_TOKENS
        self._labelled: dict[int, list[str]] = {}
        self._memory: TextMemory | None = None

    def add_labelled(self, tokens: DocTokens) -> None:
        """The training data is text too. Augmented copies of it are not."""
        if len(self._labelled) < _MOST_LABELLED:
            batch = tokens.batch()
            assert batch.docs is not None
            owners = batch.docs[batch.lengths.cumsum() - 1].tolist()
            for words, owner in zip(sentences_of(batch), owners, strict=True):
                if UNCOUNTED not in tokens.docs[owner].user_data:
                    self._labelled[text_id(words)] = words

    def read(
        self,
        text: Iterable[list[str]],
        dev: Iterable[Sequence[str]],
        lexicon: Lexicon,
        memory: TextMemory | None,
    ) -> str | None:
        """Read unlabelled text on top of `memory`, and return any doubt about its language.

        What dev holds is left out, so that dev stays as new to the memory as later text will be.
        """
        sample = Sample(self.sample_tokens)
        with spooled(sample.adding(self._apart_from(dev, folded(text)))) as sentences:
            if not self.tokens:
                raise TaskoovError("The unlabelled text holds nothing but the dev data.")
            is_foreign, doubt = check_language(sample.drawn().values(), lexicon)
            if is_foreign:
                raise TaskoovError(f"{doubt} Give text like the training data.")
            self.sample = [words for n, words in sample.drawn().items() if n not in self._labelled]
            memory = self._memory or memory or self._empty_memory()
            self._memory = memory.read(sentences)
        return doubt

    def filled(self, memory: TextMemory | None) -> TextMemory | None:
        """The memory for the student: what it had or the text gave, and the labelled sentences."""
        memory, self._memory = self._memory or memory, None
        if self._labelled:
            memory = (memory or self._empty_memory()).read(self._labelled.values())
        self._labelled = {}
        return memory

    def _empty_memory(self) -> TextMemory:
        sample = Sample()
        for words in chain(self._labelled.values(), self.sample):
            sample.add(words)
        return TextMemory.fitted_to(list(sample.drawn().values()))

    def _apart_from(
        self, dev: Iterable[Sequence[str]], text: Iterable[list[str]]
    ) -> Iterator[list[str]]:
        ids, runs = set[int](), set[tuple[str, ...]]()
        for sentence in folded(dev):
            ids.add(text_id(sentence, any_tokens=True))
            if len(sentence) >= _SHORT_RUN:
                runs.update(_runs(sentence, min(len(sentence), _SHARED_RUN)))
        sizes = set(map(len, runs))
        for words in text:
            shares_run = any(not runs.isdisjoint(_runs(words, size)) for size in sizes)
            if shares_run or text_id(words, any_tokens=True) in ids:
                self.dev_tokens += len(words)
            else:
                self.tokens += len(words)
                yield words


def sentences_of(batch: Batch) -> Iterator[list[str]]:
    tokens, stops = [batch.words[i] for i in batch.index.tolist()], batch.lengths.cumsum().tolist()
    return (tokens[start:stop] for start, stop in pairwise([0, *stops]))


def folded(sentences: Iterable[Sequence[str]]) -> Iterator[list[str]]:
    """The words as the network sees them. Sentences that have none are left out."""
    for sentence in sentences:
        if words := list(filter(str.strip, map(fold, sentence))):
            yield words


def check_language(text: Iterable[Sequence[str]], lexicon: Lexicon) -> tuple[bool, str | None]:
    """Is the text surely in another language than the training data? And a warning, if it may be.

    The measure is how far the two agree on the frequencies of the training data's commonest words.
    It is over 0.5 for English tweets and medical abstracts, and 0.05 to 0.25 for two languages.
    """
    theirs = Counter(normalize(word) for words in text for word in words if word.isalpha())
    ours = Counter({word: count for word, count in lexicon.counts.items() if word.isalpha()})
    totals = np.array([ours.total(), theirs.total()])
    if totals.min() < _LEAST_WORDS:
        return False, None
    rates = np.array([(count, theirs[word]) for word, count in ours.most_common(30)]) / totals
    shared = rates.min(axis=1).sum() / rates[:, 0].sum()
    shown = [", ".join(repr(word) for word, _ in each.most_common(3)) for each in (theirs, ours)]
    doubt = (
        f"The text seems to be in another language than the training data. Its commonest words "
        f"are {shown[0]}, and those of the training data are {shown[1]}."
    )
    return shared < _FOREIGN, doubt if shared < _DOUBTFUL else None


class Sample:
    """The distinct sentences with the lowest ids, which is a random draw whatever their order."""

    def __init__(self, tokens: int = _SAMPLE_TOKENS) -> None:
        self._most = tokens
        self._sentences: dict[int, list[str]] = {}
        self._tokens = 0

    def add(self, words: list[str]) -> None:
        self._sentences[text_id(words)] = words
        self._tokens += len(words)
        if self._tokens > 3 * self._most:
            self.drawn()

    def adding(self, sentences: Iterable[list[str]]) -> Iterator[list[str]]:
        """Pass the sentences on, and add each on its way."""
        for words in sentences:
            for start in range(0, len(words), _LONGEST):
                self.add(words[start : start + _LONGEST])
            yield words

    def drawn(self) -> dict[int, list[str]]:
        kept, self._tokens = {}, 0
        for number, words in sorted(self._sentences.items()):
            if self._tokens >= self._most:
                break
            kept[number] = words
            self._tokens += len(words)
        self._sentences = kept
        return kept


def _runs(words: Sequence[str], size: int) -> Iterator[tuple[str, ...]]:
    return zip(*(words[start:] for start in range(size)), strict=False)
