"""What a training run asks of an annotator."""

import math
from collections.abc import Sequence
from time import monotonic

from spacy.tokens import Doc
from spacy.training import Example

from spacy_taskoov.nn.labelled_text import LabelledText
from spacy_taskoov.pipeline.labeller import Labeller
from spacy_taskoov.pipeline.learning.gold import training_batch
from spacy_taskoov.runtime.batch import Batch

SAMPLE_TOKENS = 1_000_000  # The most text that an annotator is given.
_TIME_SHARE = 0.5  # Of --max-minutes, for labelling.


class Annotator:
    """One serves a whole run: it labels for the model itself, and then for each short run."""

    def label(
        self,
        labeller: Labeller,
        text: Sequence[list[str]],
        gold: Sequence[Doc],
        unseen: Sequence[Doc],
    ) -> LabelledText:
        """Label the text with the labeller's tags. It may learn from `gold`, but not `unseen`."""
        raise NotImplementedError

    def closing_lines(self, labeller: Labeller) -> list[str]:
        """What to say once the labeller has trained."""
        return []

    def finish(self) -> None:
        """The model is saved, so delete what was kept for going on after a kill."""


def labelling_deadline(max_minutes: float | None) -> float:
    return monotonic() + (60 * max_minutes * _TIME_SHARE if max_minutes else math.inf)


def tagged(labeller: Labeller, docs: Sequence[Doc]) -> Batch:
    """The Docs' sentences, with their labels as the labeller's tags. Others are unknown."""
    scheme = labeller.network.scheme
    gold, tags = labeller.read_tags([Example(doc, doc) for doc in docs], scheme)
    return training_batch(gold, tags, scheme, 0.0)
