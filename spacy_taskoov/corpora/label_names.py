"""The names of numbered tags, as `--labels` and Hugging Face's metadata give them."""

import json
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from spacy_taskoov.corpora.headers import header_key
from spacy_taskoov.errors import TaskoovError

_LARGEST_NUMBER = 100_000


def read_label_names(value: str | PathLike[str], fields: Sequence[str]) -> tuple[str, ...]:
    """Names between commas, or a file with one a line or in JSON.

    A `dataset_info.json` has names for several fields, and the first of `fields` is taken.
    """
    if isinstance(value, str) and "," in value:
        return tuple(name.strip() for name in value.split(","))
    try:
        text = Path(value).read_text("utf-8-sig").strip()
        if text.startswith(("[", "{")):
            return _numbered_names(json.loads(text), fields)
        return tuple(map(str.strip, text.splitlines()))
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise TaskoovError(
            f"--labels is {str(value)!r}; expected names between commas, or a file with one a "
            f"line, a JSON list, an id2label or a dataset_info.json ({error})."
        ) from None


def _class_names(features: dict[str, Any]) -> dict[str, list[str]]:
    """The names of each field of a Hugging Face dataset that is a list of ClassLabel."""
    found = {}
    for field, feature in features.items():
        item = feature[0] if isinstance(feature, list) else feature.get("feature")
        if isinstance(item, dict) and isinstance(item.get("names"), list):
            found[field] = item["names"]
    return found


def _numbered_names(given: Any, fields: Sequence[str]) -> tuple[str, ...]:
    """From a list, doccano's label export, or Hugging Face's features, id2label or label2id."""
    if isinstance(given, dict):
        # dataset_infos.json has an entry for each configuration.
        infos = [info for info in (given, *given.values()) if isinstance(info, dict)]
        if features := next((info["features"] for info in infos if "features" in info), None):
            return _field_names(_class_names(features), fields)
        pairs = given.get("id2label", given).items()
        names = dict((b, a) if isinstance(b, int) else (int(a), b) for a, b in pairs)
    elif any(isinstance(label, dict) for label in given):
        names = {label["id"]: label["text"] for label in given}
    else:
        return tuple(given)
    return tuple(names.get(i, "") for i in range(min(max(names), _LARGEST_NUMBER) + 1))


def _field_names(found: dict[str, list[str]], fields: Sequence[str]) -> tuple[str, ...]:
    by_key = {header_key(field): names for field, names in found.items()}
    for field in map(header_key, fields):
        if field in by_key:
            return tuple(by_key[field])
    raise ValueError(f"it has names for {list(found)}; choose one with --column")
