"""`taskoov package`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

import spacy_taskoov
from spacy_taskoov.cli.options import OurModel


def package(
    model: OurModel,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="The folder for the two files.")
    ],
    name: Annotated[
        str, typer.Option("--name", metavar="NAME", help="The package is called LANG_NAME.")
    ],
    version: Annotated[str, typer.Option("--version", metavar="V", help="Such as 1.0.0.")],
) -> None:
    """Make a wheel of a pipeline that needs neither torch nor spacy-taskoov."""
    made = spacy_taskoov.package(model, output, name=name, version=version)
    typer.echo(f'Install it with this line, then call spacy.load("{made.name}"):\n')
    typer.echo(f"  {shlex.join(['pip', 'install', str(made.wheel)])}\n")
    typer.echo(f"On another platform, install {made.sdist}, which needs a C compiler.")
