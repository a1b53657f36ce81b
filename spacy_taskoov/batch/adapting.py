"""`tag --adapt`: the parent reads the whole input first, and the workers load what it learned."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from tqdm import tqdm

from spacy_taskoov.batch.chunks import Chunk, Inputs, unpack
from spacy_taskoov.batch.job import TaggingJob
from spacy_taskoov.errors import TaskoovError


@contextmanager
def adapted_job(
    job: TaggingJob, inputs: Inputs, adapt: bool, scheduler: str | None, tell: Callable[[str], None]
) -> Iterator[tuple[TaggingJob, Iterable[Chunk]]]:
    """The job and the input's chunks. With `adapt`, its pipeline is a copy that has read them."""
    if not adapt:
        yield job, inputs
        return
    from spacy_taskoov.batch.passages import make_documents
    from spacy_taskoov.models.tokens import DocTokens
    from spacy_taskoov.pipeline.adapting import adapt_labellers, adaptable
    from spacy_taskoov.pipeline.learning.training_text import sentences_of
    from spacy_taskoov.pipeline.loading import load_pipeline

    if scheduler:
        raise TaskoovError(
            "--adapt keeps its pipeline on this machine, where a cluster cannot load it. Run "
            "taskoov adapt first, and tag with the pipeline that it saves."
        )
    nlp = load_pipeline(job.model, json.loads(job.overrides))
    labellers = adaptable(nlp, job.model)
    with TemporaryDirectory(prefix="taskoov-") as folder, Path(folder, "in").open("w+b") as kept:

        def sentences() -> Iterator[list[str]]:
            for chunk in tqdm(inputs, "Reading", leave=False, disable=None, unit=" parts"):
                kept.writelines([json.dumps(chunk[:-1]).encode(), b"\n", chunk.payload, b"\n"])
                with nlp.memory_zone():  # Faults are told when the chunk is tagged.
                    docs = [doc for doc, _ in make_documents(nlp, unpack(chunk.payload)[0], [])]
                    found = list(sentences_of(DocTokens(docs).batch()))
                yield from found

        for note in adapt_labellers(labellers, sentences()):
            tell(f"Warning: {note}")
        nlp.to_disk(model := Path(folder, "model"))
        kept.seek(0)
        chunks = (Chunk._make([*json.loads(head), next(kept)[:-1]]) for head in kept)
        yield replace(job, model=str(model), name=job.model), chunks
