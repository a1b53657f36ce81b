"""The function `package`."""

import json
import re
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from packaging.version import InvalidVersion, Version
from spacy.language import Language
from spacy.util import split_requirement
from thinc.api import Config

from spacy_taskoov import kernels
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.files import check_output_folder
from spacy_taskoov.nn.network_format import dump_network
from spacy_taskoov.pipeline.loading import find_labellers, load_pipeline
from spacy_taskoov.pipeline.saving import save_pipeline, without_paths
from spacy_taskoov.runtime.compiled import needs_torch
from spacy_taskoov.runtime.pieces import PIECES
from spacy_taskoov.runtime.weights import read_weights
from spacy_taskoov.standalone.archives import Distribution
from spacy_taskoov.standalone.code import OWN_NAME, copy_code, licence, renamed
from spacy_taskoov.standalone.component import FACTORY, NETWORK_FILE

# The registered functions that need nothing but spaCy and the copied code.
_AVAILABLE = re.compile(rf"spacy(-legacy)?\..*|{OWN_NAME}\.\w+(Tokenizer|Scorer)\.v\d+")


class Packaged(NamedTuple):
    name: str  # For `spacy.load`.
    wheel: Path  # For this platform.
    sdist: Path  # For any other. Installing it needs a C compiler.


def package(
    model: Language | str | Path, output: str | Path, *, name: str, version: str
) -> Packaged:
    """Write a wheel and an sdist of a pipeline, which need neither torch nor spacy-taskoov.

    model: a pipeline, its folder or its installed name.
    output: a folder. Files there of the same name and version are replaced.
    name: the package is called LANG_NAME.
    """
    version = _checked_version(version)
    if not isinstance(name, str) or not re.fullmatch(r"[a-z0-9]+(_[a-z0-9]+)*", name):
        raise TaskoovError(
            f"name is {name!r}; expected lower-case letters and digits, which _ may join."
        )
    if kernels.native is None:
        raise TaskoovError(
            "A standalone package needs spacy-taskoov's compiled module, which is missing. Install "
            "a C compiler and then spacy-taskoov again, or use `spacy package`."
        )
    check_output_folder(output)
    nlp = model if isinstance(model, Language) else load_pipeline(model)
    full_name, networks = f"{nlp.lang}_{name}", _networks(nlp)
    config = renamed(_config(nlp).to_str(), full_name)
    code = copy_code(full_name)
    has_pieces = any(PIECES in each.network.states for each in find_labellers(nlp))
    requirements = [str(r) for r in code.requirements if has_pieces or r.name != "tokenizers"]
    for line in nlp.meta.get("requirements", ()):
        if split_requirement(line)[0].replace("-", "_") != OWN_NAME:
            requirements.append(line)
    meta = {**nlp.meta, "name": name, "version": version, "requirements": requirements}
    own = {"config.cfg": config.encode(), "meta.json": json.dumps(meta, indent=2).encode()}
    stored = {**_other_files(nlp), **networks, **own}
    files = {f"{full_name}-{version}/{path}": data for path, data in stored.items()}
    files |= {**code.python, "meta.json": own["meta.json"], "CODE_LICENSE": licence().encode()}
    summary = " ".join(str(meta.get("description") or "A spaCy pipeline").split())
    archives = Distribution(full_name, version, summary, requirements)
    return Packaged(
        full_name,
        archives.write_wheel(Path(output), files | code.compiled),
        archives.write_sdist(Path(output), files | code.c_sources),
    )


def _checked_version(version: str) -> str:
    try:
        return str(Version(version))
    except (InvalidVersion, TypeError):
        raise TaskoovError(f"version is {version!r}; expected one such as 1.0.0.") from None


def _refusal(cause: str) -> TaskoovError:
    return TaskoovError(
        f"This pipeline cannot stand alone: {cause}. The presets default, pieces and distilled "
        "can. Package this one with `spacy package`, whose wheel requires spacy-taskoov."
    )


def _networks(nlp: Language) -> dict[str, bytes]:
    """Each of our components' stored networks, by its path in the pipeline."""
    networks = {}
    for labeller in find_labellers(nlp, with_disabled=True):
        data = networks[f"{labeller.name}/{NETWORK_FILE}"] = dump_network(labeller.network)
        if part := needs_torch(read_weights(data)):
            raise _refusal(f"{labeller.name!r} has {part}, which needs torch")
    if not networks:
        raise _refusal("it has none of spacy-taskoov's labellers")
    return networks


def _config(nlp: Language) -> Config:
    """What loading reads, with our components' standalone factory. Nothing of training is left."""
    filled = without_paths(nlp.config).interpolate()
    components = dict(filled["components"])
    ours = {labeller.name: labeller for labeller in find_labellers(nlp, with_disabled=True)}
    for name, component in nlp.components:
        if name in ours:
            scorer = {"scorer": components[name].get("scorer")}
            components[name] = {
                "factory": FACTORY,
                "task": ours[name].task.name,
                **ours[name].cfg,
                **scorer,
            }
        elif not getattr(component, "__module__", type(component).__module__).startswith("spacy."):
            raise _refusal(f"the component {name!r} needs more than spaCy")
    config = Config({"nlp": filled["nlp"], "components": components})
    for function in _registered_functions(config):
        if not _AVAILABLE.fullmatch(function):
            raise _refusal(f"it uses {function}, which needs more than spaCy")
    return config


def _registered_functions(section: Mapping[str, Any]) -> Iterator[str]:
    for key, value in section.items():
        if key.startswith("@"):
            yield value
        elif isinstance(value, Mapping):
            yield from _registered_functions(value)


def _other_files(nlp: Language) -> dict[str, bytes]:
    """The saved pipeline, less our components."""
    with TemporaryDirectory() as folder:
        save_pipeline(nlp, folder)
        for labeller in find_labellers(nlp, with_disabled=True):
            shutil.rmtree(Path(folder, labeller.name))
        files = sorted(file for file in Path(folder).rglob("*") if file.is_file())
        return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}
