"""`tag --adapt`: the parent reads the whole input first, and the workers load what it learned."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from spacy_taskoov.batch.chunks import Chunk, unpack
from spacy_taskoov.batch.job import TaggingJob
from spacy_taskoov.batch.passages import make_documents
from spacy_taskoov.models.tokens import DocTokens
from spacy_taskoov.pipeline.adapting import adapt_labellers, adaptable
from spacy_taskoov.pipeline.learning.training_text import sentences_of
from spacy_taskoov.pipeline.loading import load_pipeline


def adapted_job(
    job: TaggingJob, chunks: Iterable[Chunk], folder: Path, tell: Callable[[str], None]
) -> tuple[TaggingJob, Iterator[Chunk]]:
    """A job whose pipeline has read the chunks, and those again. Both are kept in `folder`."""
    nlp, kept = load_pipeline(job.model, job.overrides), list[Path]()
    labellers = adaptable(nlp, job.title)

    def sentences() -> Iterator[list[str]]:
        for chunk in tqdm(chunks, "Reading", leave=False, disable=None, unit=" parts"):
            kept.append(folder / f"chunk-{len(kept)}")
            kept[-1].write_bytes(pickle.dumps(chunk))
            with nlp.memory_zone():  # Faults are told when the chunk is tagged.
                docs = [doc for doc, _ in make_documents(nlp, unpack(chunk.payload)[0], [])]
                found = list(sentences_of(DocTokens(docs).batch()))
            yield from found

    for note in adapt_labellers(labellers, sentences()):
        tell(f"Warning: {note}")
    nlp.to_disk(folder / "model")
    adapted = replace(job, model=str(folder / "model"), name=job.title)
    return adapted, (pickle.loads(file.read_bytes()) for file in kept)
