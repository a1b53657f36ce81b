"""For callers that have not moved to `Network.export` yet."""

from typing import Any

import numpy as np
import torch

from spacy_taskoov.runtime import predictor
from spacy_taskoov.runtime.predictor import BUDGET as BUDGET
from spacy_taskoov.runtime.predictor import Prediction as Prediction
from spacy_taskoov.runtime.predictor import any_within as any_within


class Predictor:
    def __init__(self, network: Any) -> None:
        self.network = network
        self._own: predictor.Predictor = network.export()

    def __call__(self, *arguments: Any) -> Prediction:
        return self._own(*arguments)

    def emissions(self, *arguments: Any) -> Any:
        emissions, rare = self._own.emissions(*arguments)
        return torch.from_numpy(emissions), rare

    def adjust(self, emissions: Any, *arguments: Any) -> Any:
        return torch.from_numpy(self._own.adjust(np.asarray(emissions), *arguments))
