"""The `--names` flag, which the commands that train share with `inspect` and `adapt`."""

from pathlib import Path
from typing import Annotated

import typer

NameFiles = Annotated[
    list[Path] | None,
    typer.Option(
        "--names",
        metavar="FILE",
        help="A name list: one name a line, a table, or spaCy's patterns. Repeat it for more.",
    ),
]
