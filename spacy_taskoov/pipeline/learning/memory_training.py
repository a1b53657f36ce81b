"""What a training session does for a student that has a memory.

The student first trains on the frozen teacher. If there is unlabelled text, the two then label a
sample of it, and both train on the gold data together with that sample. If another annotator has
labelled the sample, training is that last stage alone.
"""

from collections.abc import Iterable

from spacy.tokens import Doc

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.models.tokens import DocTokens
from spacy_taskoov.nn.labelled_text import LabelledText, label_with_own_weights, with_words_of
from spacy_taskoov.nn.memory_student import MemoryStudent
from spacy_taskoov.nn.network import Network
from spacy_taskoov.nn.recasing import recased
from spacy_taskoov.nn.trainer import Trainer
from spacy_taskoov.pipeline.learning.plan import ANNOTATED_RATIO, TEXT_RATIO
from spacy_taskoov.pipeline.learning.training_text import TrainingText, sentences_of
from spacy_taskoov.pipeline.settings import LabellerSettings


class MemoryTraining:
    def __init__(self) -> None:
        self.text = TrainingText()
        self.annotated: LabelledText | None = None  # By another annotator than the network.
        self.is_noisy = False  # Are those labels only guesses, as from a name list?
        self._labelled: LabelledText | None = None
        self._is_counted = False  # Is the text in the network's label counts?

    def read(
        self, network: Network, text: Iterable[list[str]], dev: Iterable[Doc], name: str
    ) -> str | None:
        """Read unlabelled text for the component `name`. See `TrainingText.read`."""
        if not isinstance(network.oov, MemoryStudent):
            raise TaskoovError(
                f"{name}: has no student that can use unlabelled text. Train a new model with the "
                "preset default or pieces, or set model.oov to spacy_taskoov.MemoryStudent.v1."
            )
        unseen = sentences_of(DocTokens(list(dev)).batch())
        return self.text.read(text, unseen, network.vocabulary.lexicon, network.oov.memory)

    def filled(self, network: Network) -> Network:
        """The network with all that this run has read in its memory."""
        if not isinstance(network.oov, MemoryStudent):
            return network
        memory = self.text.filled(network.oov.memory)
        return network.with_memory(memory) if memory else network

    def can_label_text(self, network: Network) -> bool:
        """False if there is no text, or if the network needs an embedder's vectors for it."""
        return bool(self.text.sample or self.annotated) and not network.materials.vector_width

    @property
    def text_tokens(self) -> int:
        return len(self.annotated) if self.annotated else sum(map(len, self.text.sample))

    def label_text(self, network: Network, *, is_new: bool) -> Network:
        """Have the text labelled, and return the network that is to learn it.

        The labels join the network's label counts. A loaded network's own labels do not, since it
        may have counted the same text in an earlier run.
        """
        self._labelled = self.annotated
        if self._labelled is None and self.can_label_text(network):
            self._labelled = label_with_own_weights(network, self.text.sample)
        if self._labelled and (is_new or self.annotated) and not self._is_counted:
            network, self._is_counted = with_words_of(network, self._labelled), True
        return network

    def add_text_gradients(self, trainer: Trainer, settings: LabellerSettings) -> None:
        """Call this after a step's gold data.

        A token that a stronger model labelled weighs as much as a gold one. Any other text weighs
        at most as much as all of the step's gold data.
        """
        if self._labelled is None:
            return
        is_trusted = bool(self.annotated) and not self.is_noisy
        most = ANNOTATED_RATIO if is_trusted else TEXT_RATIO
        ratio = min(most, len(self._labelled) / max(trainer.corpus_tokens, 1))
        batch = self._labelled.take(round(ratio * trainer.step_tokens), settings.join_sentences)
        batch = recased(batch, settings.recase)
        weight = ratio if is_trusted else min(1.0, ratio)
        trainer.accumulate(batch, counted=self._is_counted, weight=weight)

    def finish(self) -> None:
        self._labelled = None
