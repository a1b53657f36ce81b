"""Gold labels on the predicted Docs' tokens. Whatever cannot be aligned is unlabelled."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from spacy.attrs import SENT_START
from spacy.training import Example

from spacy_taskoov.models.tokens import DocTokens, same_tokens
from spacy_taskoov.runtime.batch import Batch, sequence_lengths
from spacy_taskoov.text.layout import Layout
from spacy_taskoov.text.schemes import Scheme

_WINDOW = 512  # Tokens. Training cuts longer sequences, between spans.


class Gold(NamedTuple):
    tokens: DocTokens
    values: np.ndarray  # [all tokens, attributes]. The last is the label's string id, or 0.
    sentence_starts: np.ndarray  # [all tokens]
    labels: list[str]  # Sorted.


def read_gold(
    examples: Sequence[Example],
    attributes: Sequence[int],
    align: Callable[[Example], np.ndarray],
    *,
    layout: Layout,
) -> Gold:
    """`align` gives the [tokens, attributes] values of an example that is tokenized otherwise."""
    tables: list[np.ndarray] = [np.zeros((0, len(attributes) + 1), np.uint64)]
    for example in examples:
        if same_tokens(example.predicted, example.reference):
            tables.append(example.reference.to_array([SENT_START, *attributes]))
        elif len(example.predicted):
            starts = [bool(start) for start in example.get_aligned_sent_starts()]
            tables.append(np.column_stack([np.array(starts, np.uint64), align(example)]))
    table = np.concatenate(tables)
    tokens = DocTokens([example.predicted for example in examples], layout=layout)
    ids, firsts = np.unique(table[tokens.kept, -1], return_index=True)
    # A sourced component's own Vocab lacks the strings that are new to it.
    owners = [examples[number] for number in tokens.owners(tokens.kept[firsts])]
    named = zip(owners, ids.tolist(), strict=True)
    labels = sorted(example.reference.vocab.strings[label] for example, label in named if label)
    return Gold(tokens, table[:, 1:], table[:, 0] == 1, labels)


def training_batch(gold: Gold, tags: np.ndarray, scheme: Scheme, join: float) -> Batch:
    """One sequence a sentence, but a share `join` run on from the one before, as in raw text."""
    tokens = gold.tokens
    opens = tokens.opens(gold.sentence_starts | tokens.breaks)
    if join and len(opens):
        opens[1:] &= torch.rand(len(opens) - 1).numpy() >= join
    lengths = sequence_lengths(opens, scheme.continues(tags), _WINDOW)
    docs = None if join else tokens.owners(tokens.kept)
    return Batch(tokens.words, tokens.index, lengths, tags, docs=docs)
