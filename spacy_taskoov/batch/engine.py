"""One loaded pipeline, turning chunks into results without growing."""

import json
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from hashlib import file_digest, sha256
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from typing import Any

from spacy.tokens import Token
from spacy.util import get_package_path, is_package

from spacy_taskoov.batch.chunks import unpack
from spacy_taskoov.batch.job import NAMES, Tagged, TaggingJob
from spacy_taskoov.batch.mentions import find_names
from spacy_taskoov.batch.most_uncertain import Candidate
from spacy_taskoov.batch.passages import Document, make_documents
from spacy_taskoov.batch.results import serialize
from spacy_taskoov.corpora import Record
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.files import best_or_itself
from spacy_taskoov.models.devices import using_gpu
from spacy_taskoov.pipeline.extensions import expected_errors
from spacy_taskoov.pipeline.layers import find_layers
from spacy_taskoov.pipeline.loading import find_labellers
from spacy_taskoov.pipeline.pooled_memory import PooledMemory
from spacy_taskoov.pipeline.prediction_settings import with_settings, without_effect

_BATCH_TOKENS = 10_000
_RESULTS_VERSION = "0.1.2"  # Changing it makes all shards out of date.
# Inside a memory zone the tokenizer caches nothing, and every new word is made again in each chunk.
# So the first chunks run outside one, and their words stay.
_WARM_UP_TOKENS = 80_000


class Engine:
    def __init__(self, job: TaggingJob) -> None:
        self._job, self._fingerprint = job, _fingerprint(job)
        self._records = self._tokens = 0  # All that it has labelled.
        with using_gpu(job.gpu_id) as device:
            self._nlp = with_settings(job.model, job.overrides, job.threshold)
        self._gpu_id = job.gpu_id if device.type == "cuda" else -1
        if _fingerprint(job) != self._fingerprint:
            raise TaskoovError(
                f"{job.title}: changed while it was loaded. Wait until training ends."
            )
        self._notes = [f"Warning: {line}" for line in without_effect(self._nlp, job.overrides)]
        for name, component in self._nlp.pipeline:
            if isinstance(component, PooledMemory) and component.scope == "corpus":
                component.scope = "document"
                self._notes.append(
                    f"{name!r} runs with scope 'document', not 'corpus', so that the results do "
                    "not depend on how the input is divided."
                )
        with using_gpu(self._gpu_id):
            self._layers = find_layers(self._nlp, job.title)
        self._check_format()

    def describe(self) -> tuple[str, list[str]]:
        """The fingerprint that its results have, and lines for the user."""
        return self._fingerprint, self._notes

    def tag(self, payload: bytes) -> Tagged:
        """The data is in the job's format."""
        return self.tag_records(*unpack(payload))

    def tag_records(self, records: list[Record], faults: list[str]) -> Tagged:
        return self._label(
            records, faults, lambda docs: serialize(docs, self._layers, self._job.to)
        )

    def find_names(self, payload: bytes) -> Tagged:
        """The data is for `extract`."""
        return self._label(*unpack(payload), lambda docs: find_names(self._nlp, docs, self._layers))

    def rank(self, payload: bytes) -> Tagged:
        """The data is a `Candidate` for each record."""
        if not find_labellers(self._nlp):
            raise TaskoovError(
                "--most-uncertain needs a pipeline from taskoov train, since other components do "
                "not say how sure they are."
            )
        return self._label(*unpack(payload), lambda docs: [*chain(*map(_candidates, docs))])

    def _check_format(self) -> None:
        job, layers = self._job, self._layers
        if job.to == NAMES and not (layers.ents or layers.spans):
            raise TaskoovError(f"{job.title}: finds no entities or spans. For its tags, use tag.")
        if job.to == "conll" and layers.spans:
            cause = "--to conll has one tag for each token, so it cannot hold spans that overlap"
            is_ours = any(own.task.spans_key for own in find_labellers(self._nlp))
            if is_ours or not (layers.ents or layers.tags):
                raise TaskoovError(f"{job.title}: {cause}. Choose another format, such as jsonl.")
            self._notes.append(f"{cause}, and doc.spans is left out.")

    def _label(
        self, records: list[Record], faults: list[str], read: Callable[[Iterable[Document]], Any]
    ) -> Tagged:
        """`read` makes the data from the labelled Docs, which cannot leave the memory zone."""
        records_before, tokens_before = self._records, self._tokens
        zone = nullcontext() if self._tokens < _WARM_UP_TOKENS else self._nlp.memory_zone()
        with using_gpu(self._gpu_id), zone:  # Dask may run each chunk on another thread.
            data = read(self._labelled(make_documents(self._nlp, records, faults)))
        counts = self._records - records_before, self._tokens - tokens_before
        return Tagged(data, faults, *counts, self._fingerprint)

    def _labelled(self, documents: Iterable[Document]) -> Iterator[Document]:
        for batch in _batches(documents):
            docs = self._nlp.pipe([doc for doc, _ in batch], batch_size=len(batch))
            for doc, (_, passages) in zip(docs, batch, strict=True):
                self._records += len(passages)
                self._tokens += len(doc)
                yield Document(doc, passages)


def _candidates(document: Document) -> Iterator[Candidate]:
    doc, passages = document
    errors, starts = [0.0] * len(passages), [passage.start for passage in passages]
    tokens: list[list[Token]] = [[] for _ in passages]
    for offset, expected in expected_errors(doc):
        errors[bisect_right(starts, offset) - 1] += expected
    for token in doc:
        tokens[bisect_right(starts, token.idx) - 1].append(token)
    for passage, uncertainty, own in zip(passages, errors, tokens, strict=True):
        if passage.text.strip():
            yield Candidate.of(own, uncertainty, passage.record)


def _batches(documents: Iterable[Document]) -> Iterator[list[Document]]:
    batch, tokens = [], 0
    for document in documents:
        batch.append(document)
        tokens += len(document.doc)
        if tokens >= _BATCH_TOKENS:
            yield batch
            batch, tokens = [], 0
    if batch:
        yield batch


def _fingerprint(job: TaggingJob) -> str:
    name = str(best_or_itself(job.model))
    folder = get_package_path(name) if name == job.model and is_package(name) else Path(name)
    settings = job.to, job.threshold, json.dumps(job.overrides, sort_keys=True)
    digest = sha256(f"{_RESULTS_VERSION} {version('spacy')} {settings}".encode())
    is_pipeline = (folder / "meta.json").is_file()
    for file in sorted(folder.rglob("*")) if is_pipeline else ():
        if file.is_file() and "__pycache__" not in file.parts and file.name[0] != ".":
            with file.open("rb") as stream:
                digest.update(file_digest(stream, "sha256").digest())
    # A shard's name has only the start. Workers are compared on all of it.
    return f"{digest.hexdigest()} {version('spacy-taskoov')}"
