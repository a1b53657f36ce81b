"""Correcting a word's label counts when sentences that were counted come again with new labels."""

from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np

from spacy_taskoov.text.label_counts import FIRST_TAG
from spacy_taskoov.text.vocabulary import TaggedCounts, Vocabulary
from spacy_taskoov.text.words import normalize


def corrected(vocabulary: Vocabulary, again: TaggedCounts) -> Vocabulary:
    """`again` counts the words and tags of the sentences that come again.

    Their earlier labels were not stored. So a word's counts change as little as they can while
    covering its new labels, which is exact if all of the word's mentions come again.
    """
    rows = {entry: row for row, entry in enumerate(vocabulary.lexicon.counts, 1)}
    given: dict[str, Counter[int]] = defaultdict(Counter)
    for (word, tag), count in again.items():
        if tag >= 0 and (key := vocabulary.lexicon.entry(normalize(word))) in rows:
            given[key][FIRST_TAG + tag] += count
    earlier: list[Counter[int]] = [Counter() for _ in given]
    mentions = [0] * len(given)  # In gold data, and in any text whose labels were counted.
    entries = vocabulary.label_counts.entries(np.array([rows[key] for key in given], np.int64))
    for owner, column, count in zip(*(array.tolist() for array in entries), strict=True):
        if column >= FIRST_TAG:
            earlier[owner][column] = int(count)
        else:
            mentions[owner] += int(count)
    changes = []
    for (key, new), old, total in zip(given.items(), earlier, mentions, strict=True):
        changes += [(rows[key], column, count) for column, count in (new - old).items()]
        excess = (new | old).total() - total
        for column, count in (old - new).most_common():
            if excess > 0:
                changes.append((rows[key], column, -min(count, excess)))
            excess -= count
    table = np.array(changes, np.int64).reshape(-1, 3).T
    return replace(vocabulary, label_counts=vocabulary.label_counts.added(*table))
