"""What the two components that find spans have in common."""

from collections.abc import Callable, Sequence
from typing import Any

from spacy.vocab import Vocab
from thinc.api import Model

from spacy_taskoov.errors import check_number
from spacy_taskoov.nn.tuning import RECALL_BIASES
from spacy_taskoov.pipeline.labeller import Labeller
from spacy_taskoov.pipeline.settings import LabellerSettings
from spacy_taskoov.scoring import score_entities


class BiluoLabeller(Labeller):
    """A labeller with the settings `threshold` and `recall_bias`."""

    _mention_weight = 2.0

    def __init__(
        self,
        vocab: Vocab,
        model: Model,
        name: str,
        settings: LabellerSettings,
        *,
        threshold: float,
        recall_bias: float | None,
        scorer: Callable | None = score_entities,
    ) -> None:
        super().__init__(vocab, model, name, settings, scorer)
        check_number("threshold", threshold, 0, 1)
        if recall_bias is not None:
            check_number("recall_bias", recall_bias, -20, 20)
        self.cfg.update(threshold=threshold, recall_bias=recall_bias)

    def recall_biases(self) -> Sequence[float]:
        fixed = self.cfg["recall_bias"]
        return RECALL_BIASES if fixed is None else (fixed,)

    def _choices(self) -> dict[str, Any]:
        return {**super()._choices(), "recall_bias": self.cfg["recall_bias"]}
