"""`--refit`: going on to learn the dev set, once it has chosen the model."""

import io
from dataclasses import replace
from pathlib import Path

from spacy.language import Language
from thinc.api import Config

from spacy_taskoov.pipeline.loading import own_labeller
from spacy_taskoov.training.loop import run_loop
from spacy_taskoov.training.start import resume

REFIT_SHARE = 0.25  # Of --max-minutes.
_PATIENCE = 2  # The dev set is now learned, so its score soon levels off.


def refit(
    nlp: Language, task: str, config: Config, best: Path, corpus: Path, minutes: float | None
) -> None:
    """Train the components on from their weights in `best`, on the `corpus` of all the data.

    Both stages run until the dev set is learned. What dev chose while it was unseen stays: the
    recall bias, the calibration and which words the student replaces.
    """
    labeller = own_labeller(nlp, task)
    assert labeller is not None
    settings, config = labeller.settings, config.copy()
    labeller.settings = replace(settings, patience=min(settings.patience, _PATIENCE))
    for name, component in nlp.pipeline:
        component.from_disk(best / name, exclude=["vocab"])  # type: ignore[attr-defined]
    decoding = labeller.network.decoding
    config["corpora"]["train"]["path"] = str(corpus)
    resume(nlp, task, config)
    run_loop(nlp, config, lambda info: None, io.StringIO(), minutes)
    labeller.network.decoding, labeller.settings = decoding, settings
