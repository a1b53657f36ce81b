"""What the writers of all tasks share."""

from collections.abc import Sequence
from itertools import repeat
from typing import Any

import numpy as np
from spacy.tokens import Doc
from spacy.vocab import Vocab

from spacy_taskoov.errors import check_integer, check_number
from spacy_taskoov.models.tokens import DocTokens
from spacy_taskoov.pipeline.extensions import (
    register_extensions,
    set_expected_errors,
    set_extension,
)
from spacy_taskoov.runtime.batch import Batch
from spacy_taskoov.runtime.predictor import Prediction
from spacy_taskoov.text.layout import Layout
from spacy_taskoov.text.schemes import FREE, OUTSIDE, BiluoScheme, Scheme

# The settings that overrule a network's stored `Decoding`, with their checks and ranges.
_CHOICES: dict[str, tuple[Any, ...]] = {
    "replace_below": (check_integer, 0),
    "mention_weight": (check_number, 0, 20),
    "recall_bias": (check_number, -20, 20),
}

register_extensions()


class Writer:
    """Turns Docs into a batch to label, and writes the predicted labels to those Docs.

    `cfg` holds the component's settings for prediction. It is read at each call.
    """

    attributes: tuple[int, ...] = ()  # The token attributes that it writes.

    def __init__(self, vocab: Vocab, name: str, cfg: dict[str, Any]) -> None:
        self.vocab, self.name, self.cfg = vocab, name, cfg
        self.labels: Sequence[str] = ()
        self._ids: np.ndarray = np.zeros(0, np.uint64)  # Of the labels, in the StringStore.
        for key, (check, *limits) in _CHOICES.items():
            if cfg.get(key) is not None:
                check(key, cfg[key], *limits)
        check_number("threshold", cfg.get("threshold", 0), 0, 1)

    def choices(self) -> dict[str, Any]:
        """The arguments of `Decoding.overruled`."""
        return {key: self.cfg.get(key) for key in _CHOICES}

    def use_labels(self, labels: Sequence[str]) -> None:
        """Store the labels' strings now: one that is first added in a memory zone is freed."""
        self._ids = np.array([self._keep_string(label) for label in labels], np.uint64)
        self.labels = labels

    def read(self, docs: Sequence[Doc], scheme: Scheme, layout: Layout) -> tuple[DocTokens, Batch]:
        """The Docs' tokens, and those as a batch with the tags that are already set."""
        tokens = DocTokens(docs, self.attributes, layout=layout)
        has_items = tokens.has_layout and isinstance(scheme, BiluoScheme)
        commas = tokens.join_items() if has_items else None
        tags, breaks = self._preset_tags(tokens, scheme)
        if commas is not None:
            tags[commas] = np.where(tags[commas] == FREE, OUTSIDE, tags[commas])
        return tokens, tokens.batch(tokens.sentence_starts | breaks, tags, scheme.continues(tags))

    def write(self, tokens: DocTokens, prediction: Prediction) -> None:
        rare = tokens.kept[prediction.rare]
        set_extension(tokens, "is_rare", repeat(True), rare)
        if prediction.errors is not None:
            set_expected_errors(tokens, self.name, prediction.errors)
        self._annotate(tokens, prediction)

    def write_empty(self, doc: Doc) -> None:
        """Annotate a Doc that has no tokens."""

    def _keep_string(self, string: str) -> int:
        return self.vocab.strings.add(string, allow_transient=False)  # type: ignore[call-arg]

    def _preset_tags(self, tokens: DocTokens, scheme: Scheme) -> tuple[np.ndarray, np.ndarray]:
        """[kept tokens] tag ids or FREE, and [all tokens] places that no span may cross."""
        return scheme.free(len(tokens.kept)), np.zeros(len(tokens), bool)

    def _annotate(self, tokens: DocTokens, prediction: Prediction) -> None:
        raise NotImplementedError


def label_indices(ids: np.ndarray, scheme: Scheme, vocab: Vocab) -> np.ndarray:
    """The place of each string id among the scheme's labels, or FREE."""
    (distinct, index), strings = np.unique(ids, return_inverse=True), vocab.strings
    labels = [key in strings and strings[key] or "" for key in distinct.tolist()]
    return np.array([scheme.places.get(label, FREE) for label in labels], np.int64)[index]
