"""Small networks with random weights, batches for them, and a way to choose their kernels."""

from collections import Counter
from contextlib import contextmanager
from unittest.mock import patch

import numpy as np
import samples
import torch

from spacy_taskoov import kernels
from spacy_taskoov.memory.text_memory import TextMemory
from spacy_taskoov.memory.word_means import MEMORY
from spacy_taskoov.nn import specs
from spacy_taskoov.nn.memory_student import MemoryState
from spacy_taskoov.nn.network import Network
from spacy_taskoov.runtime.batch import Batch
from spacy_taskoov.runtime.materials import Materials
from spacy_taskoov.text.schemes import BiluoScheme
from spacy_taskoov.text.vocabulary import Vocabulary

INSTRUCTION_SETS = kernels.native.instruction_sets() if kernels.native else ()
REFERENCE = "reference"
ENTITIES = BiluoScheme(["PER", "LOC"])


@contextmanager
def using(instructions):
    """The kernels of one instruction set, or their references."""
    if instructions == REFERENCE:
        with patch.object(kernels, "native", None):
            yield
        return
    kernels.native.use_instructions(instructions)
    try:
        yield
    finally:
        kernels.native.use_instructions(INSTRUCTION_SETS[0])


def random_network(scheme=ENTITIES, states=None, vector_width=0, **blocks):
    torch.manual_seed(0)
    spec = specs.NetworkSpec(**{"encoder": specs.BiLstmSpec(width=16), **blocks})
    words = [row.word for sentence in samples.sentences(60) for row in sentence] + ["a@b.org"]
    counts = Counter((word, place % 3) for place, word in enumerate(words))
    vocabulary = Vocabulary().extended(counts, ngram_length=4, ngram_min_words=2)
    states = dict(states or {})
    if isinstance(spec.oov, specs.MemoryStudentSpec):
        text = [[row.word for row in sentence] for sentence in samples.sentences(30, seed=1)]
        states[MEMORY] = MemoryState.of(TextMemory.fitted_to(text).read(text))
    network = Network(spec, Materials(vocabulary, scheme, vector_width, states))
    for name, parameter in network.named_parameters():
        torch.nn.init.normal_(parameter, std=0.5 if "decoder" in name else 0.1)
    return network


def make_batch(sentences, scheme=ENTITIES, vector_width=0):
    """Each sentence is a list of words, or of the rows of `samples`."""
    tokens = [getattr(row, "word", row) for sentence in sentences for row in sentence]
    places = {word: place for place, word in enumerate(dict.fromkeys(tokens))}
    index = np.array([places[word] for word in tokens])
    vectors = torch.randn(len(index), vector_width) if vector_width else None
    lengths = np.array([len(sentence) for sentence in sentences])
    return Batch(list(places), index, lengths, scheme.free(len(index)), vectors)
