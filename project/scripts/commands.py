"""Running a script, and `taskoov` from within one: a new process would import spaCy again."""

import shlex
import sys
from collections.abc import Callable

from spacy_taskoov.errors import TaskoovError


def run_script(main: Callable[..., None]) -> None:
    """Call `main` with the command line's arguments, and print faults without a traceback."""
    try:
        main(*sys.argv[1:])
    except (TaskoovError, OSError) as error:
        sys.exit(f"Error: {error}")


def taskoov(*arguments: object) -> None:
    from spacy_taskoov.cli import app  # Not before a benchmark has set the number of threads.

    words = [str(argument) for argument in arguments]
    print(f"\n$ taskoov {shlex.join(words)}", flush=True)
    try:
        app(words, prog_name="taskoov")
    except SystemExit as stop:
        if stop.code == 130:  # The command has caught Ctrl-C, but the whole script must end.
            raise KeyboardInterrupt from None
        if stop.code:
            raise
