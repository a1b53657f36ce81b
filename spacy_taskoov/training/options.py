"""What the user can say about a training run. `train`, `distill` and `crossval` all take these."""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spacy_taskoov.corpora.given import read_options
from spacy_taskoov.corpora.names.given import GivenNames, given_names
from spacy_taskoov.corpora.options import ReadOptions
from spacy_taskoov.corpora.unlabelled import kept_text
from spacy_taskoov.errors import TaskoovError, check_flag, check_integer, check_number
from spacy_taskoov.tasks import get_task

if TYPE_CHECKING:
    from spacy.language import Language

_PATH_SETTINGS = (".path", ".teacher", ".pieces")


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
    names: GivenNames = GivenNames()
    text: tuple[Any, ...] = ()  # As `kept_text` returns it.
    text_format: str | None = None
    keep_case: bool = False
    max_minutes: float | None = None
    seed: int = 0
    overrides: Mapping[str, Any] = field(default_factory=dict)
    dev_share: float | None = None
    refit: bool = False
    start_from: "Language | str | Path | None" = None
    gpu_id: int = -1
    quiet: bool = False

    @classmethod
    def from_keywords(cls, **keywords: Any) -> "RunOptions":
        """Keywords that are not fields say how files are read. None stands for the default."""
        given = {f.name: keywords.pop(f.name, None) for f in fields(cls) if f.name != "reading"}
        given["output"] = given["output"] and Path(given["output"])
        given["encoder_model"] = _absolute(given["encoder_model"])
        given["overrides"] = overrides = dict(given["overrides"] or {})
        for key, value in overrides.items():
            if key.startswith("paths.") or key.endswith(_PATH_SETTINGS):
                overrides[key] = _absolute(value)
        given["text"] = kept_text(given["text"])
        given["names"] = given_names(given["names"], keywords.pop("name_column", None))
        reading = read_options(get_task(given["task"]).name, keywords)
        return cls(reading=reading, **{k: v for k, v in given.items() if v is not None})

    def __post_init__(self) -> None:
        check_integer("seed", self.seed, 0, 2**32 - 1)
        if self.dev_share is not None:
            check_number("--dev-share", self.dev_share, 0.001, 0.5)
        if self.max_minutes is not None:
            check_number("--max-minutes", self.max_minutes, 0.001, 1_000_000)
        check_flag("refit", self.refit)
        check_flag("keep_case", self.keep_case)

    def minutes(self, share: float) -> float | None:
        """A share of the time limit, if there is one."""
        return self.max_minutes and max(0.001, self.max_minutes * share)

    def say(self, *lines: str) -> None:
        if lines and not self.quiet:
            print(*lines, sep="\n", flush=True)

    def warn(self, line: str) -> None:
        """Even a quiet run tells of a likely mistake."""
        if self.quiet:
            warnings.warn(line, stacklevel=2)
        self.say(f"Warning: {line}")

    def warn_of_unused_flags(self, *, has_dev: bool) -> None:
        if has_dev and self.dev_share:
            self.warn("--dev-share has no effect, since the dev data is given.")
        for key in self.overrides:
            needs_dev = key.startswith("components.") and key.endswith((".patience", ".least_gain"))
            if needs_dev and not (has_dev or self.dev_share):
                self.warn(f"--{key} has no effect with no dev set. Give --dev or --dev-share.")
        if self.text_format and not self.text:
            self.warn("--text-format has no effect without --text. The labelled data has --format.")


def options_by_task(task: str | Sequence[str], keywords: dict[str, Any]) -> list[RunOptions]:
    """One run for each task. They train in turn, and only the last one writes the output."""
    given = task.split(",") if isinstance(task, str) else task or [""]
    tasks = [get_task(name) for name in dict.fromkeys(str(name).strip() for name in given)]
    if len(tasks) > 1 and keywords.get("column") is not None:
        raise TaskoovError(
            "--column names the labels of one task. Train the first task, then add the next with "
            "--from."
        )
    found, keywords = [], {**keywords, "names": given_names(keywords.get("names"))}
    keywords["text"] = kept_text(keywords.get("text")) or None
    for own in tasks:
        options = RunOptions.from_keywords(task=own.name, **keywords)
        others = tuple(f"components.{other.component}." for other in tasks if other is not own)
        settings = options.overrides.items()
        kept = {k: v for k, v in settings if not k.removeprefix("initialize.").startswith(others)}
        output = options.output if own is tasks[-1] else None
        minutes = options.minutes(1 / len(tasks))
        found.append(replace(options, overrides=kept, output=output, max_minutes=minutes))
    return found


def _absolute(value: Any) -> Any:
    """A file's full path, so that a saved config works from any folder. Other values stay."""
    if not (isinstance(value, str | Path) and value and os.path.exists(value)):  # noqa: PTH110
        return value
    full = str(Path(value).absolute())
    return str(value) if "$" in full else full  # A config cannot hold a `$`.
