"""The command line of a study that has a module and a file of results of its own."""

import argparse
from collections.abc import Sequence
from pathlib import Path

import torch

from benchmarks.results import HERE, Row, open_study, provenance


class StudyCommand(argparse.ArgumentParser):
    def __init__(self, study: str, description: str | None, measures: Sequence[str]) -> None:
        super().__init__(f"python -m benchmarks.{study}", description=description)
        self._study = study
        self.add_argument("measure", choices=measures)
        self.add_argument("--source", default="", help="A folder of corpora.")
        self.add_argument("--results", type=Path, default=HERE / "results")
        torch.set_num_threads(1)

    def keep(self, args: argparse.Namespace, corpus: str, system: str, row: Row) -> None:
        """Store a result, and print it without its test scores, which must choose nothing."""
        about = {"measure": args.measure, "corpus": corpus, "system": system}
        open_study(args.results, self._study).put(about | row | provenance())
        print(corpus, system, {key: value for key, value in row.items() if key != "test"})
