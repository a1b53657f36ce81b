"""Whether a pipeline was given a name, in its training data or in a list."""

from collections.abc import Sequence

import numpy as np
from spacy.tokens import Doc

from spacy_taskoov.models.labeller import get_shim
from spacy_taskoov.models.tokens import DocTokens
from spacy_taskoov.pipeline.labeller import Labeller
from spacy_taskoov.pipeline.learning.word_counts import name_id
from spacy_taskoov.pipeline.name_lists import lists_of, matched_spans
from spacy_taskoov.text.label_counts import FIRST_TAG
from spacy_taskoov.text.schemes import OUTSIDE
from spacy_taskoov.text.words import normalize


def are_known(labellers: Sequence[Labeller], names: Sequence[Sequence[str]]) -> list[bool]:
    """Each name is given as its tokens. Neither its case nor its label matters."""
    known = [False] * len(names)
    for labeller in labellers:
        words = [[*filter(None, map(labeller.layout.word, tokens))] for tokens in names]
        listed = _listed(labeller, words)
        for i, own in enumerate(words):
            known[i] = known[i] or i in listed or _was_labelled(labeller, own)
    return known


def _was_labelled(labeller: Labeller, words: list[str]) -> bool:
    counts = labeller.word_counts
    if name_id(words) in counts.names:
        return True
    if counts.has_all_names:
        return False
    # The pipeline has not stored its names, but it knows which words were parts of names.
    vocabulary = get_shim(labeller.model).weights.vocabulary
    rows = vocabulary.word_ids(map(normalize, words))
    if not rows.all():
        return False
    owners, columns, _ = vocabulary.label_counts.entries(rows)
    return len(np.unique(owners[columns > FIRST_TAG + OUTSIDE])) == len(words)


def _listed(labeller: Labeller, names: list[list[str]]) -> set[int]:
    """The places of the names that a list matches as a whole."""
    lists = lists_of(get_shim(labeller.model).weights)
    if lists is None:
        return set()
    tokens = DocTokens([Doc(labeller.vocab, words) for words in names], layout=labeller.layout)
    matches = set().union(*matched_spans(lists, tokens))
    edges = tokens.offsets.tolist()
    return {i for i in range(len(names)) if (edges[i], edges[i + 1]) in matches}
