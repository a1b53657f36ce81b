"""What a corpus holds, counted in one pass over its gold Docs."""

from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from typing import TYPE_CHECKING

from spacy_taskoov.corpora.docs import MISSING, OUTSIDE, sentence_bounds
from spacy_taskoov.tasks import get_task
from spacy_taskoov.text.lexicon import Lexicon
from spacy_taskoov.text.nesting import assign_levels, inner_ranges

if TYPE_CHECKING:
    from spacy.tokens import Doc


class Profile:
    """Counts for one corpus. An item is an entity, or else a tagged token.

    Given the profile of the training data, it also counts the items that are OOV or unseen there,
    and the sentences that both have.
    """

    def __init__(self, docs: Iterable["Doc"], task: str, train: "Profile | None" = None) -> None:
        self.task, self.train = get_task(task), train
        self.documents = self.sentences = self.tokens = self.longest_sentence = 0
        self.unlabelled = self.outside = 0
        self.oov_items = self.unseen_items = self.repeated_items = 0
        self.inner_spans = self.levels = 0
        self.shared_sentences = self.shared_tokens = 0
        self.shared_example = ""
        self.labels: Counter[str] = Counter()
        self.covered: Counter[str] = Counter()  # The tokens under each label.
        self.sentence_hashes: set[int] = set()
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

    def _add(self, doc: "Doc") -> None:
        strings = doc.vocab.strings
        words = [strings[key] for key in doc.to_array("ORTH").tolist()]
        self.documents += 1
        for start, end in pairwise(sentence_bounds(doc)):
            self._add_sentence([word for word in words[start:end] if not word.isspace()])
        if self.task.spans_key:
            items = self._add_spans(doc, self.task.spans_key, words)
        elif self.task.labels_spans:
            iob = doc.to_array("ENT_IOB").tolist()
            self.unlabelled += iob.count(MISSING)
            self.outside += iob.count(OUTSIDE)
            items = [(span.label_, tuple(words[span.start : span.end])) for span in doc.ents]
            self.repeated_items += len(items) - len({item for _, item in items})
        else:
            tags = [strings[key] for key in doc.to_array(self.task.label_attribute).tolist()]
            items = [(tag, (word,)) for tag, word in zip(tags, words, strict=True) if tag]
            self.unlabelled += len(tags) - len(items)
        self.labels.update(label for label, _ in items)
        for label, item in items:
            self.covered[label] += len(item)
        if self.train is not None:
            lexicon = self.train.lexicon
            for _, item in items:
                visible = [word for word in item if not word.isspace()]
                self.oov_items += any(map(lexicon.is_oov, visible))
                self.unseen_items += any(map(lexicon.is_unseen, visible))

    def _add_spans(self, doc: "Doc", key: str, words: list[str]) -> list[tuple[str, tuple]]:
        from spacy_taskoov.models.span_groups import covered, read_spans

        rows = read_spans(doc, key)
        unknown = covered(rows, len(doc), known=False)
        inside = covered(rows, len(doc), known=True)
        self.unlabelled += int((unknown & ~inside).sum())
        self.outside += int((~unknown & ~inside).sum())
        ranges = [(start, stop) for start, stop, label in rows if label]
        self.inner_spans += sum(map(inner_ranges(ranges).__contains__, ranges))
        self.levels = max(self.levels, 1 + max(assign_levels(ranges), default=0))
        return [(label, tuple(words[start:stop])) for start, stop, label in rows if label]

    def _add_sentence(self, words: list[str]) -> None:
        self.sentences += 1
        self.tokens += len(words)
        self.longest_sentence = max(self.longest_sentence, len(words))
        self._words.update(words)
        key = hash(tuple(words))
        self.sentence_hashes.add(key)
        if self.train is not None and key in self.train.sentence_hashes:
            self.shared_sentences += 1
            self.shared_tokens += len(words)
            self.shared_example = max(self.shared_example, " ".join(words), key=len)
