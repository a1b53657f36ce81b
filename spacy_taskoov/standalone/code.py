"""The prediction code, copied under another package's name."""

import ast
from collections.abc import Iterator
from importlib.metadata import distribution, requires
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import Requirement

from spacy_taskoov import kernels

OWN_NAME = "spacy_taskoov"

_ROOT = Path(kernels.__file__).parents[1]
_INIT = '''"""A spaCy pipeline, with the code from spacy-taskoov that runs it."""

from pathlib import Path

from spacy.language import Language
from spacy.util import get_model_meta, load_model_from_init_py

import spacy_taskoov.models.document_tokenizer
import spacy_taskoov.scoring
from spacy_taskoov.standalone.component import FACTORY, make_labeller

__version__ = get_model_meta(Path(__file__).parent)["version"]

Language.factory(FACTORY, func=make_labeller)


def load(**overrides):
    return load_model_from_init_py(__file__, **overrides)
'''


class Code(NamedTuple):
    python: dict[str, bytes]  # By their paths in the package, as are the next two.
    c_sources: dict[str, bytes]
    compiled: dict[str, bytes]
    requirements: list[Requirement]  # Those of ours that the copy imports.


def copy_code(package: str) -> Code:
    """Every module that `_INIT` leads to. Registered names take the package's name too."""
    sources, libraries, waiting = {"__init__.py": _INIT}, set(), [_INIT]
    while waiting:
        for first, *rest in _imports(waiting.pop()):
            libraries.add(first.replace("_", "-"))
            for file in _files_of(rest) if first == OWN_NAME else ():
                if (name := file.relative_to(_ROOT).as_posix()) not in sources:
                    sources[name] = file.read_text("utf-8")
                    waiting.append(sources[name])
    c_files = [file for file in (_ROOT / "kernels" / "c").iterdir() if file.is_file()]
    c_sources = {f"kernels/c/{file.name}": file.read_text("utf-8") for file in c_files}
    module = Path(kernels.native.__file__)
    ours = map(Requirement, requires("spacy-taskoov") or ())
    return Code(
        {name: renamed(text, package).encode() for name, text in sources.items()},
        {name: renamed(text, package).encode() for name, text in c_sources.items()},
        {f"kernels/{module.name}": module.read_bytes()},
        [each for each in ours if each.name in libraries and not each.marker],
    )


def renamed(text: str, package: str) -> str:
    return text.replace(OWN_NAME, package)


def licence() -> str:
    """That of the copied code. An installation from a checkout may have it only there."""
    installed = distribution("spacy-taskoov").read_text("licenses/LICENSE")
    return installed or (_ROOT.parent / "LICENSE").read_text("utf-8")


def _imports(source: str) -> Iterator[list[str]]:
    """Each dotted name that is imported, also inside functions."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}".split(".") for alias in node.names)


def _files_of(parts: list[str]) -> Iterator[Path]:
    """The files that importing this name of ours runs. Its last parts may name no module."""
    path = _ROOT
    for part in parts:
        path /= part
        file = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
        if not file.is_file():
            return
        yield file
