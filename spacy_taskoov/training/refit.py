"""`--refit`: going on to learn the dev set, once it has judged the model."""

import io
from pathlib import Path

from spacy.language import Language
from thinc.api import Config

from spacy_taskoov.pipeline.loading import own_labeller
from spacy_taskoov.training.loop import run_loop
from spacy_taskoov.training.start import resume

REFIT_SHARE = 0.25  # Of --max-minutes.
_LENGTH = 0.4  # Of a new model's steps.


def refit(nlp: Language, task: str, config: Config, corpus: Path, minutes: float | None) -> None:
    """Run every stage again, more briefly, on the `corpus` of all the data.

    What dev chose while it was unseen stays: the recall bias, the calibration and which words the
    student helps with.
    """
    labeller = own_labeller(nlp, task)
    assert labeller is not None
    decoding, config = labeller.network.decoding, config.copy()
    config["corpora"]["train"]["path"] = str(corpus)
    labeller.session.plan.shorten(_LENGTH)
    resume(nlp, task, config)
    run_loop(nlp, config, lambda info: None, io.StringIO(), minutes, has_dev=False)
    labeller.network.decoding = decoding
