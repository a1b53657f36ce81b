"""Wheels and sdists, written directly, so that packaging needs no compiler and no network."""

import base64
import csv
import hashlib
import io
import json
import re
import sysconfig
import tarfile
import time
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from spacy_taskoov.files import replacing

Files = Mapping[str, bytes]  # By their paths in the package.

_PYTHON = ">=3.11"
_SETUP = 'import runpy\n\nrunpy.run_path("{}/kernels/c/build.py")["run_setup"](optional=False)\n'
_PYPROJECT = """[build-system]
requires = ["setuptools>=77.0.3"]
build-backend = "setuptools.build_meta"

[project]
name = "{name}"
version = "{version}"
description = {summary}
requires-python = "{python}"
dependencies = {requirements}

[project.entry-points.spacy_models]
{name} = "{name}"

[tool.setuptools.packages.find]
include = ["{name}*"]
namespaces = false

[tool.setuptools.package-data]
{name} = ["**/*"]
"""


@dataclass(frozen=True)
class Distribution:
    name: str
    version: str
    summary: str  # One line.
    requirements: list[str]

    def write_wheel(self, folder: Path, files: Files) -> Path:
        tag = "cp311-abi3-" + re.sub(r"[-.]", "_", sysconfig.get_platform())
        info = f"{self.name}-{self.version}.dist-info"
        about = f"Wheel-Version: 1.0\nGenerator: taskoov\nRoot-Is-Purelib: false\nTag: {tag}\n"
        members = {
            **{f"{self.name}/{name}": data for name, data in files.items()},
            f"{info}/METADATA": self._metadata(),
            f"{info}/WHEEL": about.encode(),
            f"{info}/entry_points.txt": f"[spacy_models]\n{self.name} = {self.name}\n".encode(),
            f"{info}/top_level.txt": f"{self.name}\n".encode(),
        }
        rows = [(name, _digest(data), len(data)) for name, data in members.items()]
        csv.writer(record := io.StringIO()).writerows([*rows, (f"{info}/RECORD", "", "")])
        members[f"{info}/RECORD"] = record.getvalue().encode()
        path = folder / f"{self.name}-{self.version}-{tag}.whl"
        with replacing(path) as stream, zipfile.ZipFile(stream, "w") as wheel:
            for name, data in members.items():
                member = zipfile.ZipInfo(name)
                member.external_attr = 0o100644 << 16
                wheel.writestr(member, data, zipfile.ZIP_DEFLATED)
        return path

    def write_sdist(self, folder: Path, files: Files) -> Path:
        pyproject = _PYPROJECT.format(
            name=self.name,
            version=self.version,
            summary=json.dumps(self.summary, ensure_ascii=False),
            python=_PYTHON,
            requirements=json.dumps(self.requirements),
        )
        members = {
            **{f"{self.name}/{name}": data for name, data in files.items()},
            "PKG-INFO": self._metadata(),
            "pyproject.toml": pyproject.encode(),
            "setup.py": _SETUP.format(self.name).encode(),
        }
        path = folder / f"{self.name}-{self.version}.tar.gz"
        with replacing(path) as stream, tarfile.open(path.name, "w:gz", stream) as sdist:
            for name, data in members.items():
                member = tarfile.TarInfo(f"{self.name}-{self.version}/{name}")
                member.size, member.mtime = len(data), int(time.time())
                sdist.addfile(member, io.BytesIO(data))
        return path

    def _metadata(self) -> bytes:
        lines = ["Metadata-Version: 2.2", f"Name: {self.name}", f"Version: {self.version}"]
        lines += [f"Summary: {self.summary}", f"Requires-Python: {_PYTHON}"]
        lines += [f"Requires-Dist: {requirement}" for requirement in self.requirements]
        return "\n".join([*lines, ""]).encode()


def _digest(data: bytes) -> str:
    return "sha256=" + base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
