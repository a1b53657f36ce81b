"""Saving a pipeline with only what prediction needs.

`nlp.to_disk` also writes every word that the pipeline has tokenized, and the paths of its data.
"""

import copy
import json
import re
from collections.abc import Collection, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.strings import StringStore
from spacy.util import copy_config
from thinc.api import Config

_STORED = "(stored in the pipeline)"
_ABSOLUTE = re.compile(r"([A-Za-z]:|~)?[/\\]")
# Of the sections that only training reads: the settings that name files.
_FILE_SETTING = re.compile(r"(\w+_)?(path|dir|file)|names|teacher|vectors|vocab_data|init_tok2vec")
# The architectures that copy a pretrained model into the pipeline, and the setting that names it.
_MODEL_SETTINGS = {
    "spacy_taskoov.Embed": "pieces",
    "spacy_taskoov.CharLM": "path",
    "spacy_taskoov.FrozenTransformer": "name",
    "spacy-transformers.TransformerModel": "name",
}
# These packages' components need no strings but their labels and those in their own files.
_KNOWN_PACKAGES = ("spacy", "spacy_transformers", "spacy_taskoov")


def save_pipeline(
    nlp: Language, folder: str | Path, earlier: Collection[str] | None = None
) -> None:
    """As `nlp.to_disk`, but with no words of the texts that it has read and no paths.

    A component from an unknown package may need any of the vocab's strings, so a pipeline that has
    one keeps the `earlier` strings, which it had before it read the data. By default it keeps all.
    """
    type(nlp).to_disk(nlp, folder, exclude=["strings", "config"])
    StringStore(_needed_strings(nlp, earlier)).to_disk(Path(folder, "vocab", "strings.json"))
    without_paths(nlp.config).to_disk(Path(folder, "config.cfg"))


def for_saving(nlp: Language) -> Language:
    """For `before_to_disk`: a shallow copy of the pipeline whose `to_disk` is `save_pipeline`."""
    stand_in = copy.copy(nlp)
    stand_in.to_disk = partial(save_pipeline, nlp)  # type: ignore[method-assign,assignment]
    return stand_in


def without_paths(config: Config) -> Config:
    """A trained pipeline's config, with no paths but those that others' components load from."""
    filled, config = config.interpolate(), copy_config(config)
    _hide_model_folders(config["components"], filled["components"])
    loaded = json.dumps([config["nlp"], config["components"]])
    for name in config.keys() - {"nlp", "components"}:
        _clear_paths(config[name], name, loaded)
    return config


def _needed_strings(nlp: Language, earlier: Collection[str] | None) -> list[str]:
    strings = nlp.vocab.strings
    needed = [strings[key] for key in nlp.vocab.vectors.keys() if key in strings]  # noqa: SIM118
    for _, component in nlp.components:
        needed += [label for label in getattr(component, "labels", ()) if isinstance(label, str)]
    if not all(_is_known(nlp, name) for name in nlp.component_names):
        needed += strings if earlier is None else earlier
    return needed


def _is_known(nlp: Language, name: str) -> bool:
    component = nlp.get_pipe(name)
    package = getattr(component, "__module__", type(component).__module__).partition(".")[0]
    return package in _KNOWN_PACKAGES and not hasattr(component, "kb")  # It holds hashes of ids.


def _hide_model_folders(section: dict[str, Any], filled: Mapping[str, Any]) -> None:
    """A hub name stays, since it is public and tells where the weights came from."""
    setting = _MODEL_SETTINGS.get(section.get("@architectures", "").rpartition(".")[0], "")
    if source := filled.get(setting):
        is_hub_name = setting != "path" and re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", source)
        if not is_hub_name or Path(source).exists():
            section[setting] = _STORED
    for key, value in section.items():
        if isinstance(value, dict):
            _hide_model_folders(value, filled[key])


def _clear_paths(section: dict[str, Any], name: str, loaded: str) -> None:
    """Set the section's paths to null. `loaded` is the text of the sections that loading reads."""
    for key, value in section.items():
        if isinstance(value, dict):
            _clear_paths(value, f"{name}.{key}", loaded)
            continue
        items = value if isinstance(value, list) else [value]
        texts = [item for item in items if isinstance(item, str) and not item.startswith("${")]
        names_files = name == "paths" or _FILE_SETTING.fullmatch(key)
        is_path = any(names_files or _ABSOLUTE.match(text) for text in texts)
        if is_path and not re.search(rf"\$\{{{re.escape(name)}([.:]{re.escape(key)})?\}}", loaded):
            section[key] = None
