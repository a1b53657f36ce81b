"""The annotator of the distilled preset: heads over a frozen transformer, trained on the gold."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from time import monotonic

import numpy as np
from spacy.tokens import Doc
from tqdm import tqdm

from spacy_taskoov.annotators.base import Annotator, labelling_deadline, tagged
from spacy_taskoov.annotators.heads import STEP_TOKENS, Heads, head_steps
from spacy_taskoov.annotators.word_states import WordStates
from spacy_taskoov.models.embedders.frozen import chunks
from spacy_taskoov.nn.labelled_text import LabelledText, unlabelled
from spacy_taskoov.pipeline.labeller import Labeller
from spacy_taskoov.pipeline.learning.plan import ANNOTATED_RATIO, annotated_steps, batch_tokens
from spacy_taskoov.pipeline.learning.training_text import sentences_of
from spacy_taskoov.runtime.batch import Batch
from spacy_taskoov.runtime.predictor import any_within
from spacy_taskoov.tasks.f1 import f1
from spacy_taskoov.text.nesting import on_any_level
from spacy_taskoov.text.schemes import FREE

CACHE = "transformer-states"  # The folder in a run's output, until the run has finished.
_HEADS = 3  # A short run has one.
_MOST_SCORED = 20_000  # Tokens that the annotator is scored on, for each model.
_TRAINING_RATE = 12_000  # Tokens that a small network learns in a second, on one slow core.


class TransformerAnnotator(Annotator):
    def __init__(
        self,
        model: str,
        output: Path | None,
        max_minutes: float | None,
        most_steps: int | None,
        say: Callable[[str], None] | None,
    ) -> None:
        self._states = WordStates(model, output / CACHE if output else None)
        self._max_minutes, self._most_steps, self._say = max_minutes, most_steps, say
        self._deadline = labelling_deadline(max_minutes)
        self._has_labelled = False
        self._counts = np.zeros(3, np.int64)  # Of labels: right, predicted and gold.

    def label(
        self,
        labeller: Labeller,
        text: Sequence[list[str]],
        gold: Sequence[Doc],
        unseen: Sequence[Doc],
    ) -> LabelledText:
        is_first, self._has_labelled = not self._has_labelled, True
        # The text has as many new names as later input, so rare words need no further push.
        labeller.network.decoding = replace(labeller.network.decoding, recall_bias=0.0)
        known = tagged(labeller, gold)
        scored = next(tagged(labeller, unseen).split(_MOST_SCORED)) if unseen else None
        if is_first:
            self._say_plan(known, text, is_estimated=scored is None)
        heads = self._trained_heads(labeller, known, _HEADS if is_first else 1)
        if scored:
            self._score(labeller, heads, self._read_part(scored))
        read = self._states.read(text, self._deadline, quiet=not self._say)
        if is_first and self._say and len(read) < len(text):
            self._say(f"--max-minutes leaves time for {len(read) / len(text):.0%} of the text.")
        text, scheme = [text[place] for place in read], labeller.network.scheme
        parts = self._shown(list(chunks(text)), "Labelling")
        probabilities = (heads.probabilities(unlabelled(p, scheme), self._states(p)) for p in parts)
        return LabelledText(unlabelled(text, scheme), scheme, probabilities)

    @property
    def score(self) -> float:
        """The heads' F1 or accuracy on all of the unseen sentences so far."""
        return float(f1(*self._counts.tolist()))

    def closing_lines(self, labeller: Labeller) -> list[str]:
        task, gold = labeller.task, self._counts[2]
        if not gold:
            return []
        return [
            f"The annotator's own {task.metric} is an estimated "
            f"{100 * self.score:.2f}, on {gold:,} of those {task.items}."
        ]

    def finish(self) -> None:
        self._states.delete()

    def _say_plan(self, gold: Batch, text: Sequence[list[str]], *, is_estimated: bool) -> None:
        reading = self._states.seconds_for([*sentences_of(gold), *text]) / 60
        steps = annotated_steps(len(gold), sum(map(len, text))) * (2 if is_estimated else 1)
        learned = steps * (1 + ANNOTATED_RATIO) * batch_tokens(len(gold))
        minutes = (
            reading + (learned + _HEADS * STEP_TOKENS * head_steps(len(gold))) / _TRAINING_RATE / 60
        )
        if not self._say:
            return
        if self._max_minutes and minutes > self._max_minutes:
            self._say(f"This is cut from about {minutes:.0f} minutes to {self._max_minutes:g}.")
        else:
            self._say(
                f"This should take about {max(1, round(minutes))} min, of which the transformer "
                f"needs {reading:.0f}. --max-minutes sets a limit. After a stop, the same command "
                "goes on with what the transformer has read."
            )

    def _trained_heads(self, labeller: Labeller, gold: Batch, count: int) -> Heads:
        gold = self._read_part(gold)
        heads = Heads(labeller.network, gold, self._states(list(sentences_of(gold))))
        steps = min(head_steps(len(gold)), self._most_steps or head_steps(len(gold)))
        for _ in self._shown(range(count), "Training the annotator"):
            start = monotonic()
            heads.train_another(steps)
            if 10 * (monotonic() - start) > self._deadline - start:  # The text is worth more.
                break
        return heads

    def _read_part(self, batch: Batch) -> Batch:
        """The sentences that the transformer has read when a third of the time left is over."""
        deadline = monotonic() + (self._deadline - monotonic()) / 3
        read = self._states.read(list(sentences_of(batch)), deadline, quiet=not self._say)
        is_read = np.isin(np.arange(len(batch.lengths)), read)
        kept = np.repeat(is_read, batch.lengths)
        return Batch(batch.words, batch.index[kept], batch.lengths[is_read], batch.tags[kept])

    def _score(self, labeller: Labeller, heads: Heads, unseen: Batch) -> None:
        scheme, is_unknown = labeller.network.scheme, on_any_level(unseen.tags <= FREE)
        found = scheme.spans(heads.best_tags(unseen, self._states(list(sentences_of(unseen)))))
        judged = np.column_stack(found[:3])[~any_within(is_unknown, found)]
        predicted = set(map(tuple, judged.tolist()))
        gold = set(map(tuple, np.column_stack(scheme.spans(unseen.tags)[:3]).tolist()))
        self._counts += len(predicted & gold), len(predicted), len(gold)

    def _shown(self, items: Sequence, title: str) -> Iterator:
        return iter(tqdm(items, title, leave=False, disable=None if self._say else True))
