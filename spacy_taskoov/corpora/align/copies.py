"""Texts with spans, read together to find how their offsets count and which of them are copies.

Annotation tools export a text once for each pass, member or annotation, often with no spans. Read
alone, such a copy would teach that its entities are O. The records wait in a temporary file, so
memory holds only a few numbers for each.
"""

import pickle
import tempfile
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import IO

import numpy as np

from spacy_taskoov.corpora.align.offsets import Counting, OffsetSample, place_spans
from spacy_taskoov.corpora.findings import Findings, quote
from spacy_taskoov.corpora.options import ReadOptions
from spacy_taskoov.corpora.records import Entity, Record

_Copy = tuple[Record, Counting]


def merge_duplicate_records(
    records: Iterable[Record], options: ReadOptions, findings: Findings
) -> Iterator[Record]:
    """Each text once, at its first copy's place, with the entities of all its copies.

    Sentences with a tag for each token pass unchanged: a corpus may well repeat one.
    """
    with tempfile.TemporaryFile() as file:
        spool = _Spool(file)
        countings: list[Counting] = []  # One for each file.
        for _, of_one_file in groupby(records, attrgetter("source")):
            sample = OffsetSample()
            for record in of_one_file:
                if record.standoff is None and not spool.keys:
                    yield record
                else:
                    sample.add(record)
                    spool.add(record, len(countings))
            countings.append(sample.best_counting(options, findings))
        starts_document = False  # Carried over the records that are dropped.
        for number, group in enumerate(spool.groups()):
            loaded = [spool[i] for i in group or [number]]
            starts_document |= loaded[0][0].starts_document
            if not group:
                continue
            copies = [(copy, countings[file_number]) for copy, file_number in loaded]
            record = _merge(copies, options, findings)
            if record.left_out is None:
                record.starts_document, starts_document = starts_document, False
            yield record


class _Spool:
    """Records in a file, each with a key that its copies share."""

    def __init__(self, file: IO[bytes]) -> None:
        self.keys = array("q")
        self._file, self._offsets = file, array("q")
        self._position = 0  # In its document.

    def add(self, record: Record, file_number: int) -> None:
        self._offsets.append(self._file.tell())
        pickle.dump((record, file_number), self._file)
        # A document may repeat a sentence. There, a copy also has the same id or position.
        self._position = 0 if record.starts_document else self._position + 1
        place = None
        if record.document_id is not None or self._position:
            name = (record.extra or {}).get("_input_hash", record.id)
            is_own = name not in (None, record.document_id)
            place = (record.document_id, str(name) if is_own else self._position)
        self.keys.append(hash((record.text, place) if record.standoff else len(self.keys)))

    def __getitem__(self, number: int) -> tuple[Record, int]:
        self._file.seek(self._offsets[number])
        return pickle.load(self._file)

    def groups(self) -> Iterator[list[int]]:
        """For each record, its own number and its copies', or none if it is a later copy."""
        keys = np.asarray(self.keys)
        order = keys.argsort(kind="stable")
        starts = keys.searchsorted(keys, "left", order)
        ends = keys.searchsorted(keys, "right", order)
        for number, (start, end) in enumerate(zip(starts, ends, strict=True)):
            yield order[start:end].tolist() if order[start] == number else []


def _merge(copies: Sequence[_Copy], options: ReadOptions, findings: Findings) -> Record:
    copies = _reviews_or_all(copies, findings)
    done = [copy for copy in copies if copy[0].left_out is None]
    for record, _ in copies:
        if record.left_out is not None:
            findings.note(record.left_out, record.place)
    if len(done) > 1:
        done = _latest_revisions(done, findings)
        _drop_predictions([record for record, _ in done], findings)
    complete = False
    for record, counting in done:
        place_spans(record, counting, options, findings)
        complete |= record.standoff is None or record.standoff.complete
    merged = (done or copies)[0][0]
    if len(done) > 1:
        records = [record for record, _ in done]
        findings.note("Texts with several copies, merged", merged.place, f"{len(done)} copies")
        merged.entities = _combined_entities(records, options, findings)
        merged.words = next((record.words for record in records if record.words), None)
    if not complete:
        merged.entities.append(Entity(0, len(merged.text or ""), None))
    merged.standoff = None
    return merged


def _reviews_or_all(copies: Sequence[_Copy], findings: Findings) -> Sequence[_Copy]:
    """Prodigy's reviews of a text, or all its copies if it has none."""
    reviews = [copy for copy in copies if copy[0].standoff and copy[0].standoff.is_review]
    if 0 < len(reviews) < len(copies):
        findings.note("Texts with a review, which alone was read", reviews[0][0].place)
    return reviews or copies


def _drop_predictions(copies: Sequence[Record], findings: Findings) -> None:
    """doccano exports our imported spans as their uploader's, which is usually `admin`.

    Where several members have spans, one that may be ours needs a second member who has it too.
    """
    with_spans = [(r, r.standoff) for r in copies if r.standoff and r.standoff.spans]
    if len(with_spans) < 2 or not with_spans[0][1].is_prelabelled:
        return
    holders = Counter(span[:3] for _, standoff in with_spans for span in set(standoff.spans))
    admin = next((record for record, _ in with_spans if Path(record.source).stem == "admin"), None)
    for record, standoff in with_spans:
        for span in [span for span in standoff.spans if holders[span[:3]] == 1]:
            spelt = f"{span.start}-{span.end}:{span.label}"
            is_ours = record is admin if admin else None  # None: it could be anyone's.
            if standoff.predicted is not None:
                is_ours = f" {spelt} " in f" {standoff.predicted} "
            if is_ours is not False:
                findings.note(
                    "Spans that may be our own predictions, left out", record.place, spelt
                )
                standoff.spans.remove(span)
            if is_ours is None:
                standoff.spans.append(span._replace(label=None))


def _latest_revisions(copies: Sequence[_Copy], findings: Findings) -> list[_Copy]:
    """Of the annotations of one Label Studio task, the last revision alone counts."""
    tasks: dict[object, list[tuple[str, int]]] = {}
    for i, (record, _) in enumerate(copies):
        revision = record.standoff.revision if record.standoff else ""
        tasks.setdefault((record.id,) if revision else i, []).append((revision, i))
    if len(tasks) < len(copies):
        kind = "Tasks with several annotations, of which the ground truth or the latest was read"
        findings.note(kind, copies[0][0].place)
    return [copies[max(revisions)[1]] for revisions in tasks.values()]


def _combined_entities(
    copies: Sequence[Record], options: ReadOptions, findings: Findings
) -> list[Entity]:
    """Every copy's entities. Where they overlap and no one copy has them all, none is known.

    If the task's spans may overlap, only those of one label can conflict.
    """
    may_overlap = options.target is not None and options.target.spans_key is not None
    text = copies[0].text or ""
    holders: dict[Entity, set[int]] = {}
    for i, record in enumerate(copies):
        for entity in record.entities:
            holders.setdefault(entity.trimmed(text), set()).add(i)
    clusters: list[list[Entity]] = []
    reach = ("", 0)
    known = [(e.label if may_overlap else "", e) for e in holders if e.label is not None]
    for kind, entity in sorted(known):
        if not clusters or (kind, entity.start) >= reach:
            clusters.append([])
        clusters[-1].append(entity)
        reach = max(reach, (kind, entity.end))
    entities = [entity for entity in holders if entity.label is None]
    for cluster in clusters:
        if set.intersection(*map(holders.__getitem__, cluster)):
            entities += cluster
            continue
        sides = (
            f"{e.label} {quote(text[e.start : e.end])} ({copies[min(holders[e])].place})"
            for e in cluster[:4]
        )
        findings.note("Spans on which copies conflict, left unlabelled", " against ".join(sides))
        entities += (entity._replace(label=None) for entity in cluster)
    return entities
