"""What the user can say about a training run. `train`, `distill` and `crossval` all take these."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from spacy_taskoov.corpora.options import ReadOptions
from spacy_taskoov.errors import check_integer
from spacy_taskoov.report.given import read_options
from spacy_taskoov.tasks import get_task


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """Each field but `reading` is a keyword of the Python functions, named like its flag.

    To add an option, add a field here and a flag to `takes_run_options` in cli/training_options.py.
    """

    task: str
    reading: ReadOptions
    lang: str = "xx"
    output: Path | None = None
    overwrite: bool = False
    preset: str = "default"
    encoder_model: str | None = None
    seed: int = 0
    overrides: Mapping[str, Any] = field(default_factory=dict)
    gpu_id: int = -1
    quiet: bool = False

    @classmethod
    def from_keywords(cls, **keywords: Any) -> "RunOptions":
        """Keywords that are not fields say how files are read. None stands for the default."""
        given = {f.name: keywords.pop(f.name, None) for f in fields(cls) if f.name != "reading"}
        given["output"] = given["output"] and Path(given["output"])
        reading = read_options(get_task(given["task"]).name, keywords)
        return cls(reading=reading, **{k: v for k, v in given.items() if v is not None})

    def __post_init__(self) -> None:
        check_integer("seed", self.seed, 0, 2**32 - 1)

    def say(self, *lines: str) -> None:
        if lines and not self.quiet:
            print(*lines, sep="\n", flush=True)
