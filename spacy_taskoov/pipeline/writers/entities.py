"""Entities in `doc.ents`."""

import numpy as np
from spacy.attrs import ENT_IOB, ENT_TYPE

from spacy_taskoov.models.tokens import DocTokens
from spacy_taskoov.pipeline.extensions import set_extension
from spacy_taskoov.pipeline.writers.base import Writer, label_indices
from spacy_taskoov.runtime.predictor import Prediction
from spacy_taskoov.text.schemes import FREE, BiluoScheme, Scheme

MISSING, INSIDE, OUTSIDE, BEGIN = range(4)  # spaCy's values of ENT_IOB.


class EntityWriter(Writer):
    """Writes around any entities and blocked tokens that are already there."""

    attributes = (ENT_IOB, ENT_TYPE)

    def encode(
        self, tokens: DocTokens, values: np.ndarray, scheme: Scheme
    ) -> tuple[np.ndarray, np.ndarray]:
        """[kept] tag ids, with O for labels that the scheme lacks, and [kept] label indices."""
        labels = label_indices(values[tokens.kept, 1], scheme, self.vocab)
        return BiluoScheme.encode(labels, tokens.opens(values[:, 0] == BEGIN)), labels

    def _preset_tags(self, tokens: DocTokens, scheme: Scheme) -> tuple[np.ndarray, np.ndarray]:
        """A preset O may be changed, since rulers set O on every token that they do not match."""
        preset = _is_preset(tokens)
        if not preset.any():
            return np.full(len(tokens.kept), FREE), preset
        tags = np.where(preset[tokens.kept], self.encode(tokens, tokens.values, scheme)[0], FREE)
        preset[tokens.kept] = False  # What is left is whitespace, which the model cannot see.
        return tags, preset

    def _annotate(self, tokens: DocTokens, prediction: Prediction) -> None:
        spans, preset = prediction.spans, _is_preset(tokens)
        firsts, lasts = tokens.kept[spans.starts], tokens.kept[spans.stops - 1]
        new = ~preset[firsts] & (prediction.scores >= self.cfg["threshold"])
        firsts, lasts = firsts[new], lasts[new]
        sizes, values = lasts - firsts + 1, np.zeros(tokens.values.shape, np.uint64)
        inside = (firsts - sizes.cumsum() + sizes).repeat(sizes)
        inside += np.arange(len(inside))
        iob, types = values.T
        iob[:], iob[inside], iob[firsts] = OUTSIDE, INSIDE, BEGIN
        types[inside] = self._ids[spans.labels[new]].repeat(sizes)
        values[preset] = tokens.values[preset]
        tokens.write(self.attributes, values)
        set_extension(tokens, "ent_score", prediction.scores[new].tolist(), firsts, lasts)


def _is_preset(tokens: DocTokens) -> np.ndarray:
    """[all tokens]: is the token blocked, or in an entity?"""
    return (tokens.values[:, 0] & 1).astype(bool)
