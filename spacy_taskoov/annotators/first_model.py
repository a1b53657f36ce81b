"""The annotator of a run that has no gold data: its name lists."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
from spacy.attrs import ENT_IOB, ENT_TYPE
from spacy.language import Language
from spacy.tokens import Doc

from spacy_taskoov.annotators.base import Annotator, tagged
from spacy_taskoov.annotators.lists import by_label, label_from_lists, new_names
from spacy_taskoov.corpora.docs import BEGIN, INSIDE, MISSING, OUTSIDE
from spacy_taskoov.corpora.findings import quote
from spacy_taskoov.models.labeller import get_shim
from spacy_taskoov.nn.labelled_text import LabelledText, unlabelled
from spacy_taskoov.nn.network import Network
from spacy_taskoov.pipeline.labeller import Labeller
from spacy_taskoov.pipeline.learning.plan import TEXT_RATIO, annotated_steps, batch_tokens
from spacy_taskoov.pipeline.learning.training_text import Sample, folded
from spacy_taskoov.pipeline.learning.word_counts import WordCounts
from spacy_taskoov.runtime.name_lists import NameLists
from spacy_taskoov.text.names import ListId, NameList
from spacy_taskoov.text.schemes import FREE, BiluoScheme
from spacy_taskoov.text.vocabulary import Vocabulary

_SAMPLE_TOKENS = 500_000
_IN_PLACE_OF_GOLD = 30_000  # Tokens.
_PASSES, _LEAST_STEPS = 2, 800  # These labels are noisy, so training is kept short.
_SHOWN_NAMES = 15


class ListAnnotator(Annotator):
    """Labels a sample of the text at once. A part of that takes the place of gold data.

    `relabeller` is a stronger annotator, which learns from that part and labels all of the sample.
    """

    def __init__(
        self,
        nlp: Language,
        lists: Mapping[ListId, NameList],
        text: Iterable[list[str]],
        relabeller: Annotator | None,
    ) -> None:
        sample = Sample(_SAMPLE_TOKENS)
        for _ in sample.adding(folded(text)):
            pass
        self.sentences, self._relabeller = list(sample.drawn().values()), relabeller
        self._lists = NameLists.build(by_label(lists), nlp.lang or "xx")
        self._scheme = BiluoScheme(key.label for key in self._lists.ids)
        self._text = unlabelled(self.sentences, self._scheme)
        self.found = label_from_lists(self._text, self._lists)
        self._docs = self._as_docs(nlp)

    def in_place_of_gold(self) -> list[Doc]:
        """The first sentences, and the first one with each label."""
        stops, spans = self._text.lengths.cumsum(), self._scheme.spans(self.found.tags)
        firsts = spans.starts[np.unique(spans.labels, return_index=True)[1]]
        places = np.arange(min(int(stops.searchsorted(_IN_PLACE_OF_GOLD)) + 1, len(stops)))
        return [self._docs[i] for i in np.union1d(places, np.searchsorted(stops, firsts, "right"))]

    def label(
        self,
        labeller: Labeller,
        text: Sequence[list[str]],
        gold: Sequence[Doc],
        unseen: Sequence[Doc],
    ) -> LabelledText:
        plan, gold_tokens = labeller.session.plan, sum(map(len, gold))
        wanted = max(
            _LEAST_STEPS, _PASSES * len(self._text) / TEXT_RATIO / batch_tokens(gold_tokens)
        )
        plan.tokens, labeller.session.memory.is_noisy = gold_tokens, True
        plan.shorten(min(1.0, wanted / annotated_steps(gold_tokens, len(self._text))))
        _forget_counts(labeller)
        if self._relabeller:
            return self._relabeller.label(labeller, self.sentences, gold, unseen)
        return LabelledText(tagged(labeller, self._docs), labeller.network.scheme)

    def closing_lines(self, labeller: Labeller) -> list[str]:
        network = labeller.network
        text = replace(self._text, tags=network.scheme.free(len(self._text)))
        found = network.export()(text, network.decoding).spans
        new = new_names(text, found, self._lists)
        lines = [
            "",
            "There is no score, as nobody has labelled this text. The lists hold an estimated "
            f"{self.found.completeness:.0%} of its different names.",
            f"The model finds {len(found.starts):,} entities in {len(text):,} tokens of it, and "
            f"{new.total():,} of those are in no list." + (" The commonest:" if new else ""),
        ]
        for (name, label), count in new.most_common(_SHOWN_NAMES):
            lines.append(f"{count:7,}  {quote(name)}  {network.scheme.labels[label]}")
        return lines

    def finish(self) -> None:
        if self._relabeller:
            self._relabeller.finish()

    def _as_docs(self, nlp: Language) -> list[Doc]:
        tags, scheme = self.found.tags, self._scheme
        iob = np.select(
            [tags == FREE, scheme.continues(tags), tags > 0], [MISSING, INSIDE, BEGIN], OUTSIDE
        )
        labels = np.array([0, *map(nlp.vocab.strings.add, scheme.labels)], np.uint64)
        values = np.column_stack([iob.astype(np.uint64), labels[scheme.kinds()[tags.clip(0)]]])
        by_sentence = np.split(values, self._text.lengths.cumsum()[:-1])
        return [
            Doc(nlp.vocab, words).from_array([ENT_IOB, ENT_TYPE], own)  # type: ignore[arg-type]
            for words, own in zip(self.sentences, by_sentence, strict=True)
        ]


def _forget_counts(labeller: Labeller) -> None:
    """Undo what `initialize` counted, since only gold data counts.

    All words are then rare, so the corrections for rare words are turned off.
    """
    counted = labeller.network
    network = Network(counted.spec, replace(counted.materials, vocabulary=Vocabulary()))
    network.decoding = replace(counted.decoding, recall_bias=0.0, mention_weight=0.0)
    get_shim(labeller.model).use(network.to(counted.device))
    labeller.session.word_counts = WordCounts()
