"""Print the lowest declared version of each dependency, as constraints for pip."""

import re
import tomllib
from itertools import chain
from pathlib import Path


def requirements():
    """What users can install: the package and its extras, without the tools for developers."""
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    extras = [names for extra, names in project["optional-dependencies"].items() if extra != "dev"]
    return chain(project["dependencies"], *extras)


def floor(requirement):
    if not (match := re.match(r"([\w.-]+)(?:\[.*\])?>=([\w.]+)", requirement)):
        raise SystemExit(f"pyproject.toml gives no lowest version for {requirement}.")
    return f"{match[1]}=={match[2]}"


if __name__ == "__main__":
    print(*map(floor, requirements()), sep="\n")
