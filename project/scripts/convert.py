"""Write OUTPUT/TASK/SPLIT.spacy for each of the corpus's tasks and files."""

from pathlib import Path

from scripts.commands import run_script, taskoov
from scripts.corpora import Corpus


def main(fetched: str, output: str) -> None:
    corpus = Corpus.load(Path(fetched))
    for task in corpus.tasks:
        for split, file in corpus.files.items():
            target = Path(output, task, f"{split}.spacy")
            flags = ["--task", task, "--lang", corpus.lang, *corpus.flags]
            taskoov("convert", file, "--output", target, "--overwrite", *flags)


if __name__ == "__main__":
    run_script(main)
