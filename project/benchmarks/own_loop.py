"""Our component trained as spaCy's tutorials train theirs."""

import random
from collections.abc import Sequence
from pathlib import Path

import spacy
from spacy.tokens import Doc

from spacy_taskoov.corpora.reader import make_example

_EPOCHS, _BATCH_SENTENCES = 30, 8


def train_in_own_loop(
    docs: Sequence[Doc], factory: str, lang: str, seed: int, output: Path
) -> None:
    spacy.util.fix_random_seed(seed)
    nlp, examples = spacy.blank(lang), list(map(make_example, docs))
    nlp.add_pipe(factory)
    optimizer = nlp.initialize(lambda: examples)
    for _ in range(_EPOCHS):
        random.shuffle(examples)
        for batch in spacy.util.minibatch(examples, _BATCH_SENTENCES):
            nlp.update(batch, sgd=optimizer, drop=0.3)
    nlp.to_disk(output)
