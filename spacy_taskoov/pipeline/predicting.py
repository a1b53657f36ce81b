"""What a labeller does with trained weights. writers/ has the Docs' side."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from spacy.tokens import Doc
from spacy.training import Example
from spacy.vocab import Vocab
from thinc.api import Model

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.models.labeller import Request, get_shim
from spacy_taskoov.models.shim import Weights
from spacy_taskoov.models.tokens import DocTokens
from spacy_taskoov.nn.network import Network
from spacy_taskoov.pipeline.explaining import Explanation, explain_doc
from spacy_taskoov.pipeline.settings import LabellerSettings
from spacy_taskoov.pipeline.stored import Stored
from spacy_taskoov.pipeline.writers.base import Writer
from spacy_taskoov.runtime.predictor import Prediction
from spacy_taskoov.tasks import TASKS, Task
from spacy_taskoov.text.layout import Layout
from spacy_taskoov.text.lexicon import Lexicon


class Predicted(NamedTuple):
    tokens: DocTokens
    prediction: Prediction


class PredictingPipe(Stored):
    """Loads weights, labels Docs with them and scores the labels. `Labeller` adds training."""

    task: Task
    writer_class = Writer

    def __init__(
        self,
        vocab: Vocab,
        model: Model,
        name: str,
        settings: LabellerSettings,
        scorer: Callable | None,
        **writer_settings: Any,
    ) -> None:
        if not isinstance(model, Model) or "spec" not in model.attrs:
            raise TaskoovError(f"{name}: model is {model!r}; expected spacy_taskoov.Labeller.v1.")
        self.vocab, self.model, self.name, self.scorer = vocab, model, name, scorer
        self.settings = settings
        self.cfg = {  # The settings that prediction reads.
            "replace_below": settings.replace_below,
            "mention_weight": settings.mention_weight,
            **writer_settings,
        }
        self.writer = self.writer_class(vocab, name, self.cfg)
        self.attributes = self.writer.attributes
        self.prefix = self.task.prefix  # Of the score keys.
        self.layout = Layout()  # How the network reads tokens.
        self._added: list[str] = []  # Labels added before there are weights.

    @property
    def network(self) -> Network:
        """The network that predicts and is saved. A loaded model builds it at the first use."""
        self._check_trained()
        return get_shim(self.model).network

    @property
    def labels(self) -> tuple[str, ...]:
        if get_shim(self.model).is_empty:
            return tuple(self._added)
        return self._latest.scheme.labels

    @property
    def lexicon(self) -> Lexicon:
        """The training counts."""
        return self._latest.vocabulary.lexicon

    @property
    def effective_replace_below(self) -> int | None:
        """The count below which the student replaces words, or None if there is no trained one."""
        self._check_trained()
        decoding = get_shim(self.model).weights.decoding
        if not decoding.student_ready:
            return None
        return decoding.overruled(self.cfg["replace_below"]).replace_below

    def request(self, docs: Sequence[Doc]) -> Request:
        """What the model needs to label these Docs."""
        tokens, batch = self.writer.read(docs, self._latest.scheme, self.layout)
        return Request(tokens, batch, self.writer.choices())

    def predict(self, docs: Iterable[Doc]) -> Predicted | None:
        if not self.labels:
            raise self._untrained()
        request = self.request(list(docs))
        if not len(request.tokens):
            return None
        return Predicted(request.tokens, self.model.predict(request))

    def set_annotations(self, docs: Iterable[Doc], predicted: Predicted | None) -> None:
        if predicted is None:
            for doc in docs:
                self.writer.write_empty(doc)
            return
        if self.writer.labels != self.labels:
            self.writer.use_labels(self.labels)
        self.writer.write(*predicted)

    def explain(self, doc: Doc) -> list[Explanation]:
        """What the student makes of each rare word in a Doc that the pipeline has processed."""
        return explain_doc(self.model, self.name, doc, self.effective_replace_below)

    def score(self, examples: Iterable[Example], **kwargs: Any) -> dict[str, Any]:
        settings = {**self.cfg, "labels": self.labels, "lexicon": self.lexicon, **kwargs}
        return dict(self.scorer(examples, **settings)) if self.scorer else {}

    def score_key(self, subset: str = "") -> str:
        """The key of the F1 or accuracy on all words, or on "iv", "oov" or "unseen" ones."""
        return self.task.score_key(self.prefix, subset)

    def load_part(self, part: str, data: bytes) -> None:
        super().load_part(part, data)
        self._after_loading()

    def _after_loading(self) -> None:
        if (shim := get_shim(self.model)).is_empty:
            return
        if (scheme := type(shim.weights.scheme)) is not self.task.scheme:
            found = " or ".join(name for name, task in TASKS.items() if task.scheme is scheme)
            raise TaskoovError(
                f"This model was trained for the task {found}, but {self.name!r} does "
                f"{self.task.name}. Copy the component's own files here."
            )
        self._take_up_weights()

    @property
    def _latest(self) -> Weights:
        """The weights with the latest words and labels."""
        self._check_trained()
        return get_shim(self.model).weights

    def _take_up_weights(self) -> None:
        self.layout = Layout.of(self._latest)
        for label in self.labels:
            self._check_label(label)
        self.writer.use_labels(self.labels)

    def _check_label(self, label: object) -> None:
        if not isinstance(label, str) or not label:
            raise TaskoovError(f"{self.name}: a label is {label!r}; expected a non-empty string.")

    def _check_trained(self) -> None:
        if get_shim(self.model).is_empty:
            raise self._untrained()

    def _untrained(self) -> TaskoovError:
        return TaskoovError(
            f"The component {self.name!r} is not trained. Train it with `taskoov train FILE --task "
            f"{self.task.name}` or `spacy train`, or call nlp.initialize and nlp.update with "
            "examples."
        )
