"""Keeping a model's labels alive on new data in which nobody marked them."""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
from spacy.attrs import ENT_IOB, ENT_TYPE, SENT_START
from spacy.language import Language
from spacy.tokens import Doc

from spacy_taskoov.corpora.docs import BEGIN, INSIDE, MISSING, OUTSIDE
from spacy_taskoov.corpora.reader import make_example
from spacy_taskoov.models.span_groups import (
    read_spans,
    rename_spans,
    unknown_stretches,
    write_spans,
)
from spacy_taskoov.pipeline.labeller import Labeller
from spacy_taskoov.pipeline.labels import Label, read_labels, spans_key
from spacy_taskoov.pipeline.probabilities import label_probabilities
from spacy_taskoov.report.runs import label_examples

_SURE = 0.6  # The least score of an entity that is learned.
_SURELY_OUTSIDE = 0.9


def fill_in_labels(
    nlp: Language, labeller: Labeller, golds: Sequence[Doc], absent: Collection[str], *, learn: bool
) -> Counter[str]:
    """Change the gold Docs' O wherever the model may see one of the `absent` labels.

    Those tokens become unlabelled, or with `learn`, take its labels where it is sure.
    The result counts the added "entities" and the unlabelled "tokens".
    """
    examples, task, counts = list(map(make_example, golds)), labeller.task, Counter[str]()
    for example in examples:
        example.predicted.from_array([SENT_START], example.reference.to_array(SENT_START))  # type: ignore[arg-type]
        if task.spans_key:
            example.reference = example.reference.copy()
            rename_spans(example.reference, spans_key(labeller.prefix))
    examples = label_examples(nlp, examples)
    tokens = [(number, i, i + 1) for number, gold in enumerate(golds) for i in range(len(gold))]
    chances = label_probabilities(labeller, examples, tokens)
    ends = np.cumsum([len(gold) for gold in golds])
    for example, gold, chance in zip(examples, golds, np.split(chances, ends), strict=False):
        if task.spans_key:
            found = read_labels(example.predicted, task, labeller.prefix)
            counts += _fill_in_spans(gold, task.spans_key, found, chance, absent, learn=learn)
            continue
        values = gold.to_array([ENT_IOB, ENT_TYPE])
        is_outside, is_open = values[:, 0] == OUTSIDE, chance < _SURELY_OUTSIDE
        for start, stop, label, score in read_labels(example.predicted, task, labeller.prefix):
            is_open[start:stop] = label in absent
            if learn and label in absent and (score or 0) >= _SURE and is_outside[start:stop].all():
                values[start:stop] = np.array([INSIDE, gold.vocab.strings.add(label)], np.uint64)
                values[start, 0], is_open[start:stop] = BEGIN, False
                counts["entities"] += 1
        values[is_open & is_outside, 0] = MISSING
        counts["tokens"] += int((is_open & is_outside).sum())
        gold.from_array([ENT_IOB, ENT_TYPE], values)  # type: ignore[arg-type]
    return counts


def _fill_in_spans(
    gold: Doc,
    key: str,
    found: Sequence[Label],
    chance: np.ndarray,
    absent: Collection[str],
    *,
    learn: bool,
) -> Counter[str]:
    """The same for spans that may overlap, which can also be added inside gold ones."""
    is_open = chance < _SURELY_OUTSIDE
    for start, stop, _, _ in found:
        is_open[start:stop] = False
    added = []
    for start, stop, label, score in found:
        if learn and label in absent and (score or 0) >= _SURE:
            added.append((start, stop, label))
        elif label in absent:
            is_open[start:stop] = True
    write_spans(gold, key, [*read_spans(gold, key), *added, *unknown_stretches(is_open)])
    return Counter(entities=len(added), tokens=int(is_open.sum()))
