"""The time, RAM and disk that reading much text into the memory takes.

    OMP_NUM_THREADS=1 python -m benchmarks.text_scale PIPELINE TEXT.gz --tokens 1000000

TEXT has one text a line. To reach `--tokens` it is repeated, and in each repeat every word that it
holds only once is spelled anew, which adds words at about the rate of real text.
"""

import argparse
import gzip
from collections import Counter
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import spacy_taskoov as taskoov
from benchmarks.measuring import cpu_seconds, disk_mb, drain, memory_mb
from benchmarks.results import HERE, open_results, provenance
from spacy_taskoov.pipeline.loading import find_labellers, load_pipeline

_PREDICTED_LINES = 5000


def lines_of(source: Path, tokens: int) -> Iterator[str]:
    """Lines with this many words between spaces."""
    with gzip.open(source, "rt", encoding="utf-8") as file:
        lines = [line.split() for line in file]
    counts = Counter(word for words in lines for word in words)
    for repeat in count():
        mark = "q" * repeat
        for words in lines:
            # The mark at the end keeps a repeated line from being skipped as already read.
            yield " ".join([*(mark * (counts[word] == 1) + word for word in words), mark]) + "\n"
            if (tokens := tokens - len(words)) <= 0:
                return


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pipeline", type=Path)
    parser.add_argument("text", type=Path)
    parser.add_argument("--tokens", type=int, default=1_000_000)
    parser.add_argument("--results", type=Path, default=HERE / "results")
    args = parser.parse_args()
    with TemporaryDirectory() as name:
        text, output = Path(name, "text.txt"), Path(name, "adapted")
        with text.open("w", encoding="utf-8") as file:
            file.writelines(lines_of(args.text, args.tokens))
        with text.open(encoding="utf-8") as file:
            sample = list(map(str.strip, islice(file, _PREDICTED_LINES)))
        predicting, nlp = load_pipeline(args.pipeline), load_pipeline(args.pipeline)
        predicting("This loads the compiled loops.")
        words = sum(len(line.split()) for line in sample)
        predicted = words / cpu_seconds(drain, predicting.pipe(sample))
        seconds = cpu_seconds(lambda: taskoov.adapt(nlp, text, output=output, format="text"))
        row = {
            "read_per_s": round(args.tokens / seconds),
            "predicted_per_s": round(predicted),
            "peak_mb": round(memory_mb()),
            "added_mb": round(disk_mb(output) - disk_mb(args.pipeline), 1),
            "words": len(find_labellers(nlp)[0].network.memory.words),
        }
    about = {
        "measure": "text-scale",
        "corpus": "",
        "system": "default",
        "variant": str(args.tokens),
    }
    open_results(args.results)[1].put({**about, **row, **provenance()})
    print(row)


if __name__ == "__main__":
    main()
