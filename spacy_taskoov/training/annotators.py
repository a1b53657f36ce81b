"""Labelling raw text with a slow pipeline, and taking the labels in doubt out again."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from spacy.attrs import ENT_IOB, ENT_TYPE, IDS, IDX, MORPH, ORTH, POS, SENT_START, TAG
from spacy.language import Language
from spacy.tokens import Doc
from tqdm.auto import tqdm

from spacy_taskoov.corpora import Record
from spacy_taskoov.corpora.docs import (
    INSIDE,
    MISSING,
    OUTSIDE,
    known_spaces,
    make_doc,
)
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.models.span_groups import (
    Row,
    covered,
    read_spans,
    unknown_stretches,
    write_spans,
)
from spacy_taskoov.pipeline.extensions import entity_score, tag_score
from spacy_taskoov.report.labels import read_labels
from spacy_taskoov.tasks import get_task
from spacy_taskoov.text.words import shape

_BATCH_DOCS = 32
_TRIAL_TOKENS = 2_000
_FEW_MENTIONS = 2
_LIKELY = "Tokens outside entities left unlabelled, as they look like entities"


class Annotator:
    """Labels text in the gold data's terms. `counts` says what it kept and what it left open."""

    def __init__(self, nlp: Language, task: str, gold: Sequence[Doc], threshold: float) -> None:
        self._nlp, self._task, self._gold, self._threshold = nlp, get_task(task), gold, threshold
        self.counts: Counter[str] = Counter()
        self._find_labels()

    def _find_labels(self) -> None:
        column, gold = self._task.label_attribute, self._gold
        self._labels = {label for doc in gold for label in doc.to_array(column).tolist()} - {0}
        self._upos = any(doc.has_annotation("POS") for doc in gold)
        self._source = self._matching_attribute(column)

    def label(self, text: Sequence[list[Record]]) -> list[Doc]:
        unlabelled = (make_doc(self._nlp.vocab, sentences, None) for sentences in text)
        docs = self._nlp.pipe(unlabelled, batch_size=_BATCH_DOCS)
        shown = tqdm(docs, "Labelling", len(text), leave=False, disable=None, unit=" documents")
        return self._sure_labels(shown)

    def _sure_labels(self, docs: Iterable[Doc]) -> list[Doc]:
        if self._task.has_features:
            return [self._sure_features(doc) for doc in docs]
        if not self._task.labels_spans:
            return [self._sure_tags(doc) for doc in docs]
        found = [self._sure_entities(doc) for doc in docs]
        self.counts[_LIKELY] = open_likely_entities(found, self._gold)
        return found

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


class SpanAnnotator(Annotator):
    """For spans that may overlap, from the group "sc" or else the pipeline's first."""

    def _find_labels(self) -> None:
        self._key = self._task.spans_key or ""
        self._labels = {span.label for doc in self._gold for span in doc.spans[self._key]}
        theirs = {label for labels in self._nlp.pipe_labels.values() for label in labels}
        if theirs and self._labels.isdisjoint(map(self._nlp.vocab.strings.as_int, theirs)):
            raise TaskoovError(
                f"The pipeline's labels, such as {min(theirs)!r}, are not those of TRAIN. Check "
                "--column, or train the pipeline on TRAIN first."
            )

    def _sure_labels(self, docs: Iterable[Doc]) -> list[Doc]:
        found = [self._sure_spans(doc) for doc in docs]
        doubts = _likely_entities(found, self._gold, self._iob)
        for doc, flags in zip(found, doubts, strict=True):
            write_spans(doc, self._key, read_spans(doc, self._key) + unknown_stretches(flags))
            self.counts[_LIKELY] += int(flags.sum())
        return found

    def _sure_spans(self, doc: Doc) -> Doc:
        rows: list[Row] = []
        for start, stop, label, score in read_labels(doc, self._task, self._task.score_prefixes[0]):
            is_sure = self._is_sure(doc.vocab.strings.as_int(label), score, "Spans")
            rows.append((start, stop, label if is_sure else None))
        return write_spans(
            _relabelled(doc, [], np.zeros((len(doc), 0), np.uint64)), self._key, rows
        )

    def _iob(self, doc: Doc) -> np.ndarray:
        rows = read_spans(doc, self._key)
        flags = [covered(rows, len(doc), known=known) for known in (True, False)]
        return np.select(flags, [INSIDE, MISSING], OUTSIDE).astype(np.uint64)


def open_likely_entities(docs: Sequence[Doc], gold: Sequence[Doc]) -> int:
    """Unlabel each O that may be a missed entity, and return how many there were."""
    doubts = _likely_entities(docs, gold, lambda doc: doc.to_array(ENT_IOB))
    for doc, flags in zip(docs, doubts, strict=True):
        if flags.any():
            iob = np.where(flags, np.uint64(MISSING), doc.to_array(ENT_IOB))
            doc.from_array([ENT_IOB], iob)  # type: ignore[arg-type]
    return sum(int(flags.sum()) for flags in doubts)


def _likely_entities(
    docs: Sequence[Doc], gold: Sequence[Doc], iob: Callable[[Doc], np.ndarray]
) -> list[np.ndarray]:
    """For each of `docs`, [tokens] flags: is this an O that may be a missed entity?

    No pipeline scores its O. So one is doubted if the other tokens that are spelled the same are
    mostly not O, or with too few of those, if the rare words of its shape are mostly not O.
    """
    everything = [*docs, *gold]
    table = np.concatenate([doc.to_array([ORTH, ENT_IOB, SENT_START]) for doc in everything])
    table[:, 1] = np.concatenate([*map(iob, everything)])
    sizes = [len(doc) for doc in everything]
    ours, outside = sum(sizes[: len(docs)]), table[:, 1] == OUTSIDE
    counted = (table[:, 1] != MISSING) | (np.arange(len(table)) < ours)  # A doubted entity counts.
    orths, firsts, words = np.unique(table[:, 0], return_index=True, return_inverse=True)
    owners = np.searchsorted(np.cumsum(sizes), firsts, side="right").tolist()
    texts = (everything[i].vocab.strings[o] for i, o in zip(owners, orths.tolist(), strict=True))
    shapes = 2 * np.unique([*map(shape, texts)], return_inverse=True)[1][words] + (table[:, 2] == 1)

    def others(groups: np.ndarray, among: np.ndarray) -> np.ndarray:
        """[tokens]: how many other tokens of its group are `among` these."""
        return np.bincount(groups, among & counted)[groups] - (among & counted)

    mentions = others(words, counted)
    rare = mentions < _FEW_MENTIONS
    by_word = 2 * others(words, ~outside) > mentions
    by_shape = 2 * others(shapes, rare & ~outside) > others(shapes, rare)
    doubted = (outside & (by_word | (rare & by_shape)))[:ours]
    return np.split(doubted, np.cumsum(sizes[: len(docs)]))[:-1]


def _relabelled(doc: Doc, attributes: list[int], values: np.ndarray) -> Doc:
    """The Doc's tokens and sentences with these values, and none of the pipeline's vectors."""
    bare = Doc(doc.vocab, words=doc.to_array(ORTH).tolist(), spaces=known_spaces(doc))
    table = np.column_stack([doc.to_array(SENT_START), values])
    return bare.from_array([SENT_START, *attributes], table)  # type: ignore[arg-type]
