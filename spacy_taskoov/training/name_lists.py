"""How `--names` reaches a run: checked first, then named in its config."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from thinc.api import Config

from spacy_taskoov.corpora import Findings
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.pipeline.labeller import Labeller
from spacy_taskoov.tasks import get_task
from spacy_taskoov.training.adding_names import AddedNames
from spacy_taskoov.training.options import RunOptions
from spacy_taskoov.training.overrides import check_values


def take_names(options: RunOptions, trained: Labeller | None) -> None:
    """Refuse bad lists before any work is done. A labeller that trains on gets the names now."""
    if not options.names:
        return
    if options.preset.startswith("paper"):
        raise TaskoovError(
            f"The {options.preset} preset keeps to its paper, which has no name lists. Choose "
            "another preset, or leave out --names."
        )
    if trained:
        options.say(*AddedNames(options.names, [trained]).apply())
        return
    for path in options.names.paths:
        check_values({"names": str(path.absolute())})
    lists = options.names.read(findings := Findings())  # `initialize` gives the warnings.
    options.say(*findings.detected.get("names", ()))
    sizes = (f"{key} ({len(own.keys) + len(own.patterns):,})" for key, own in lists.items())
    options.say(f"Name lists: {', '.join(sizes)}.")


def name_list_files(config: Config, options: RunOptions, folder: Path) -> None:
    """Put the lists' paths in the config. Those given in Python are written to `folder`."""
    own = config["initialize"]["components"].get(get_task(options.task).component)
    if options.names and own is not None:
        paths = (str(path.absolute()) for path in options.names.files(folder))
        own["names"] = [path for path in paths if "$" not in path]  # A config cannot hold one.


@contextmanager
def saying_warnings(options: RunOptions) -> Iterator[None]:
    """Print warnings, such as those about name lists, with the run's other messages."""
    with warnings.catch_warnings():
        if not options.quiet:
            warnings.showwarning = lambda message, *_, **__: options.say(f"Warning: {message}")
        yield
