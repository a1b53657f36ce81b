"""One corpus for several tasks, whose labels are read one task at a time."""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from spacy.attrs import ENT_IOB, ENT_KB_ID, ENT_TYPE, MORPH, POS, TAG
from spacy.language import Language
from spacy.tokens import Doc, DocBin
from spacy.training import Example
from spacy.util import registry
from spacy.vocab import Vocab

from spacy_taskoov.corpora.reader import create_corpus, make_examples
from spacy_taskoov.models.span_groups import copy_spans
from spacy_taskoov.tasks import get_task
from spacy_taskoov.text.identity import text_id

JOINT_CORPUS = "spacy_taskoov.JointCorpus.v1"

_LABELS: list[Any] = [TAG, POS, MORPH, ENT_IOB, ENT_TYPE, ENT_KB_ID]


@registry.readers(JOINT_CORPUS)
def create_joint_corpus(
    path: str | Path | None,
    tasks: list[str],
    spans_key: str | None = None,
    augmenter: Callable | None = None,
) -> Callable[[Language], Iterable[Example]]:
    """As spacy_taskoov.Corpus.v1, with the labels of all the `tasks` on each sentence."""
    corpora = [
        create_corpus(path, task, spans_key=get_task(task).spans_key and spans_key)
        for task in tasks
    ]

    @lru_cache(1)
    def golds(nlp: Language) -> list[Doc]:
        readings = ((example.reference for example in corpus(nlp)) for corpus in corpora)
        return join_labels(readings, nlp.vocab)

    return lambda nlp: make_examples(golds(nlp), nlp, augmenter)


def join_labels(readings: Iterable[Iterable[Doc]], vocab: Vocab) -> list[Doc]:
    """Copies of the Docs. Those that have the same tokens in several readings become one."""
    joined: dict[tuple[int, int], Doc] = {}
    for docs in readings:
        repeats: Counter[int] = Counter()
        for doc in DocBin(docs=docs).get_docs(vocab):
            tokens = text_id(token.text for token in doc)
            repeats[tokens] += 1
            first = joined.setdefault((tokens, repeats[tokens]), doc)
            if first is not doc:
                known, new = first.to_array(_LABELS), doc.to_array(_LABELS)
                labels: Any = np.where(known, known, new)
                first.from_array(_LABELS, labels)
                copy_spans(doc, [first])
    return list(joined.values())
