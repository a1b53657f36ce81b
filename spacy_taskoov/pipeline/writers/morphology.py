"""Features in `token.morph`, with the part of speech in `token.pos_`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from spacy.attrs import MORPH, POS
from spacy.parts_of_speech import IDS as UD_TAGS
from spacy.vocab import Vocab

from spacy_taskoov.errors import check_flag
from spacy_taskoov.models.tokens import DocTokens
from spacy_taskoov.pipeline.extensions import set_extension
from spacy_taskoov.pipeline.writers.base import Writer
from spacy_taskoov.runtime.predictor import Prediction
from spacy_taskoov.text.morphology import NO_FEATURES, MorphScheme, split_label
from spacy_taskoov.text.schemes import Scheme


class MorphWriter(Writer):
    """Without `overwrite`, an attribute that is already set stays, and guides the other."""

    attributes = (POS, MORPH)

    def __init__(self, vocab: Vocab, name: str, cfg: dict[str, Any]) -> None:
        super().__init__(vocab, name, cfg)
        check_flag("overwrite", cfg["overwrite"])

    def use_labels(self, labels: Sequence[str]) -> None:
        halves = map(split_label, labels)
        ids = [(UD_TAGS[pos], self.vocab.morphology.add(features)) for pos, features in halves]
        self._ids, self.labels = np.array(ids, np.uint64).reshape(-1, 2), labels

    def encode(self, values: np.ndarray, scheme: Scheme) -> np.ndarray:
        """The [tokens] tags of [tokens, attributes] values."""
        assert isinstance(scheme, MorphScheme)
        pairs, index = self.distinct(values)
        return np.array([scheme.tag_of(*pair) for pair in pairs], np.int64)[index]

    def distinct(self, values: np.ndarray) -> tuple[list[tuple[str, str]], list[int]]:
        """The distinct pairs of POS and features, "" where unknown, and each token's pair."""
        places: dict[tuple[int, int], int] = {}
        index = [places.setdefault((pos, key), len(places)) for pos, key in values.tolist()]
        strings, morphology = self.vocab.strings, self.vocab.morphology
        return [(strings[pos], morphology.get(key)) for pos, key in places], index

    def _preset_tags(self, tokens: DocTokens, scheme: Scheme) -> tuple[np.ndarray, np.ndarray]:
        tags, breaks = super()._preset_tags(tokens, scheme)
        if self.cfg["overwrite"] or not tokens.values.any():
            return tags, breaks
        return self.encode(tokens.values[tokens.kept], scheme), breaks

    def _annotate(self, tokens: DocTokens, prediction: Prediction) -> None:
        kept, scores, values = tokens.kept, prediction.scores, np.empty_like(tokens.values)
        values[:] = np.array([UD_TAGS["SPACE"], self.vocab.morphology.add(NO_FEATURES)], np.uint64)
        values[kept] = self._ids[prediction.spans.labels]
        if not self.cfg["overwrite"]:
            values = np.where(tokens.values != 0, tokens.values, values)
            ours = tokens.values[kept, 1] == 0
            kept, scores = kept[ours], scores[ours]
        # With no POS in the training data, another component's stays.
        values[:, 0] = np.where(values[:, 0] == 0, tokens.values[:, 0], values[:, 0])
        tokens.write(self.attributes, values)
        set_extension(tokens, "morph_score", scores.tolist(), kept)
