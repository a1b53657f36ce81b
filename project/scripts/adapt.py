"""Have the pipeline read the test file's words, and compare the result with the pipeline."""

from pathlib import Path

from scripts.commands import run_script, taskoov
from scripts.corpora import READ_TEXT, Corpus


def main(fetched: str, run: str, preset: str) -> None:
    if preset not in READ_TEXT:
        print(f"The {preset} preset cannot adapt to text.")
        return
    corpus, pipeline, adapted = Corpus.load(Path(fetched)), f"{run}/pipeline", f"{run}/adapted"
    taskoov("adapt", pipeline, corpus.files["test"], "--output", adapted, "--overwrite")
    taskoov("evaluate", adapted, corpus.files["test"], *corpus.flags, "--against", pipeline)


if __name__ == "__main__":
    run_script(main)
