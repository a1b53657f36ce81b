"""One tag for each token, in `token.tag_`, `token.pos_` or both."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from spacy.attrs import POS, TAG
from spacy.vocab import Vocab

from spacy_taskoov.errors import check_choice, check_flag
from spacy_taskoov.models.tokens import DocTokens
from spacy_taskoov.pipeline.extensions import set_extension
from spacy_taskoov.pipeline.writers.base import Writer, label_indices
from spacy_taskoov.runtime.predictor import Prediction
from spacy_taskoov.text.schemes import Scheme

# The last attribute is the one that is learned.
_ATTRIBUTES = {"tag": (TAG,), "pos": (POS,), "both": (TAG, POS)}
_WHITESPACE = {TAG: "_SP", POS: "SPACE"}


class TagWriter(Writer):
    """Without `overwrite`, tags that are already set stay, and guide their neighbours."""

    def __init__(self, vocab: Vocab, name: str, cfg: dict[str, Any]) -> None:
        super().__init__(vocab, name, cfg)
        check_choice("attribute", cfg["attribute"], _ATTRIBUTES)
        check_flag("overwrite", cfg["overwrite"])
        self.attributes = _ATTRIBUTES[cfg["attribute"]]

    def use_labels(self, labels: Sequence[str]) -> None:
        super().use_labels(labels)
        whitespace = [self._keep_string(_WHITESPACE[attribute]) for attribute in self.attributes]
        self._whitespace = np.array(whitespace, np.uint64)

    def _preset_tags(self, tokens: DocTokens, scheme: Scheme) -> tuple[np.ndarray, np.ndarray]:
        tags, breaks = super()._preset_tags(tokens, scheme)
        if self.cfg["overwrite"] or not tokens.values.any():
            return tags, breaks
        return label_indices(tokens.values[tokens.kept, -1], scheme, self.vocab), breaks

    def _annotate(self, tokens: DocTokens, prediction: Prediction) -> None:
        kept, scores, values = tokens.kept, prediction.scores, np.empty_like(tokens.values)
        values[:] = self._whitespace
        values[kept] = self._ids[prediction.spans.labels, None]
        if not self.cfg["overwrite"] and tokens.values.any():
            values = np.where(tokens.values != 0, tokens.values, values)
            ours = tokens.values[kept, -1] == 0
            kept, scores = kept[ours], scores[ours]
        tokens.write(self.attributes, values)
        set_extension(tokens, "tag_score", scores.tolist(), kept)
