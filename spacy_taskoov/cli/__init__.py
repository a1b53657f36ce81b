"""The `taskoov` command. Each module here parses one command's arguments and makes its calls."""

import sys

import typer

from spacy_taskoov.cli.adapt import adapt
from spacy_taskoov.cli.convert import convert
from spacy_taskoov.cli.crossval import crossval
from spacy_taskoov.cli.distill import distill
from spacy_taskoov.cli.evaluate import evaluate
from spacy_taskoov.cli.inspect import inspect
from spacy_taskoov.cli.pretrain import pretrain
from spacy_taskoov.cli.tag import tag
from spacy_taskoov.cli.train import train
from spacy_taskoov.cli.training_options import TAKES_OVERRIDES
from spacy_taskoov.errors import TaskoovError

app = typer.Typer(
    name="taskoov",
    help="Train and run spaCy taggers that get rare and unseen words right.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(convert)
app.command()(inspect)
app.command(context_settings=TAKES_OVERRIDES)(train)
app.command()(adapt)
app.command()(evaluate)
app.command(context_settings=TAKES_OVERRIDES)(crossval)
app.command()(tag)
app.command()(pretrain)
app.command(context_settings=TAKES_OVERRIDES)(distill)


def main() -> None:
    """Run the command line, printing the user's faults without a traceback."""
    try:
        app(prog_name="taskoov")
    except (TaskoovError, OSError) as error:
        sys.exit(f"Error: {error}")
