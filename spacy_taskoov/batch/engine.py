"""One loaded pipeline, turning chunks into results without growing."""

import json
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from hashlib import file_digest, sha256
from importlib.metadata import version
from pathlib import Path

from spacy.tokens import Token
from spacy.util import get_package_path, is_package

from spacy_taskoov.batch.chunks import unpack
from spacy_taskoov.batch.job import MENTIONS, Description, Ranked, Tagged, TaggingJob
from spacy_taskoov.batch.layers import find_layers
from spacy_taskoov.batch.mentions import dump_mentions
from spacy_taskoov.batch.most_uncertain import Candidate
from spacy_taskoov.batch.passages import Document, make_documents
from spacy_taskoov.batch.results import serialize
from spacy_taskoov.corpora import Record
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.files import best_or_itself
from spacy_taskoov.models.devices import using_gpu
from spacy_taskoov.pipeline.extensions import expected_errors
from spacy_taskoov.pipeline.loading import find_labellers
from spacy_taskoov.pipeline.pooled_memory import PooledMemory
from spacy_taskoov.pipeline.prediction_settings import with_settings, without_effect

_BATCH_TOKENS = 10_000
_RESULTS_VERSION = "0.1.2"  # Changing it makes all shards out of date.
_WARM_UP_CHARACTERS = 500_000


class Engine:
    def __init__(self, job: TaggingJob) -> None:
        model, to, overrides = job.name or job.model, job.to, json.loads(job.overrides)
        fingerprint = _fingerprint(job)
        with using_gpu(job.gpu_id) as device:
            self._nlp, self._to = with_settings(job.model, overrides, job.threshold), to
        self._gpu_id = job.gpu_id if device.type == "cuda" else -1
        if _fingerprint(job) != fingerprint:
            raise TaskoovError(f"{model}: changed while it was loaded. Wait until training ends.")
        notes = [f"Warning: {line}" for line in without_effect(self._nlp, overrides)]
        for name, component in self._nlp.pipeline:
            if isinstance(component, PooledMemory) and component.scope == "corpus":
                component.scope = "document"
                notes.append(
                    f"{name!r} runs with scope 'document', not 'corpus', so that the results do "
                    "not depend on how the input is divided."
                )
        with using_gpu(self._gpu_id):
            self._layers = find_layers(self._nlp, model)
        if to == MENTIONS and not (self._layers.ents or self._layers.spans):
            raise TaskoovError(f"{model}: finds no entities or spans. For its tags, use tag.")
        if to == "conll" and self._layers.spans:
            cause = "--to conll has one tag for each token, so it cannot hold spans that overlap"
            is_ours = any(own.task.spans_key for own in find_labellers(self._nlp))
            if is_ours or not (self._layers.ents or self._layers.tags):
                raise TaskoovError(f"{model}: {cause}. Choose another format, such as jsonl.")
            notes.append(f"{cause}, and doc.spans is left out.")
        self._warm_up_left = _WARM_UP_CHARACTERS
        self.description = Description(fingerprint, notes)

    def tag(self, payload: bytes) -> Tagged:
        records, faults = unpack(payload)
        return self.tag_records(records, faults, len(payload))

    def tag_records(self, records: list[Record], faults: list[str], size: int = 0) -> Tagged:
        totals = [0, 0]
        with self._labelling(size):
            documents = self._labelled(records, faults, totals)
            if self._to == MENTIONS:
                data = dump_mentions(self._nlp, documents, self._layers)
            else:
                data = serialize(documents, self._layers, self._to)
        return Tagged(data, faults, totals[0], totals[1], self.description.fingerprint)

    def rank(self, payload: bytes) -> Ranked:
        if not find_labellers(self._nlp):
            raise TaskoovError(
                "--most-uncertain needs a pipeline from taskoov train, since other components do "
                "not say how sure they are."
            )
        (records, faults), totals = unpack(payload), [0, 0]
        with self._labelling(len(payload)):
            found = [
                c for each in self._labelled(records, faults, totals) for c in _candidates(each)
            ]
        return Ranked(found, faults, totals[0], totals[1], self.description.fingerprint)

    def _labelled(
        self, records: list[Record], faults: list[str], totals: list[int]
    ) -> Iterator[Document]:
        """`totals` counts the records and tokens."""
        for batch in _batches(make_documents(self._nlp, records, faults)):
            docs = self._nlp.pipe([doc for doc, _ in batch], batch_size=len(batch))
            for doc, (_, passages) in zip(docs, batch, strict=True):
                totals[0] += len(passages)
                totals[1] += len(doc)
                yield Document(doc, passages)

    @contextmanager
    def _labelling(self, characters: int) -> Iterator[None]:
        # Inside a zone the tokenizer caches nothing, and every new word is made again in each
        # chunk. So the first chunks run outside one, and their words stay.
        zone = nullcontext() if self._warm_up_left > 0 else self._nlp.memory_zone()
        self._warm_up_left -= characters
        with using_gpu(self._gpu_id), zone:  # Dask may run each chunk on another thread.
            yield


def _candidates(document: Document) -> Iterator[Candidate]:
    doc, passages = document
    starts, sums = [passage.start for passage in passages], [0.0] * len(passages)
    tokens: list[list[Token]] = [[] for _ in passages]
    for offset, errors in expected_errors(doc):
        sums[bisect_right(starts, offset) - 1] += errors
    for token in doc:
        tokens[bisect_right(starts, token.idx) - 1].append(token)
    for passage, uncertainty, own in zip(passages, sums, tokens, strict=True):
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
    name = str(best_or_itself(model := job.model))
    folder = get_package_path(name) if name == model and is_package(name) else Path(name)
    settings = job.to, job.threshold, job.overrides
    digest = sha256(f"{_RESULTS_VERSION} {version('spacy')} {settings}".encode())
    is_pipeline = (folder / "meta.json").is_file()
    for file in sorted(folder.rglob("*")) if is_pipeline else ():
        if file.is_file() and "__pycache__" not in file.parts and file.name[0] != ".":
            with file.open("rb") as stream:
                digest.update(file_digest(stream, "sha256").digest())
    # A shard's name has only the start. Workers are compared on all of it.
    return f"{digest.hexdigest()} {version('spacy-taskoov')}"
