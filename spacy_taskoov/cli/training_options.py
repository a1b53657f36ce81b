"""What the commands that train have in common: their flags, and how a run ends."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from spacy_taskoov.cli.options import (
    GPU_ID,
    NAMES,
    READING_LABELS,
    SEED,
    flag,
    on_interrupt,
    switch,
)
from spacy_taskoov.files import BEST, UNFINISHED
from spacy_taskoov.presets import BASELINES, PRESETS

Commands = Sequence[Sequence[object]]
Output = Annotated[
    Path, typer.Option("--output", "-o", metavar="DIR", help="The folder for the results.")
]
OVERWRITE_MODEL = switch("--overwrite", "Replace a model in the folder.")
_PRESETS = f"{', '.join(PRESETS)}; or paper-BASELINE, for {', '.join(BASELINES)}."
# The flags of every command that trains. Each is a field of RunOptions or ReadOptions.
RUN_FLAGS = (
    flag("--preset", str, "NAME", _PRESETS, "default"),
    flag("--encoder-model", str, "NAME|DIR", "The encoder for pieces, distilled or transformer."),
    flag("--text", list[Path], "FILE", "Unlabelled text to learn from. Repeat for more."),
    flag("--text-format", str, "NAME", "Like --format, for the unlabelled text."),
    *NAMES,
    switch("--keep-case", "Do not also learn from lower- and upper-cased text."),
    flag("--from", str, "MODEL", "A pipeline to go on from, or to add ours to."),
    flag("--dev-share", float, "SHARE", "Hold out this much as the dev data."),
    switch("--refit", "After the model is chosen, learn the dev set too."),
    flag("--max-minutes", float, "M", "The longest that training may take; in crossval, a fold."),
    SEED,
    OVERWRITE_MODEL,
    GPU_ID,
    *READING_LABELS,
)


@contextmanager
def reporting(output: Path, next_commands: Commands | None = None) -> Iterator[None]:
    """End a training run with the commands that come next, or on Ctrl-C with what was kept."""
    best, unfinished = output / BEST, output / UNFINISHED
    earlier = {folder: _stamp(folder) for folder in (best, unfinished)}

    def what_is_kept() -> str:
        saved = [folder for folder, stamp in earlier.items() if _stamp(folder) not in (stamp, None)]
        kept = f"The best model so far is {saved[0]}." if saved else "No model was saved yet."
        if earlier[best] and best not in saved:
            kept += f" The earlier model is still {best}."
        return kept

    with on_interrupt(what_is_kept):
        yield
    print_saved(best, next_commands)


def print_saved(model: Path, next_commands: Commands | None = None) -> None:
    typer.echo(f"\nSaved {model}.\nNext:")
    usual: Commands = [
        ["evaluate", model, "TEST_FILE", "--report", "report.html"],
        ["tag", model, "TEXT_FILE", "--output", "tagged"],
    ]
    for arguments in next_commands or usual:
        typer.echo(f"  taskoov {shlex.join(map(str, arguments))}")


def _stamp(folder: Path) -> int | None:
    return folder.stat().st_mtime_ns if folder.is_dir() else None
