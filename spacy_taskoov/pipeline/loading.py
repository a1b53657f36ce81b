"""Opening a user's pipeline, and finding our components in it."""

from collections.abc import Mapping
from pathlib import Path
from traceback import walk_tb
from typing import Any

import spacy
from spacy.language import Language
from thinc.api import ConfigValidationError

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.files import best_or_itself
from spacy_taskoov.pipeline.labeller import Labeller


def load_pipeline(model: str | Path, overrides: Mapping[str, Any] | None = None) -> Language:
    """An installed pipeline, a pipeline's folder, or the folder that `taskoov train` wrote."""
    folder = best_or_itself(model)
    try:
        return spacy.load(folder, config=dict(overrides or {}))
    except TaskoovError:
        raise
    except Exception as error:  # Each of spaCy's file formats fails in its own way.
        if overrides and isinstance(error, ConfigValidationError):
            raise TaskoovError(f"The settings cannot be used. {describe_error(error)}") from error
        file = _file_being_read(error, Path(folder))
        where = f"Reading {file} failed: " if file else ""
        raise TaskoovError(f"{model}: cannot be loaded as a pipeline. {where}{error}") from error


def describe_error(error: Exception) -> str:
    """spaCy's own account of a bad setting ends with the whole section's values."""
    if isinstance(error, ConfigValidationError):
        return error.from_error(error, title="", show_config=False).text.strip()
    return str(error)


def _file_being_read(error: Exception, folder: Path) -> Path | None:
    """spaCy's errors do not name a damaged file, but the function that read it had its path."""
    values: list[object] = []
    for frame, _ in walk_tb(error.__traceback__):
        values += frame.f_locals.values()
        if frame.f_code is spacy.util.from_disk.__code__:
            values.append(frame.f_locals["path"] / frame.f_locals.get("key", ""))
    inside = [value for value in values if isinstance(value, Path) and folder in value.parents]
    return inside[-1] if inside else None


def find_labellers(nlp: Language, *, with_disabled: bool = False) -> list[Labeller]:
    components = nlp.components if with_disabled else nlp.pipeline
    return [component for _, component in components if isinstance(component, Labeller)]


def own_labeller(nlp: Language, task: str) -> Labeller | None:
    """The first of our components that does this task."""
    return next((labeller for labeller in find_labellers(nlp) if labeller.task.name == task), None)


def labeller_of(nlp: Language, task: str) -> Labeller:
    """`own_labeller`, for a pipeline that is known to have one."""
    labeller = own_labeller(nlp, task)
    assert labeller is not None
    return labeller
