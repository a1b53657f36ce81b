"""What a corpus holds, counted in one pass over its gold Docs."""

from collections import Counter
from collections.abc import Iterable
from itertools import pairwise

import numpy
from spacy.tokens import Doc

from spacy_taskoov.corpora.checks.overlap import Overlap
from spacy_taskoov.corpora.gold import gold_labels, known_tokens, sentence_bounds
from spacy_taskoov.tasks import get_task
from spacy_taskoov.text.identity import text_id
from spacy_taskoov.text.lexicon import Lexicon
from spacy_taskoov.text.nesting import assign_levels, inner_ranges


class Profile:
    """Counts for one corpus. An item is an entity, or else a tagged token.

    Given the profile of the training data, it also counts the items that are OOV or unseen there,
    and the sentences that both have.
    """

    def __init__(self, docs: Iterable[Doc], task: str, train: "Profile | None" = None) -> None:
        self.task, self.train = get_task(task), train
        self.tokens = self.longest_sentence = 0
        self.unlabelled = self.outside = 0
        self.oov_items = self.unseen_items = self.repeated_items = 0
        self.inner_spans = self.levels = 0
        self.overlap = Overlap()
        self.labels: Counter[str] = Counter()
        self.covered: Counter[str] = Counter()  # The tokens under each label.
        self.sentence_ids: set[int] = set()
        self._words: Counter[str] = Counter()
        for doc in docs:
            self._add(doc)
        self.lexicon = Lexicon()
        self.lexicon.add(self._words)

    @property
    def items(self) -> int:
        return self.labels.total()

    @property
    def once_share(self) -> float:
        """The share of tokens whose word occurs once: Good and Turing's estimate of the unseen."""
        return sum(count == 1 for count in self.lexicon.counts.values()) / max(1, self.tokens)

    def _add(self, doc: Doc) -> None:
        strings = doc.vocab.strings
        words = [strings[key] for key in doc.to_array("ORTH").tolist()]
        for start, end in pairwise(sentence_bounds(doc)):
            self._add_sentence([word for word in words[start:end] if not word.isspace()])
        rows = gold_labels(doc, self.task)
        is_known, is_inside = known_tokens(doc, self.task), numpy.zeros(len(doc), bool)
        items = [tuple(words[start:end]) for start, end, _ in rows]
        for (start, end, label), item in zip(rows, items, strict=True):
            is_inside[start:end] = True
            self.labels[label] += 1
            self.covered[label] += len(item)
            if self.train is not None:
                visible = [word for word in item if not word.isspace()]
                self.oov_items += any(map(self.train.lexicon.is_oov, visible))
                self.unseen_items += any(map(self.train.lexicon.is_unseen, visible))
        self.outside += int((is_known & ~is_inside).sum())
        self.unlabelled += int((~is_inside & ~(is_known & self.task.labels_spans)).sum())
        if self.task.spans_key:
            ranges = [(start, end) for start, end, _ in rows]
            self.inner_spans += sum(map(inner_ranges(ranges).__contains__, ranges))
            self.levels = max(self.levels, 1 + max(assign_levels(ranges), default=0))
        elif self.task.labels_spans:
            self.repeated_items += len(items) - len(set(items))

    def _add_sentence(self, words: list[str]) -> None:
        self.tokens += len(words)
        self.longest_sentence = max(self.longest_sentence, len(words))
        self._words.update(words)
        self.sentence_ids.add(key := text_id(words, any_tokens=True))
        self.overlap.add(words, self.train is not None and key in self.train.sentence_ids)
