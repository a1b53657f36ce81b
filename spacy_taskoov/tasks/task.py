"""What a task says about itself, so that no other code has to ask for its name."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from spacy_taskoov.text.morphology import split_label
from spacy_taskoov.text.schemes import Scheme


@dataclass(frozen=True, kw_only=True)
class Task:
    """A kind of labelling. No field has a default, so a new task has to answer every question."""

    name: str  # As in `--task`.
    component: str  # Its name in a pipeline that we build. The factory is `taskoov_<component>`.
    items: str  # What messages call the things that it labels.
    labels_spans: bool  # Do labels lie on stretches of tokens? If not, every token has one.
    has_features: bool  # Is a label a set of morphological features, with the POS beside it?
    spans_key: str | None  # If its spans may overlap: the group of `doc.spans` in gold Docs.
    scheme: type[Scheme]
    attributes: tuple[str, ...]  # The token attributes that gold Docs hold.
    label_attribute: str  # The one of those that holds the label.
    score_prefixes: tuple[str, ...]  # How its score keys can start. The first is the usual one.
    measures: tuple[str, ...]  # How its score keys end. The last is the main one.
    column_names: str  # What files call a column of its labels, best first, between spaces.
    treebank_column: str | None  # The CoNLL-U column of its labels. None: look for entity tags.
    least_known: float  # A file fits a model if the model knows more than this share of its labels.

    @property
    def factory(self) -> str:
        return f"taskoov_{self.component}"

    @property
    def prefix(self) -> str:
        """How its score keys usually start."""
        return self.score_prefixes[0]

    @property
    def metric(self) -> str:
        """What a sentence calls its main score."""
        return "F1" if self.labels_spans else "accuracy"

    def score_key(self, prefix: str, subset: str = "", measure: str | None = None) -> str:
        """By default the main score of all words. `subset` may be "iv", "oov" or "unseen"."""
        return "_".join(filter(None, [prefix, subset, measure or self.measures[-1]]))

    def written_labels(self, labels: Iterable[str]) -> set[str]:
        """What a component with these labels can write to `label_attribute`."""
        return {split_label(label)[1] if self.has_features else label for label in labels}

    def labels_fit(self, found: Sequence[object], known: Collection[object]) -> bool:
        """Are these labels, one for each labelled token, from the same set as the `known` ones?"""
        return sum(label in known for label in found) > self.least_known * len(found)
