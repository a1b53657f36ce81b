"""The `taskoov` command. Each module here parses one command's arguments and makes its calls."""

import io
import os
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from spacy_taskoov.cli.adapt import adapt
from spacy_taskoov.cli.convert import convert
from spacy_taskoov.cli.crossval import crossval
from spacy_taskoov.cli.distill import distill
from spacy_taskoov.cli.evaluate import evaluate
from spacy_taskoov.cli.extract import extract
from spacy_taskoov.cli.inspect import inspect
from spacy_taskoov.cli.package import package
from spacy_taskoov.cli.pretrain import pretrain
from spacy_taskoov.cli.tag import tag
from spacy_taskoov.cli.train import train
from spacy_taskoov.errors import TaskoovError, print_warnings_plainly

# Whatever else is on the command line is read as `--section.key VALUE`.
_TAKES_OVERRIDES = {"allow_extra_args": True, "ignore_unknown_options": True}

app = typer.Typer(
    name="taskoov",
    help="Train and run spaCy taggers that get rare and unseen words right.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (train, evaluate, crossval, tag, extract, distill):
    app.command(context_settings=_TAKES_OVERRIDES)(command)
for command in (inspect, convert, adapt, package, pretrain):
    app.command()(command)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        typer.echo(f"spacy-taskoov {version('spacy-taskoov')}, spaCy {version('spacy')}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    _: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    print_warnings_plainly()
    if not sys.stdout.isatty():  # spaCy's own messages are coloured wherever they go.
        os.environ["ANSI_COLORS_DISABLED"] = "1"


def main() -> None:
    """Run the command line, printing the user's faults without a traceback."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Whatever the terminal's code page is.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app(prog_name="taskoov")
    except (TaskoovError, OSError) as error:
        sys.exit(f"Error: {error}")
