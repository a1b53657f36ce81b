"""Spans that may overlap, in `doc.spans`."""

from typing import Any

import numpy as np
from spacy.tokens import Doc, Span, SpanGroup
from spacy.vocab import Vocab

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.models.tokens import DocTokens
from spacy_taskoov.pipeline.writers.base import Writer
from spacy_taskoov.runtime.predictor import Prediction


class SpanWriter(Writer):
    """Replaces `doc.spans[spans_key]`. The scores go in that group's `attrs["scores"]`."""

    def __init__(self, vocab: Vocab, name: str, cfg: dict[str, Any]) -> None:
        super().__init__(vocab, name, cfg)
        if not isinstance(key := cfg["spans_key"], str) or not key:
            raise TaskoovError(f"spans_key is {key!r}; expected a name such as 'sc'.")

    def write_empty(self, doc: Doc) -> None:
        self._write_group(doc, [], np.zeros(0, np.float32))

    def _annotate(self, tokens: DocTokens, prediction: Prediction) -> None:
        spans, sure = prediction.spans, prediction.scores >= self.cfg["threshold"]
        starts, stops = tokens.kept[spans.starts[sure]], tokens.kept[spans.stops[sure] - 1] + 1
        offsets, labels = tokens.offsets[tokens.owners(starts)], self.labels
        rows = np.column_stack([starts - offsets, stops - offsets, spans.labels[sure]]).tolist()
        scores = prediction.scores[sure].astype(np.float32)
        edges = np.searchsorted(starts, tokens.offsets).tolist()
        for doc, first, last in zip(tokens.docs, edges, edges[1:], strict=False):
            found = [Span(doc, start, stop, labels[i]) for start, stop, i in rows[first:last]]
            self._write_group(doc, found, scores[first:last])

    def _write_group(self, doc: Doc, spans: list[Span], scores: np.ndarray) -> None:
        key = self.cfg["spans_key"]
        doc.spans[key] = SpanGroup(doc, name=key, attrs={"scores": scores}, spans=spans)
