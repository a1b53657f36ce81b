"""The base class of the labelling components: spaCy's training API, over a training session."""

import math
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from spacy import blank
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example, validate_examples, validate_get_examples
from spacy.util import registry
from thinc.api import Optimizer

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.models.document_tokenizer import use_our_tokenizer
from spacy_taskoov.models.labeller import Request, get_shim, has_trainable_embedder
from spacy_taskoov.models.shim import Weights
from spacy_taskoov.models.tokens import DocTokens
from spacy_taskoov.nn.network import Network
from spacy_taskoov.nn.recasing import recased
from spacy_taskoov.pipeline.learning import loop_config
from spacy_taskoov.pipeline.learning.first_network import find_memory, new_network
from spacy_taskoov.pipeline.learning.fitting_layout import fit_layout
from spacy_taskoov.pipeline.learning.gold import Gold, training_batch
from spacy_taskoov.pipeline.learning.progress_scores import progress_keys
from spacy_taskoov.pipeline.learning.session import Origin, TrainingSession
from spacy_taskoov.pipeline.learning.word_counts import WordCounts
from spacy_taskoov.pipeline.pooled_memory import PooledMemory
from spacy_taskoov.pipeline.predicting import Predicted, PredictingPipe
from spacy_taskoov.runtime.calibration import Calibration
from spacy_taskoov.runtime.decoding import Decoding
from spacy_taskoov.text.layout import Layout
from spacy_taskoov.text.schemes import Scheme


class Labeller(PredictingPipe):
    """Subclasses name their Task and Writer, and turn gold labels into tags."""

    parts = ("model", "census")  # The second holds the WordCounts.
    _first_decoding = Decoding(calibration=Calibration((0.9, 0.0), (0.7, -0.3)))
    _no_labels = ""  # What to say of training data that has none.

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self._session: TrainingSession | None = None
        self._loaded_counts = WordCounts()  # Kept for the session of a loaded model.
        self._pooled_memory: PooledMemory | None = None

    @property
    def session(self) -> TrainingSession:
        """A loaded model has none until training asks for it. Prediction never does."""
        if self._session is None:
            self._check_trained()
            self._start_session(Origin.LOADED, self._loaded_counts)
        assert self._session is not None
        return self._session

    @property
    def label_data(self) -> tuple[str, ...]:
        return self.labels

    @property
    def is_resizable(self) -> bool:
        return True

    @property
    def stage(self) -> str:
        """One of "teacher", "student", and "done" once `spacy train` has finished both."""
        return (self._session or self._latest).stage.value

    @property
    def word_counts(self) -> WordCounts:
        return self._session.word_counts if self._session else self._loaded_counts

    @property
    def progress_prefixes(self) -> tuple[str, ...]:
        """A sourced component cannot change the config, which may weight its factory's keys."""
        is_sourced = self.session.origin is Origin.LOADED
        return (self.prefix, self.task.prefix) if is_sourced else (self.prefix,)

    def start_student(self) -> None:
        """Freeze the teacher. Later updates train the student."""
        self.session.start_student()

    def use_adapted(self, network: Network) -> None:
        """Take a copy of `self.network` that has more names in its lists, or has read more text."""
        get_shim(self.model).use(network)
        if self._session:
            self._session.use_states(network.states)

    def add_label(self, label: str) -> int:
        self._check_label(label)
        if label in self.labels:
            return 0
        if get_shim(self.model).is_empty:
            self._added.append(label)
        else:
            self.session.grow(self.session.latest.scheme.extended([label]))
            self.writer.use_labels(self.labels)
        return 1

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        labels: Sequence[str] | None = None,
        teacher: Path | None = None,
        names: str | Path | Sequence[str | Path] | None = None,
        text: Any = None,
    ) -> None:
        """Count the words and build the network, or take the teacher of a saved pipeline.

        `names` is the path of a name list, or several. `text` is a path, paths or strings, or a
        spacy_taskoov.Text.v1 reader. `spacy train` can give them as `--paths.names` and so on.
        """
        validate_get_examples(get_examples, f"{type(self).__name__}.initialize")
        if nlp is not None:
            loop_config.prepare(nlp, self.name, self.task.prefix, self.prefix)
            if loop_config.reads_raw_text(nlp) and all(map(_is_new, dict(nlp.components).values())):
                use_our_tokenizer(nlp)
            names = names or loop_config.unused_path(nlp, "names")
            text = loop_config.unused_path(nlp, "text") if text is None else text
        examples = list(get_examples())
        self.layout = Layout(rules=None)  # The rules are fitted to the labels, so read all of them.
        docs = [example.predicted for example in examples]
        gold = self._read_gold(examples)
        all_labels = [*self.labels, *(labels or ()), *gold.labels]
        for label in all_labels:
            self._check_label(label)
        if not all_labels and len(examples) > 1:
            raise TaskoovError(f"{self.name}: {self._no_labels}")
        scheme = self.fitted_scheme(self.task.scheme(all_labels), gold)
        counts, self.layout = WordCounts(), Layout()
        if gold.labels:
            self.layout = fit_layout(gold.tokens, self._gold_tags(gold, scheme), scheme)
            gold = self._read_gold(examples)
            counts.count(gold.tokens, self._gold_tags(gold, scheme), scheme)
        files = [names] if isinstance(names, str | Path) else names or ()
        tagged = counts.take()
        network = new_network(
            self.model, self.name, nlp, docs, tagged, scheme, self.layout, teacher, files
        )
        if teacher is None:
            network.decoding = self._first_decoding
        get_shim(self.model).use(network)
        self._start_session(Origin.RANDOM if teacher is None else Origin.GIVEN_TEACHER, counts)
        if gold.labels:
            self.session.memory.text.add_labelled(gold.tokens)
        if text is not None:
            self.read_text(nlp or blank(self.vocab.lang or "xx"), text)
        if nlp is not None:
            loop_config.fit_spacy_patience(nlp, self.session)
        self._pooled_memory = find_memory(nlp, self.name)

    def read_text(self, nlp: Language, text: Any) -> None:
        """Give the next training unlabelled text, apart from what the config's dev set holds."""
        reader = text if callable(text) else registry.readers.get("spacy_taskoov.Text.v1")(text)
        if reader is None:
            raise TaskoovError(f"{self.name}: the given text is empty.")
        sentences, dev = reader(nlp), loop_config.dev_docs(nlp)
        if doubt := self.session.memory.read(self.network, sentences, dev, self.name):
            warnings.warn(doubt, stacklevel=2)

    def join_loop(self, nlp: Language) -> None:
        """Do for loaded weights what `initialize` does to connect new ones with a training run."""
        loop_config.prepare(nlp, self.name, self.task.prefix, self.prefix)
        loop_config.fit_spacy_patience(nlp, self.session)
        self._pooled_memory = find_memory(nlp, self.name)

    def fitted_scheme(self, scheme: Scheme, gold: Gold) -> Scheme:
        """The scheme, grown if it has no tags for some of the gold labels."""
        new = [label for label in gold.labels if label not in scheme.places]
        return scheme.extended(new) if new else scheme

    def read_tags(self, examples: Sequence[Example], scheme: Scheme) -> tuple[Gold, np.ndarray]:
        """The examples' gold labels, and those as the scheme's tags for the kept tokens."""
        gold = self._read_gold(examples)
        return gold, self._gold_tags(gold, scheme)

    def update(
        self,
        examples: Iterable[Example],
        *,
        drop: float = 0.0,
        sgd: Optimizer | None = None,
        losses: dict[str, float] | None = None,
    ) -> dict[str, float]:
        """`drop` is not used: dropout is part of the model's config."""
        losses = {} if losses is None else losses
        losses.setdefault(self.name, 0.0)
        examples, session = list(examples), self.session
        validate_examples(examples, f"{type(self).__name__}.update")
        if not session.begin_update() or not any(len(eg.predicted) for eg in examples):
            return losses
        if self._pooled_memory:
            self._pooled_memory.annotate_training_docs([example.predicted for example in examples])
        gold = self._read_gold(examples)
        new = [label for label in gold.labels if label not in session.latest.scheme.places]
        for label in new:
            self._check_label(label)
        scheme = self.fitted_scheme(session.latest.scheme, gold)
        tags = self._gold_tags(gold, scheme)
        session.take_in(gold, tags, scheme)
        if new:
            self.writer.use_labels(self.labels)
        if not scheme.size:
            return losses
        batch = training_batch(gold, tags, scheme, self.settings.join_sentences)
        batch = recased(batch, self.settings.recase)
        loss, backprop = self.model.begin_update(Request(gold.tokens, batch, {}, session.trainer))
        if not math.isfinite(loss):
            raise TaskoovError(
                f"{self.name}: the loss is {loss}. Lower the optimizer's learn_rate or this "
                "component's rate_scale, and check any vectors that it is given."
            )
        backprop(1.0)
        losses[self.name] += loss
        if sgd:
            self.finish_update(sgd)
        return losses

    def finish_update(self, sgd: Optimizer) -> None:
        self.model.finish_update(sgd)
        self.session.finish_update(sgd.learn_rate)

    def pipe(
        self, stream: Iterable[Doc], *, batch_size: int = 128, select: Callable | None = None
    ) -> Iterator[Doc]:
        """Only the training loop's own dev evaluation passes `select`."""
        if select is not None:
            stream = list(stream)
            if prediction := select(self, stream):
                tokens = DocTokens(stream, self.attributes, layout=self.layout)
                self.set_annotations(stream, Predicted(tokens, prediction))
                return iter(stream)
        return super().pipe(stream, batch_size=batch_size)

    def score(self, examples: Iterable[Example], **kwargs: Any) -> dict[str, Any]:
        scores = super().score(examples, **kwargs)
        if self._session and self._session.has_begun:  # For a loop that lacks our callback.
            scores |= progress_keys(self.progress_prefixes, scores.get(self.score_key()) or 0.0)
        return scores

    def dump_part(self, part: str) -> bytes:
        if self._session:
            self._session.label_watch.report()
        if part == "census":
            return self.word_counts.to_bytes()
        return super().dump_part(part)

    def load_part(self, part: str, data: bytes) -> None:
        if part == "census":
            self._loaded_counts = WordCounts.from_bytes(data)
            if self._session:
                self._session.word_counts = self._loaded_counts
        else:
            super().load_part(part, data)

    def recall_biases(self) -> Sequence[float]:
        """The recall biases that dev chooses from."""
        return (0.0,)

    @property
    def _latest(self) -> Weights:
        return self._session.latest if self._session else super()._latest

    def _after_loading(self) -> None:
        self._session, self._loaded_counts = None, WordCounts()
        super()._after_loading()

    def _read_gold(self, examples: Sequence[Example]) -> Gold:
        raise NotImplementedError

    def _gold_tags(self, gold: Gold, scheme: Scheme) -> np.ndarray:
        """[kept tokens]: tag ids, or FREE."""
        raise NotImplementedError

    def _start_session(self, origin: Origin, word_counts: WordCounts) -> None:
        self._session = TrainingSession(
            self.name,
            get_shim(self.model),
            self.settings,
            origin=origin,
            word_counts=word_counts,
            keeps_best=not has_trainable_embedder(self.model),
        )
        self._take_up_weights()


def _is_new(component: object) -> bool:
    """Is it ours and untrained? Any other component may rely on the config's tokenizer."""
    if not isinstance(component, Labeller):
        return False
    return not component.labels or component.session.origin is not Origin.LOADED
