"""What `taskoov_ner` and `taskoov_tagger` have in common: everything but reading and writing."""

import math
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example, validate_examples, validate_get_examples
from spacy.vocab import Vocab
from thinc.api import Model, Optimizer

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.models.labeller import Job, add_vectors, get_shim, has_moving_input
from spacy_taskoov.models.tokens import DocTokens
from spacy_taskoov.nn.batch import Batch, sequence_lengths
from spacy_taskoov.nn.network import STAGES, TEACHER, Network
from spacy_taskoov.nn.predictor import Prediction
from spacy_taskoov.pipeline.census import Census
from spacy_taskoov.pipeline.explaining import Explanation, explain_doc
from spacy_taskoov.pipeline.extensions import register_extensions, set_extension
from spacy_taskoov.pipeline.first_network import build_network, extend, find_memory
from spacy_taskoov.pipeline.forgetting import LabelWatch
from spacy_taskoov.pipeline.gold import Gold, training_job
from spacy_taskoov.pipeline.pooled_memory import PooledMemory
from spacy_taskoov.pipeline.settings import Settings
from spacy_taskoov.pipeline.stages import Stages
from spacy_taskoov.pipeline.stored import Stored
from spacy_taskoov.pipeline.supervision import request_supervision
from spacy_taskoov.text.lexicon import Lexicon
from spacy_taskoov.text.schemes import Scheme

_BEFORE = "taskoov_before_review_"
_CHOICES = ("replace_below", "mention_weight")  # Settings that overrule what is stored.

register_extensions()


class Predicted(NamedTuple):
    tokens: DocTokens
    prediction: Prediction


class Labeller(Stored):
    """Subclasses give the attributes that they write, and turn their values into tags and back."""

    parts = ("model", "census")
    scheme_type: type[Scheme] = Scheme
    attributes: tuple[int, ...] = ()
    prefix = ""  # Of the score keys.
    task = ""
    _fixed_labels: tuple[str, ...] = ()  # Written, but never learned.
    _mention_weight = 0.0  # What a new network stores.
    _no_labels = ""  # What to say of training data that has none.

    def __init__(self, vocab: Vocab, model: Model, name: str, settings: Settings) -> None:
        if not isinstance(model, Model) or "spec" not in model.attrs:
            raise TaskoovError(f"{name}: model is {model!r}; expected spacy_taskoov.Labeller.v1.")
        self.vocab, self.model, self.name = vocab, model, name
        self.cfg: dict[str, Any] = {key: getattr(settings, key) for key in _CHOICES}
        self.scorer = self.score
        self.stages = Stages(get_shim(model), settings, keeps_best=not has_moving_input(model))
        self._census = Census()
        self._added: list[str] = []
        self._watch = LabelWatch(name)
        self._initialized = False  # Rather than loaded.
        self._memory: PooledMemory | None = None

    @property
    def labels(self) -> tuple[str, ...]:
        shim = self.stages.shim
        return tuple(self._added) if shim.is_empty else shim.newest.scheme.labels

    @property
    def label_data(self) -> tuple[str, ...]:
        return self.labels

    @property
    def lexicon(self) -> Lexicon:
        """The training counts."""
        return self._network().vocabulary.lexicon

    @property
    def stage(self) -> str:
        """One of "teacher", "student", and "done" once `spacy train` has finished both."""
        self._require_network()
        return self.stages.stage

    def score_key(self, subset: str = "") -> str:
        """The key of the F1 or accuracy on all words, or on "iv", "oov" or "unseen" ones."""
        return "_".join(filter(None, [self.prefix, subset, "f" if self.task == "ner" else "acc"]))

    def start_student(self) -> None:
        """Freeze the teacher. Later updates train the student."""
        self._require_network()
        self._take_in_words()
        self.stages.start_student()

    def explain(self, doc: Doc) -> list[Explanation]:
        """What the student makes of each rare word in a Doc that the pipeline has processed."""
        self._require_network()
        return explain_doc(self.model, self.name, doc, self.cfg["replace_below"])

    def add_label(self, label: str) -> int:
        self._check_label(label)
        if label in self.labels:
            return 0
        if self.stages.shim.is_empty:
            self._added.append(label)
        else:
            self._grow([label])
        return 1

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        labels: Sequence[str] | None = None,
        teacher: Path | None = None,
    ) -> None:
        """Count the words and build the network, or take the teacher of a saved pipeline."""
        validate_get_examples(get_examples, f"{type(self).__name__}.initialize")
        if nlp is not None:
            request_supervision(nlp, self.name, self.stages, self.prefix)
        examples = list(get_examples())
        docs = [example.predicted for example in examples]
        gold = self._read_gold(examples)
        for label in (all_labels := [*self.labels, *(labels or ()), *gold.labels]):
            self._check_label(label)
        if not all_labels and len(examples) > 1:
            raise TaskoovError(f"{self.name}: {self._no_labels}")
        scheme, self._census = self.scheme_type(all_labels), Census()
        if gold.labels:
            self._census.count(gold.tokens, self._gold_tags(gold, scheme))
        uses = self._census.take()
        network = build_network(self.model, self.name, nlp, docs, uses, scheme, teacher)
        network.decoding = network.decoding.overruled(mention_weight=self._mention_weight)
        shim = self.stages.shim
        shim.trainer = None
        shim.serve(network)
        self.stages = self.stages.afresh(built=True, has_teacher=teacher is not None)
        self._watch, self._initialized = LabelWatch(self.name), True
        self._memory = find_memory(nlp, self.name)
        self._intern_labels()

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
        examples = list(examples)
        validate_examples(examples, f"{type(self).__name__}.update")
        self._require_network()
        if not self.stages.prepare_update() or not any(len(eg.predicted) for eg in examples):
            return losses
        if self._memory:
            self._memory._serve_training([example.predicted for example in examples])
        gold = self._read_gold(examples)
        self._take_in(gold)
        if not self.stages.shim.newest.scheme.size:
            return losses
        job = self._gold_job(gold, self.stages.settings.join_sentences)
        loss, backprop = self.model.begin_update(job)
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
        self.stages.after_step()

    def predict(self, docs: Iterable[Doc]) -> Predicted | None:
        scheme = self._network().scheme
        if not scheme.labels:
            raise self._untrained()
        tokens = DocTokens(list(docs), self.attributes)
        if not len(tokens):
            return None
        tags, breaks = self._preset_tags(tokens, scheme)
        opens = tokens.opens(tokens.sentence_starts | breaks)
        lengths = sequence_lengths(opens, scheme.continues(tags), None)
        batch = Batch(tokens.words, tokens.index, lengths, tags, docs=tokens.owners(tokens.kept))
        return Predicted(tokens, self.model.predict(Job(tokens, batch, self._choices())))

    def set_annotations(self, docs: Iterable[Doc], predicted: Predicted | None) -> None:
        if predicted is None:
            return
        tokens, prediction = predicted
        if self.stages.review_due:
            for doc in tokens.docs:
                doc.user_data[_BEFORE + self.name] = doc.to_array(list(self.attributes))
        rare = tokens.kept[prediction.rare]
        set_extension(tokens, "is_rare", [True] * len(rare), rare)
        self._annotate(tokens, prediction)

    def score(self, examples: Iterable[Example], **kwargs: Any) -> dict[str, Any]:
        examples, stages = list(examples), self.stages
        is_review = stages.review_due
        if is_review:
            self._review(examples)
        scores = self._scores(examples)
        if is_review:
            # spaCy's table multiplies by 100, and so shows 1, 2 or 3.
            scores[f"{self.prefix}_stage"] = (STAGES.index(self.stage) + 1) / 100
        if stages.has_begun:
            progress = stages.progress if is_review else scores[self.score_key()] or 0.0
            # A sourced component cannot change the config, which may weight its factory's key.
            for prefix in (self.prefix, self.prefix if self._initialized else type(self).prefix):
                scores[f"{prefix}_progress"] = progress
        return scores

    def dump_part(self, part: str) -> bytes:
        self._watch.report()
        return self._census.to_bytes() if part == "census" else super().dump_part(part)

    def load_part(self, part: str, data: bytes) -> None:
        if part == "census":
            self._census = Census.from_bytes(data)
            return
        super().load_part(part, data)
        for label in self.labels:
            self._check_label(label)
        self.stages = self.stages.afresh()
        self._watch, self._initialized = LabelWatch(self.name, self.labels), False
        self._intern_labels()

    def _read_gold(self, examples: Sequence[Example]) -> Gold:
        raise NotImplementedError

    def _gold_tags(self, gold: Gold, scheme: Scheme) -> np.ndarray:
        """[kept tokens]: tag ids, or FREE."""
        raise NotImplementedError

    def _preset_tags(self, tokens: DocTokens, scheme: Scheme) -> tuple[np.ndarray, np.ndarray]:
        """[kept tokens] tag ids or FREE, and [all tokens] places that no span may cross."""
        raise NotImplementedError

    def _annotate(self, tokens: DocTokens, prediction: Prediction) -> None:
        raise NotImplementedError

    def _scores(self, examples: Sequence[Example]) -> dict[str, Any]:
        raise NotImplementedError

    def _biases(self) -> Sequence[float]:
        """The recall biases that a review chooses from."""
        return (0.0,)

    def _check_label(self, label: object) -> None:
        if not isinstance(label, str) or not label:
            raise TaskoovError(f"{self.name}: a label is {label!r}; expected a non-empty string.")

    def _choices(self) -> dict[str, Any]:
        return {key: self.cfg[key] for key in _CHOICES}

    def _network(self) -> Network:
        self._require_network()
        return self.stages.shim.network

    def _require_network(self) -> None:
        if self.stages.shim.is_empty:
            raise self._untrained()

    def _untrained(self) -> TaskoovError:
        return TaskoovError(
            f"The component {self.name!r} is not trained. Train it with `taskoov train FILE --task "
            f"{self.task}` or `spacy train`, or call nlp.initialize and nlp.update with examples."
        )

    def _intern_labels(self) -> None:
        """A string that was first added inside a memory zone would be freed with it."""
        for label in (*self.labels, *self._fixed_labels):
            self.vocab.strings.add(label, allow_transient=False)  # type: ignore[call-arg]

    def _gold_job(self, gold: Gold, join: float) -> Job:
        scheme = self.stages.shim.newest.scheme
        return training_job(gold, self._gold_tags(gold, scheme), scheme, join)

    def _take_in(self, gold: Gold) -> None:
        """Make room for labels and words that `initialize` did not see."""
        known = self.labels
        new = [label for label in gold.labels if label not in known]
        for label in new:
            self._check_label(label)
        # Under `spacy train`, `initialize` has seen all the data. Other loops may show it less.
        counted = self._initialized and self.stages.supervised
        if new or not (counted or self.stages.teacher_is_frozen):
            scheme = self.stages.shim.newest.scheme.extended(new)
            self._census.count(gold.tokens, self._gold_tags(gold, scheme))
            if new or self._census.is_due:
                self._grow(new)
        self._watch.see(gold.labels, known)

    def _take_in_words(self) -> None:
        if self._census.pending and self.stage == TEACHER:
            self._grow([])

    def _grow(self, labels: Sequence[str]) -> None:
        network = self.stages.shim.newest
        scheme = network.scheme.extended(labels)
        vocabulary = extend(network.vocabulary, self._census.take(), network.spec.embed)
        self.stages.grow(vocabulary, scheme)
        self._intern_labels()

    def _review(self, examples: Sequence[Example]) -> None:
        """Judge the trainer's weights, and label the Docs again if those are served from now on."""
        docs = [example.predicted for example in examples]
        gold = self._read_gold(examples)
        if not gold.labels:
            raise TaskoovError(
                f"{self.name}: the dev data has no labels for this component, so its best weights "
                "cannot be chosen. Label some, or list it in training.frozen_components."
            )
        self._take_in_words()
        # Tune on the text as the component gets it, which may have no sentence marks.
        gold = gold._replace(sentence_starts=gold.tokens.sentence_starts)
        dev, _ = add_vectors(self.model, self._gold_job(gold, 0.0), False)
        before = [doc.user_data.pop(_BEFORE + self.name, None) for doc in docs]
        if self.stages.review(dev, self._biases()):
            for doc, values in zip(docs, before, strict=True):
                if values is not None and len(values) == len(doc):
                    doc.from_array(list(self.attributes), values)
            self.set_annotations(docs, self.predict(docs))
