"""Another pipeline as the annotator, with the labels in doubt taken out again."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from time import monotonic

import numpy as np
from spacy.attrs import ENT_IOB, ENT_TYPE, IDS, IDX, MORPH, ORTH, POS, TAG
from spacy.language import Language
from spacy.tokens import Doc
from tqdm.auto import tqdm

from spacy_taskoov.annotators.base import Annotator, labelling_deadline, tagged
from spacy_taskoov.annotators.phrases import numbered
from spacy_taskoov.corpora.docs import MISSING
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.models.span_groups import Row, write_spans
from spacy_taskoov.nn.labelled_text import LabelledText
from spacy_taskoov.pipeline.extensions import entity_score, tag_score
from spacy_taskoov.pipeline.labeller import Labeller
from spacy_taskoov.pipeline.labels import read_labels
from spacy_taskoov.runtime.batch import Batch
from spacy_taskoov.tasks import get_task
from spacy_taskoov.text.identity import text_id
from spacy_taskoov.text.nesting import innermost
from spacy_taskoov.text.schemes import FREE, OUTSIDE
from spacy_taskoov.text.words import shape

_BATCH_DOCS = 128
_TRIAL_TOKENS = 2_000
_FEW_MENTIONS = 2
_LIKELY = "Tokens outside entities left unlabelled, as they look like entities"


class PipelineAnnotator(Annotator):
    """Labels text in the gold data's terms. `counts` says what it kept and what it left open."""

    def __init__(
        self,
        nlp: Language,
        task: str,
        gold: Sequence[Doc],
        threshold: float,
        max_minutes: float | None = None,
        say: Callable[..., None] | None = None,
    ) -> None:
        self._nlp, self._task, self._gold, self._threshold = nlp, get_task(task), gold, threshold
        self._deadline, self._say = labelling_deadline(max_minutes), say
        self.counts: Counter[str] = Counter()
        self._labelled: dict[int, Doc] = {}  # By the sentence's id. Short runs use them again.
        self._find_labels()

    def label(
        self,
        labeller: Labeller,
        text: Sequence[list[str]],
        gold: Sequence[Doc],
        unseen: Sequence[Doc],
    ) -> LabelledText:
        if is_first := not self._labelled:
            self._run_pipeline(text, labeller)
        found = (self._labelled.get(text_id(words)) for words in text)
        batch = tagged(labeller, [doc for doc in found if doc])
        if self._task.labels_spans and len(batch):
            is_doubted = likely_entities(batch, tagged(labeller, gold))
            batch = replace(batch, tags=np.where(is_doubted, FREE, batch.tags.T).T)
            self.counts[_LIKELY] = int(is_doubted.sum())
        if is_first and self._say:
            counts = (f"{kind}: {count:,}" for kind, count in sorted(self.counts.items()))
            self._say(f"Model-labelled text: {len(batch):,} tokens.", *counts)
        return LabelledText(batch, labeller.network.scheme)

    def closing_lines(self, labeller: Labeller) -> list[str]:
        return ["If the given pipeline had learned the scored sentences, expect less on new text."]

    def _run_pipeline(self, text: Sequence[list[str]], labeller: Labeller) -> None:
        unlabelled = (Doc(self._nlp.vocab, words) for words in text)
        docs = self._nlp.pipe(unlabelled, batch_size=_BATCH_DOCS)
        shown = tqdm(docs, "Labelling", len(text), leave=False, disable=None if self._say else True)
        for words, doc in zip(text, shown, strict=True):
            self._labelled[text_id(words)] = self._sure_labels(doc, labeller)
            if monotonic() > self._deadline:
                break
        del self._nlp  # Its memory is needed for training.

    def _find_labels(self) -> None:
        column, gold = self._task.label_attribute, self._gold
        self._labels = {label for doc in gold for label in doc.to_array(column).tolist()} - {0}
        self._upos = any(doc.has_annotation("POS") for doc in gold)
        self._source = self._matching_attribute(column)

    def _sure_labels(self, doc: Doc, labeller: Labeller) -> Doc:
        if self._task.has_features:
            return self._sure_features(doc)
        return self._sure_entities(doc) if self._task.labels_spans else self._sure_tags(doc)

    def _matching_attribute(self, column: str) -> int:
        """Try the pipeline on gold text, to find where it writes the labels that the gold has."""
        sample, tokens = [], 0
        for doc in self._gold:
            if tokens < _TRIAL_TOKENS and (places := doc.to_array(column).nonzero()[0]).size:
                span = doc[max(0, int(places[0]) - 50) : int(places[0]) + _TRIAL_TOKENS]
                sample.append(Doc(self._nlp.vocab, words=[token.text for token in span]))
                tokens += len(span)
        choices = [TAG, POS] if column == "TAG" else [IDS[column]]
        given = np.vstack([doc.to_array([ORTH, *choices])[:, 1:] for doc in self._nlp.pipe(sample)])
        known = np.isin(given, np.array(list(self._labels), np.uint64)).sum(axis=0)
        if given.any() and not self._task.labels_fit(
            given[:, known.argmax()].tolist(), self._labels
        ):
            theirs = self._nlp.vocab.strings[int(given[given != 0][0])]
            ours = sorted(self._gold[0].vocab.strings[label] for label in self._labels)
            raise TaskoovError(
                f"The pipeline's labels, such as {theirs!r}, are not those of TRAIN, such as "
                f"{ours[0]!r}. Check --column, or train the pipeline on TRAIN first."
            )
        return choices[int(known.argmax())]

    def _is_sure(self, label: int, score: float | None, items: str) -> bool:
        if label not in self._labels:
            outcome = "left unlabelled, as TRAIN lacks their label"
        elif score is None:
            outcome = "kept unchecked, as the pipeline gives them no score"
        else:
            outcome = "kept" if score >= self._threshold else "left unlabelled, for a low score"
        self.counts[f"{items} {outcome}"] += 1
        return outcome.startswith("kept")

    def _sure_entities(self, doc: Doc) -> Doc:
        values = doc.to_array([ENT_IOB, ENT_TYPE])
        for span in doc.ents:
            score = entity_score(doc, span.start_char, span.end_char)
            if not self._is_sure(span.label, score, "Entities"):
                values[span.start : span.end] = MISSING, 0
        return _relabelled(doc, [ENT_IOB, ENT_TYPE], values)

    def _sure_features(self, doc: Doc) -> Doc:
        values = doc.to_array([POS, MORPH])
        for i, (features, start) in enumerate(doc.to_array([MORPH, IDX]).tolist()):
            if not self._is_sure(features, tag_score(doc, start, "morph"), "Feature sets"):
                values[i] = 0
        values[:, 0] *= self._upos
        return _relabelled(doc, [POS, MORPH], values)

    def _sure_tags(self, doc: Doc) -> Doc:
        rows = doc.to_array([self._source, IDX]).tolist()
        tags = [tag * self._is_sure(tag, tag_score(doc, start), "Tags") for tag, start in rows]
        attributes = [TAG, POS] if self._upos else [TAG]
        return _relabelled(doc, attributes, np.array([tags] * len(attributes), np.uint64).T.copy())


class SpanAnnotator(PipelineAnnotator):
    """For spans that may overlap, from the group "sc" or else the pipeline's first."""

    def _find_labels(self) -> None:
        key = self._task.spans_key or ""
        self._labels = {span.label for doc in self._gold for span in doc.spans[key]}
        theirs = {label for labels in self._nlp.pipe_labels.values() for label in labels}
        if theirs and self._labels.isdisjoint(map(self._nlp.vocab.strings.as_int, theirs)):
            raise TaskoovError(
                f"The pipeline's labels, such as {min(theirs)!r}, are not those of TRAIN. Check "
                "--column, or train the pipeline on TRAIN first."
            )

    def _sure_labels(self, doc: Doc, labeller: Labeller) -> Doc:
        rows: list[Row] = []
        for start, stop, label, score in read_labels(doc, self._task):
            is_sure = self._is_sure(doc.vocab.strings.as_int(label), score, "Spans")
            rows.append((start, stop, label if is_sure else None))
        return write_spans(_bare(doc), labeller.cfg["spans_key"], rows)


def likely_entities(text: Batch, gold: Batch) -> np.ndarray:
    """[text tokens] flags: is this an O that may be a missed entity?

    No pipeline scores its O. So one is doubted if the other tokens that are spelled the same are
    mostly not O, or with too few of those, if the rare words of its shape are mostly not O.
    """
    spelled = [*text.words, *gold.words]
    index = np.append(text.index, gold.index + len(text.words))
    tags, lengths = (
        innermost(np.concatenate([text.tags, gold.tags])),
        np.append(text.lengths, gold.lengths),
    )
    outside = tags == OUTSIDE
    counted = (tags != FREE) | (np.arange(len(tags)) < len(text))  # A doubted entity counts.
    words = numbered(spelled)[index]
    shapes = 2 * numbered(map(shape, spelled))[index]
    shapes[lengths.cumsum() - lengths] += 1

    def others(groups: np.ndarray, among: np.ndarray) -> np.ndarray:
        """[tokens]: how many other tokens of its group are `among` these."""
        return np.bincount(groups, among & counted)[groups] - (among & counted)

    mentions = others(words, counted)
    rare = mentions < _FEW_MENTIONS
    by_word = 2 * others(words, ~outside) > mentions
    by_shape = 2 * others(shapes, rare & ~outside) > others(shapes, rare)
    return (outside & (by_word | (rare & by_shape)))[: len(text)]


def _relabelled(doc: Doc, attributes: list[int], values: np.ndarray) -> Doc:
    return _bare(doc).from_array(attributes, values)  # type: ignore[arg-type]


def _bare(doc: Doc) -> Doc:
    """The Doc's tokens, with none of the pipeline's labels and vectors."""
    return Doc(doc.vocab, words=doc.to_array(ORTH).tolist())
