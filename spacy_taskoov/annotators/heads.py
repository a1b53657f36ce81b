"""Small networks over a frozen transformer's states, which label text together."""

from dataclasses import replace

import numpy as np
import torch

from spacy_taskoov.models.embedders.projection import Projection
from spacy_taskoov.nn.labelled_text import LabelledText, tagged_counts
from spacy_taskoov.nn.network import Network
from spacy_taskoov.nn.trainer import Trainer
from spacy_taskoov.pipeline.learning.first_network import extend
from spacy_taskoov.pipeline.learning.plan import rate_factor
from spacy_taskoov.runtime.batch import Batch
from spacy_taskoov.runtime.decoding import CrfPaths, TransitionLayout
from spacy_taskoov.runtime.materials import Materials
from spacy_taskoov.runtime.name_lists import NAMES
from spacy_taskoov.runtime.predictor import BUDGET
from spacy_taskoov.text.vocabulary import Vocabulary

_WIDTH = 384  # The states are reduced to this.
_FITTED_TOKENS = 20_000  # The reduction is fitted to about this many.
STEP_TOKENS = 300
_PASSES = 10
_STEPS = (300, 2000)
_RATE = 0.005
_DROPOUT = 0.3
_AVERAGE = 0.99
_WEIGHT_DECAY = 0.1


class Heads:
    """Each is a teacher that reads the states in the place of a word's characters."""

    def __init__(self, student: Network, gold: Batch, states: np.ndarray) -> None:
        """`states` is [gold tokens, width]."""
        fitted = states[:: len(states) // _FITTED_TOKENS + 1]
        self._reduce = Projection.fit(fitted.astype(np.float32), _WIDTH)
        self._gold, self._device = replace(gold, vectors=self._reduced(states)), student.device
        embed = replace(student.spec.embed, pieces=None, char_filters=0, ngram_width=0)
        self._spec = replace(student.spec, embed=embed, oov=None, dropout=_DROPOUT)
        vocabulary = extend(Vocabulary(), tagged_counts(gold), embed)
        lists = {key: state for key, state in student.states.items() if key == NAMES}
        self._materials = Materials(vocabulary, student.scheme, self._gold.vectors.shape[1], lists)
        self._networks: list[Network] = []

    def train_another(self, steps: int) -> None:
        network = Network(self._spec, self._materials).to(self._device)
        trainer = Trainer(network, average=_AVERAGE, weight_decay=_WEIGHT_DECAY)
        gold = LabelledText(_shuffled(self._gold), network.scheme)
        for step in range(steps):
            trainer.accumulate(self._on_device(gold.take(STEP_TOKENS, 0.0)))
            trainer.step(_RATE * rate_factor(step / steps))
        self._networks.append(trainer.averaged())

    def probabilities(self, text: Batch, states: np.ndarray) -> np.ndarray:
        """[tokens, tags]: the mean over the heads."""
        found = []
        for part in replace(text, vectors=self._reduced(states)).split(BUDGET):
            own = []
            for network in self._networks:
                emissions, _ = network.emissions(self._on_device(part), 0)
                own.append(network.teacher.decoder.export().marginals(emissions, part.lengths))
            found.append(np.mean(own, axis=0))
        return np.concatenate(found)

    def best_tags(self, text: Batch, states: np.ndarray) -> np.ndarray:
        """The legal tags whose probabilities have the highest product."""
        scheme = self._materials.scheme
        layout = TransitionLayout(scheme)
        paths = CrfPaths(scheme, layout.transitions(np.zeros(layout.groups**2, np.float32)))
        return paths.best_path(np.log(self.probabilities(text, states) + 1e-9), text.lengths)

    def _reduced(self, states: np.ndarray) -> torch.Tensor:
        parts = np.array_split(states, len(states) // _FITTED_TOKENS + 1)
        return torch.cat([self._reduce(torch.tensor(part).float()) for part in parts])

    def _on_device(self, batch: Batch) -> Batch:
        return replace(batch, vectors=batch.vectors.to(self._device))


def head_steps(gold_tokens: int) -> int:
    return min(max(_PASSES * gold_tokens // STEP_TOKENS, _STEPS[0]), _STEPS[1])


def _shuffled(batch: Batch) -> Batch:
    order = torch.randperm(len(batch.lengths)).tolist()
    by_sentence = np.split(np.arange(len(batch)), batch.lengths.cumsum()[:-1])
    tokens = np.concatenate([by_sentence[place] for place in order])
    index, tags, vectors = batch.index[tokens], batch.tags[tokens], batch.vectors[tokens]
    return Batch(batch.words, index, batch.lengths[order], tags, vectors)
