"""Build the pipeline's wheel, and spacy-taskoov's beside it, with no network."""

import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from spacy.cli.package import package

from scripts.commands import run_script
from scripts.corpora import PROJECT
from spacy_taskoov.errors import TaskoovError

_SOURCE_FILES = ("pyproject.toml", "setup.py", "README.md", "LICENSE")


def main(pipeline: str, output: str, version: str) -> None:
    packages = Path(output).resolve()
    with tempfile.TemporaryDirectory() as folder:
        package(Path(pipeline), Path(folder), version=version, create_sdist=False)
        [theirs] = Path(folder).iterdir()
        wheels = [_build(source, packages) for source in (_copy_source(Path(folder)), theirs)]
    # Both go by their files, so that pip cannot take a package of the same name from an index.
    line = shlex.join(map(str, ["pip", "install", "--find-links", packages, *wheels]))
    name = wheels[1].name.partition("-")[0]
    print(f'Install the pipeline with this line, then call spacy.load("{name}"):\n\n{line}\n')


def _copy_source(folder: Path) -> Path:
    """A build in the checkout would leave files there, and pack stale ones the next time."""
    copy, caches = folder / "source", shutil.ignore_patterns("__pycache__")
    shutil.copytree(PROJECT.parent / "spacy_taskoov", copy / "spacy_taskoov", ignore=caches)
    for name in _SOURCE_FILES:
        shutil.copy(PROJECT.parent / name, copy)
    return copy


def _build(source: Path, packages: Path) -> Path:
    command = [sys.executable, "-m", "build", "--wheel", "--no-isolation"]
    done = subprocess.run(command, cwd=source, capture_output=True, text=True)
    if done.returncode:
        raise TaskoovError(
            f"{done.stdout}{done.stderr}\nThe wheel could not be built. That needs the extra "
            "`project`: in the checkout, run pip install '.[project]'."
        )
    [wheel] = source.glob("dist/*.whl")
    packages.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(wheel, packages))


if __name__ == "__main__":
    run_script(main)
