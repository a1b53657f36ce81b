"""The options that several commands share, above all those that say how a file is read."""

import functools
import inspect
import os
import shlex
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from spacy_taskoov.corpora.given import blank_pipeline as blank_pipeline
from spacy_taskoov.corpora.options import FORMATS, OFFSETS, ReadOptions
from spacy_taskoov.tasks import TASKS

Command = Callable[..., None]
Flag = tuple[Any, Any]  # Its annotation for Typer, and its default.

# Whatever else is on the command line is read as `--section.key VALUE`.
TAKES_OVERRIDES = {"allow_extra_args": True, "ignore_unknown_options": True}

TASK_NAMES = "|".join(TASKS)
Task = Annotated[str, typer.Option(metavar=TASK_NAMES, help="What the labels are.")]
Lang = Annotated[
    str, typer.Option(metavar="CODE", help="spaCy's code for the language, or xx for any.")
]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, metavar="N", help="The random seed.")]
GpuId = Annotated[
    int, typer.Option("--gpu-id", "-g", metavar="N", help="A GPU, or -1 for the CPU.")
]
Threshold = Annotated[
    float | None, typer.Option(metavar="P", help="Drop entities and spans that score lower.")
]
NameFiles = Annotated[
    list[Path] | None,
    typer.Option(
        "--names",
        metavar="FILE",
        help="A name list: one name a line, a table, or spaCy's patterns. Repeat it for more.",
    ),
]
NameColumn = Annotated[
    str | None,
    typer.Option(
        metavar="NAME|N", help="The column of names in a table, or several between commas."
    ),
]
OverwriteFile = Annotated[
    bool, typer.Option("--overwrite", help="Replace a file that this command did not write.")
]

# For each field of ReadOptions but the task: the value's placeholder, and the help.
_FLAGS = {
    "format": ("NAME", f"The input's format, if not to be detected: {', '.join(FORMATS)}."),
    "column": ("NAME|N", "The labels' column or field: a name such as XPOS, or a number from 1."),
    "word_column": ("NAME|N", "The column or field of the words or text."),
    "labels": ("A,B,...|FILE", "The names of numbered tags in order, or a file that lists them."),
    "encoding": ("NAME", "The input's encoding, if not to be detected."),
    "misaligned": ("skip|expand|refuse", "What to do with a span that cuts through a token."),
    "overlaps": ("longest|skip|refuse", "What to do with spans that overlap."),
    "blanks": ("missing|outside", "What a blank entity tag, or no field of spans, means."),
    "outside": ("TAG", "The tag that means 'no entity', if it is not O."),
    "offsets": ("UNIT", f"What offsets count, if not to be detected: {', '.join(OFFSETS)}."),
    "unit": ("line|paragraph|file", "What one text of a text file is, if not to be detected."),
    "ends": ("exclusive|inclusive", "Whether a span includes its end, if not to be detected."),
}
_ABOUT_LABELS = tuple(name for name in _FLAGS if name != "unit")
_ABOUT_TEXT = ("format", "word_column", "encoding", "unit")


def reads_labels(command: Command) -> Command:
    """Give a command the reading flags in place of its `reading: ReadOptions` parameter.

    `reading.task` is the command's own `task` argument, or None if it has none.
    """
    return _with_flags(command, _ABOUT_LABELS)


def reads_text(command: Command) -> Command:
    """Like `reads_labels`, without the flags that concern labels."""
    return _with_flags(command, _ABOUT_TEXT)


def takes_keywords(**flags: Flag) -> Callable[[Command], Command]:
    """Give a command these flags and the reading flags, which it gets as `**keywords`."""
    return lambda command: _add_flags(command, command, flags | _reading_flags(_ABOUT_LABELS))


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


def print_next(*commands: Sequence[object]) -> None:
    """End with the arguments of the commands that usually follow."""
    typer.echo("Next:")
    for arguments in commands:
        typer.echo(f"  taskoov {shlex.join(map(str, arguments))}")


def _with_flags(command: Command, names: tuple[str, ...]) -> Command:
    def call(**arguments: Any) -> None:
        flags = {name: arguments.pop(name) for name in names}
        command(reading=ReadOptions(arguments.get("task"), **flags), **arguments)

    return _add_flags(command, call, _reading_flags(names))


def _add_flags(command: Command, call: Command, flags: dict[str, Flag]) -> Command:
    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        call(**arguments)

    own = inspect.signature(command, eval_str=True).parameters.values()
    kind = inspect.Parameter.KEYWORD_ONLY
    parameters = [p.replace(kind=kind) for p in own if p.name not in ("reading", "keywords")]
    for name, (annotation, default) in flags.items():
        parameters.append(inspect.Parameter(name, kind, default=default, annotation=annotation))
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {p.name: p.annotation for p in parameters}
    return wrapper


def _reading_flags(names: Iterable[str]) -> dict[str, Flag]:
    flags: dict[str, Flag] = {}
    for name in names:
        metavar, text = _FLAGS[name]
        option = typer.Option(f"--{name.replace('_', '-')}", metavar=metavar, help=text)
        flags[name] = Annotated[str | None, option], getattr(ReadOptions, name)
    return flags
