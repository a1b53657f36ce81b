"""The flags that several commands share, and those that a command only passes on."""

import inspect
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from inspect import Parameter
from pathlib import Path
from typing import Annotated, Any

import typer

from spacy_taskoov.corpora.options import FORMATS, OFFSETS, ReadOptions
from spacy_taskoov.tasks import TASKS

Command = Callable[..., None]


def flag(
    names: str, kind: Any, metavar: str | None, help: str, default: Any = None, **limits: float
) -> Parameter:
    """A flag for `takes`. `names` are as in "--gpu-id -g", and the first gives its keyword."""
    option = typer.Option(*names.split(), metavar=metavar, help=help, **limits)  # type: ignore
    keyword = names.split()[0].removeprefix("--").replace("-", "_")
    keyword = "start_from" if keyword == "from" else keyword  # Python has that word.
    annotation = Annotated[kind, option]  # type: ignore[valid-type]
    return Parameter(keyword, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def switch(name: str, help: str) -> Parameter:
    return flag(name, bool, None, help, False)


def takes(*flags: Parameter) -> Callable[[Command], Command]:
    """Add flags to the signature that Typer reads. The command gets them as `**keywords`."""

    def add(command: Any) -> Command:
        *own, _keywords = inspect.signature(command).parameters.values()
        command.__signature__ = inspect.Signature([*own, *flags])
        command.__annotations__ = {each.name: each.annotation for each in (*own, *flags)}
        return command

    return add


def _reading(name: str, metavar: str, help: str) -> Parameter:
    """The flag for a field of ReadOptions."""
    return flag(f"--{name.replace('_', '-')}", str, metavar, help, getattr(ReadOptions, name))


TASK_NAMES = "|".join(TASKS)
Task = Annotated[str, typer.Option(metavar=TASK_NAMES, help="What the labels are.")]
Lang = Annotated[
    str, typer.Option(metavar="CODE", help="spaCy's code for the language, or xx for any.")
]
OurModel = Annotated[str, typer.Argument(metavar="MODEL", help="A trained pipeline of ours.")]
LabelledFile = Annotated[Path, typer.Argument(help="A labelled file, a folder of them, or -.")]

SEED = flag("--seed", int, "N", "The random seed.", 0, min=0, max=2**32 - 1)
GPU_ID = flag("--gpu-id -g", int, "N", "A GPU, or -1 for the CPU.", -1)
THRESHOLD = flag("--threshold", float, "P", "Drop entities and spans that score lower.")
NAMES = (
    flag("--names", list[Path], "FILE", "One name a line, a table, or patterns. Repeat for more."),
    flag("--name-column", str, "NAME|N", "A table's column of names, or several between commas."),
)
_READING = (
    _reading("format", "NAME", f"The input's format, if not to be detected: {', '.join(FORMATS)}."),
    _reading("word_column", "NAME|N", "The column or field of the words or text."),
    _reading("encoding", "NAME", "The input's encoding, if not to be detected."),
)
READING_TEXT = (
    *_READING,
    _reading("unit", "line|paragraph|file", "One text of a text file, if not to be detected."),
)
READING_LABELS = (
    *_READING,
    _reading("column", "NAME|N", "The labels' column or field: a name, or a number from 1."),
    _reading("labels", "A,B,...|FILE", "The names of numbered tags in order, or a file of them."),
    _reading("misaligned", "skip|expand|refuse", "What to do with a span that cuts a token."),
    _reading("overlaps", "longest|skip|refuse", "What to do with spans that overlap."),
    _reading("blanks", "missing|outside", "What a blank entity tag, or no field of spans, means."),
    _reading("outside", "TAG", "The tag that means 'no entity', if it is not O."),
    _reading("offsets", "UNIT", f"What offsets count, if not detected: {', '.join(OFFSETS)}."),
    _reading("ends", "exclusive|inclusive", "Whether a span holds its end, if not to be detected."),
)


def split_overrides(
    arguments: list[str], *, trains: bool = True
) -> tuple[list[str], dict[str, Any]]:
    """Tell a command's files from the `--section.key VALUE` pairs that Typer leaves among them."""
    files, dotted, rest = [], [], iter(arguments)
    for argument in rest:
        key = argument.partition("=")[0]
        if argument == "-" or not argument.startswith("-") or os.path.lexists(argument):
            files.append(argument)
        elif not (key.startswith("--") and "." in key):
            raise typer.BadParameter(f"there is no option {key}.")
        elif "=" in argument:
            dotted.append(argument)
        elif (value := next(rest, None)) is None or value.startswith("--"):
            raise typer.BadParameter(f"{key} needs a value.")
        else:
            dotted += [argument, value]
    if not (dotted or trains):  # `tag` starts its workers without waiting for spaCy to load.
        return files, {}
    from spacy.cli._util import parse_config_overrides

    return files, parse_config_overrides(dotted, "SPACY_CONFIG_OVERRIDES" if trains else None)


@contextmanager
def on_interrupt(outcome: Callable[[], str]) -> Iterator[None]:
    """On Ctrl-C, end the command with a line that says what was kept."""
    try:
        yield
    except KeyboardInterrupt:
        typer.echo(f"\nStopped. {outcome()}", err=True)
        raise typer.Exit(130) from None
