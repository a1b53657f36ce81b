"""`--threshold` and `--section.key` for a pipeline that is only to predict."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from spacy.language import Language

from spacy_taskoov.errors import TaskoovError, check_number
from spacy_taskoov.pipeline.loading import find_labellers, load_pipeline


def with_settings(
    model: Language | str | Path, overrides: Mapping[str, Any], threshold: float | None
) -> Language:
    """The pipeline with these settings. If they change a Language, it is a copy."""
    if threshold is not None:
        check_number("--threshold", threshold, 0, 1)
    if not isinstance(model, Language):
        nlp = load_pipeline(model, overrides)
    elif overrides or threshold is not None:
        with TemporaryDirectory() as folder:
            model.to_disk(folder)
            nlp = load_pipeline(folder, overrides)
    else:
        return model
    if threshold is not None:
        _set_threshold(nlp, threshold)
    return nlp


def without_effect(nlp: Language, keys: Iterable[str]) -> Iterator[str]:
    """A line for each setting that prediction does not read."""
    ours = {f"components.{labeller.name}.": labeller.cfg for labeller in find_labellers(nlp)}
    for key in keys:
        start = next((start for start in ours if key.startswith(start)), None)
        if start and key.removeprefix(start).split(".")[0] not in (*ours[start], "model"):
            names = ", ".join(sorted(ours[start]))
            yield f"--{key} has no effect on a trained model. These settings have: {names}."
        elif key.startswith(("training.", "corpora.", "initialize.", "system.", "pretraining.")):
            yield f"--{key} has no effect on a trained model."


def _set_threshold(nlp: Language, threshold: float) -> None:
    settings = [getattr(component, "cfg", {}) for _, component in nlp.pipeline]
    if not any("threshold" in own for own in settings):
        raise TaskoovError(
            f"--threshold drops unsure entities or spans, but none of the components "
            f"{nlp.pipe_names} has that setting. Leave it out."
        )
    for own in settings:
        if "threshold" in own:
            own["threshold"] = threshold
