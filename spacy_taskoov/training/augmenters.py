"""spaCy augmenters that add altered copies of training examples.

`spacy train` reads its corpus once, so an augmenter that replaced examples would lose them for the
whole run. These keep every example, and mark the copies so that the labellers do not count them.
"""

import random
from collections.abc import Callable, Iterator, Sequence
from weakref import WeakKeyDictionary

import numpy as np
from spacy.attrs import ENT_IOB, ENT_TYPE, MORPH, ORTH, POS, SENT_START, SPACY, TAG
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.util import registry

from spacy_taskoov.corpora.docs import NOT_A_START
from spacy_taskoov.corpora.reader import make_example
from spacy_taskoov.errors import check_number
from spacy_taskoov.models.span_groups import copy_spans
from spacy_taskoov.pipeline.learning.word_counts import UNCOUNTED

_COLUMNS = [ORTH, SPACY, SENT_START, TAG, POS, MORPH, ENT_IOB, ENT_TYPE]
_WORD, _SPACE, _START = range(3)


@registry.augmenters("spacy_taskoov.Case.v1")
def make_case_augmenter(lower: float = 0.2, upper: float = 0.05) -> Callable:
    """Add a lower-cased copy of a share `lower` of the examples, and likewise for `upper`."""
    check_number("lower", lower, 0, 1)
    check_number("upper", upper, 0, 1)

    def augment(nlp: Language, example: Example) -> Iterator[Example]:
        yield example
        gold = example.reference
        for share, recase in ((lower, str.lower), (upper, str.upper)):
            if random.random() < share and recase(gold.text) != gold.text:
                rows = gold.to_array(_COLUMNS)
                rows[:, _WORD] = [gold.vocab.strings.add(recase(token.text)) for token in gold]
                copy = _copy(gold, rows)
                copy_spans(gold, [copy.reference])
                yield copy

    return augment


@registry.augmenters("spacy_taskoov.Mentions.v1")
def make_mention_augmenter(level: float = 0.5) -> Callable:
    """Add a copy of a share `level` of the examples that have entities, in which each entity is
    replaced by one of the same label from the examples read so far.
    """
    check_number("level", level, 0, 1)
    pools: WeakKeyDictionary[Language, _Mentions] = WeakKeyDictionary()

    def augment(nlp: Language, example: Example) -> Iterator[Example]:
        yield example
        gold, mentions = example.reference, pools.setdefault(nlp, _Mentions())
        rows, spans = gold.to_array(_COLUMNS), gold.ents
        for span in spans:
            mentions.add(span.label, rows[span.start : span.end])
        if spans and random.random() < level:
            swapped = _swap(rows, spans, mentions)
            if not np.array_equal(swapped[:, _WORD], rows[:, _WORD]):
                yield _copy(gold, swapped)

    return augment


class _Mentions:
    """Each label's distinct mentions, so that a rare name is drawn as often as a common one."""

    def __init__(self) -> None:
        self._rows: dict[int, list[np.ndarray]] = {}
        self._known: set[tuple[int, bytes]] = set()

    def add(self, label: int, rows: np.ndarray) -> None:
        key = label, rows[:, _WORD].tobytes()
        if key not in self._known:
            self._known.add(key)
            self._rows.setdefault(label, []).append(rows.copy())

    def draw(self, label: int) -> np.ndarray:
        return random.choice(self._rows[label]).copy()


def _swap(rows: np.ndarray, spans: Sequence[Span], mentions: _Mentions) -> np.ndarray:
    parts, done = [], 0
    for span in spans:
        new = mentions.draw(span.label)
        new[:, _START] = NOT_A_START
        new[0, _START], new[-1, _SPACE] = rows[span.start, _START], rows[span.end - 1, _SPACE]
        parts += [rows[done : span.start], new]
        done = span.end
    return np.concatenate([*parts, rows[done:]])


def _copy(gold: Doc, rows: np.ndarray) -> Example:
    """An example with these [tokens, _COLUMNS] values."""
    spaces = None if gold.has_unknown_spaces else rows[:, _SPACE].astype(bool).tolist()
    doc = Doc(gold.vocab, words=rows[:, _WORD].tolist(), spaces=spaces)
    doc.from_array(_COLUMNS[_START:], rows[:, _START:].copy())  # type: ignore[arg-type]
    example = make_example(doc)
    example.predicted.user_data[UNCOUNTED] = True
    return example
