"""Moved to pipeline/labels.py."""

from spacy_taskoov.pipeline.labels import Label, read_labels, spans_key

__all__ = ["Label", "read_labels", "spans_key"]
