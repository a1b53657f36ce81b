"""How much time `pooled_memory` adds to its embedder's.

    OMP_NUM_THREADS=1 python -m benchmarks.pooling_cost PIPELINE FILE

Both run on the file's gold sentences, with no cache of embeddings. They take turns batch by batch,
so that other load on the machine falls on both, and each batch counts with its least CPU time.
"""

import json
import os
from pathlib import Path

import typer
from spacy.tokens import Doc
from spacy.util import minibatch

from benchmarks.measuring import cpu_seconds
from spacy_taskoov.corpora import ReadOptions, read_docs
from spacy_taskoov.models.embedders.cache import FOLDER_VARIABLE
from spacy_taskoov.pipeline.loading import load_pipeline
from spacy_taskoov.pipeline.pooled_memory import PooledMemory


def main(pipeline: Path, file: Path, task: str = "ner", repeats: int = 4) -> None:
    os.environ.pop(FOLDER_VARIABLE, None)
    nlp = load_pipeline(pipeline)
    memory = next((each for _, each in nlp.pipeline if isinstance(each, PooledMemory)), None)
    if memory is None:
        raise typer.BadParameter(f"{pipeline} has no pooled_memory.")
    memory.use_memory = True
    docs = list(read_docs(file, nlp, ReadOptions(task), by_sentence=True))
    batches = list(minibatch(docs, nlp.batch_size))
    memory(docs[0])  # Loads the compiled loop.

    def pipe(batch: list[Doc]) -> list[Doc]:
        return list(memory.pipe(batch, batch_size=len(batch)))

    alone, pooled = [[] for _ in batches], [[] for _ in batches]
    for repeat in range(repeats):
        memory.reset()
        for i, batch in enumerate(batches):
            turns = [(alone, memory.model.predict), (pooled, pipe)]
            for times, call in turns[:: (-1) ** repeat]:  # The second finds the CPU's caches warm.
                times[i].append(cpu_seconds(call, batch))
    embedder, component = (sum(map(min, times)) for times in (alone, pooled))
    words = sum(map(len, docs))
    result = {
        "words": words,
        "scope": memory.scope,
        "embedder_words_per_second": round(words / embedder),
        "pooled_words_per_second": round(words / component),
        "added_percent": round(100 * (component / embedder - 1), 1),
    }
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    typer.run(main)
