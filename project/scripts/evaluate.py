"""Run `taskoov evaluate` on the corpus's test file as it came, which holds every task's labels."""

from pathlib import Path

from scripts.commands import run_script, taskoov
from scripts.corpora import SAMPLE, Corpus


def main(fetched: str, pipeline: str, *flags: str) -> None:
    corpus = Corpus.load(Path(fetched))
    taskoov("evaluate", pipeline, corpus.files["test"], *corpus.flags, *flags)
    if corpus.name == SAMPLE:
        print("The sample is synthetic and model-labelled: these scores say nothing of accuracy.")


if __name__ == "__main__":
    run_script(main)
