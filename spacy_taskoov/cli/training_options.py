"""What the commands that train have in common: their flags, and how a run ends."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from spacy_taskoov.cli.options import GpuId, NameColumn, NameFiles, Seed, print_next, takes_keywords
from spacy_taskoov.files import BEST, UNFINISHED
from spacy_taskoov.presets import BASELINES, PRESETS

Commands = Sequence[Sequence[object]]
Output = Annotated[
    Path, typer.Option("--output", "-o", metavar="DIR", help="The folder for the results.")
]
Preset = Annotated[
    str,
    typer.Option(
        metavar="NAME",
        help=f"{', '.join(PRESETS)}; or paper-BASELINE, for {', '.join(BASELINES)}.",
    ),
]
EncoderModel = Annotated[
    str | None,
    typer.Option(
        metavar="NAME|DIR", help="The pretrained model for pieces, distilled or transformer."
    ),
]
TextFiles = Annotated[
    list[Path] | None,
    typer.Option(metavar="FILE", help="Unlabelled text to learn rare words from. Repeat for more."),
]
TextFormat = Annotated[
    str | None, typer.Option(metavar="NAME", help="Like --format, for the unlabelled text.")
]
KeepCase = Annotated[
    bool, typer.Option("--keep-case", help="Do not also learn from lower- and upper-cased text.")
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace a model in the folder.")]
DevShare = Annotated[
    float | None, typer.Option(metavar="SHARE", help="Hold out this much as the dev data.")
]
Refit = Annotated[
    bool, typer.Option("--refit", help="After the model is chosen, learn the dev set too.")
]
MaxMinutes = Annotated[
    float | None,
    typer.Option(
        metavar="M", help="The longest that training may take; in crossval, for each fold."
    ),
]
StartFrom = Annotated[
    str | None,
    typer.Option("--from", metavar="MODEL", help="A pipeline to go on from, or to add ours to."),
]

# The flags of every command that trains. Each is a field of RunOptions.
takes_run_options = takes_keywords(
    preset=(Preset, "default"),
    encoder_model=(EncoderModel, None),
    text=(TextFiles, None),
    text_format=(TextFormat, None),
    names=(NameFiles, None),
    name_column=(NameColumn, None),
    keep_case=(KeepCase, False),
    start_from=(StartFrom, None),
    dev_share=(DevShare, None),
    refit=(Refit, False),
    max_minutes=(MaxMinutes, None),
    seed=(Seed, 0),
    overwrite=(Overwrite, False),
    gpu_id=(GpuId, -1),
)


@contextmanager
def reporting(output: Path, next_commands: Commands | None = None) -> Iterator[None]:
    """End a training run with the commands that come next, or on Ctrl-C with what was kept."""
    best, unfinished = output / BEST, output / UNFINISHED
    earlier = {folder: _stamp(folder) for folder in (best, unfinished)}
    try:
        yield
    except KeyboardInterrupt:
        saved = [folder for folder, stamp in earlier.items() if _stamp(folder) not in (stamp, None)]
        kept = f"The best model so far is {saved[0]}." if saved else "No model was saved yet."
        if earlier[best] and best not in saved:
            kept += f" The earlier model is still {best}."
        typer.echo(f"\nStopped. {kept}", err=True)
        raise typer.Exit(130) from None
    print_saved(best, next_commands)


def print_saved(model: Path, next_commands: Commands | None = None) -> None:
    typer.echo(f"\nSaved {model}.")
    usual: Commands = [
        ["evaluate", model, "TEST_FILE", "--report", "report.html"],
        ["tag", model, "TEXT_FILE", "--output", "tagged"],
    ]
    print_next(*(next_commands or usual))


def _stamp(folder: Path) -> int | None:
    return folder.stat().st_mtime_ns if folder.is_dir() else None
