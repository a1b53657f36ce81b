"""What the two components that find spans have in common."""

from collections.abc import Sequence

from spacy_taskoov.nn.tuning import RECALL_BIASES
from spacy_taskoov.pipeline.labeller import Labeller


class BiluoLabeller(Labeller):
    """A labeller with the settings `threshold` and `recall_bias`."""

    _mention_weight = 2.0

    def recall_biases(self) -> Sequence[float]:
        fixed = self.cfg["recall_bias"]
        return RECALL_BIASES if fixed is None else (fixed,)
