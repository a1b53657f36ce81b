"""What the two components that find spans have in common."""

from collections.abc import Sequence

from spacy_taskoov.nn.tuning import RECALL_BIASES, USUAL_BIAS
from spacy_taskoov.pipeline.labeller import Labeller
from spacy_taskoov.runtime.calibration import Calibration
from spacy_taskoov.runtime.decoding import Decoding


class BiluoLabeller(Labeller):
    """A labeller with the settings `threshold` and `recall_bias`."""

    _first_decoding = Decoding(
        recall_bias=USUAL_BIAS, mention_weight=2.0, calibration=Calibration((0.8, 0.0), (0.6, -0.5))
    )

    def recall_biases(self) -> Sequence[float]:
        fixed = self.cfg["recall_bias"]
        return RECALL_BIASES if fixed is None else (fixed,)
