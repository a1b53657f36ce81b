"""Build the pipeline's wheel, with no network."""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from spacy.cli.package import package

import spacy_taskoov
from scripts.commands import run_script
from spacy_taskoov.errors import TaskoovError


def main(pipeline: str, output: str, version: str) -> None:
    meta, packages = json.loads(Path(pipeline, "meta.json").read_bytes()), Path(output).resolve()
    try:
        wheel = spacy_taskoov.package(pipeline, packages, name=meta["name"], version=version).wheel
    except TaskoovError as refusal:
        print(f"{refusal}\nUsing `spacy package`. Install spacy-taskoov before this wheel.")
        with TemporaryDirectory() as folder:
            package(Path(pipeline), Path(folder), version=version, create_sdist=False)
            [source] = Path(folder).iterdir()
            wheel = _build(source, packages)
    line, name = shlex.join(["pip", "install", str(wheel)]), wheel.name.partition("-")[0]
    print(f'Install the pipeline with this line, then call spacy.load("{name}"):\n\n{line}\n')


def _build(source: Path, packages: Path) -> Path:
    """`spacy package --build wheel` would download its build tools."""
    command = [sys.executable, "-m", "build", "--wheel", "--no-isolation"]
    done = subprocess.run(command, cwd=source, capture_output=True, text=True)
    if done.returncode:
        raise TaskoovError(
            f"{done.stdout}{done.stderr}\nThe wheel could not be built. That needs the extra "
            "`project` of spacy-taskoov: pip install build setuptools"
        )
    [wheel] = source.glob("dist/*.whl")
    packages.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(wheel, packages))


if __name__ == "__main__":
    run_script(main)
