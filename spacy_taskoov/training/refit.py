"""`--refit`: going on to learn the dev set, once it has judged the model."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from spacy.language import Language
from thinc.api import Config

from spacy_taskoov.pipeline.learning.continuing import resume
from spacy_taskoov.pipeline.loading import labeller_of
from spacy_taskoov.training.loop import run_loop

REFIT_SHARE = 0.25  # Of --max-minutes.
_LENGTH = 0.4  # Of a new model's steps.


def refit(nlp: Language, task: str, config: Config, corpus: Path, minutes: float | None) -> None:
    """Run every stage again, more briefly, on the `corpus` of all the data.

    What dev chose while it was unseen stays: the recall bias, the calibration and which words the
    student helps with.
    """
    labeller = labeller_of(nlp, task)
    decoding, config = labeller.network.decoding, config.copy()
    with TemporaryDirectory(prefix="taskoov-") as folder:
        # Of a folder's train and dev files, the reader would take only the first.
        for number, file in enumerate(sorted(corpus.glob("*.spacy"))):
            shutil.copy(file, Path(folder, f"{number}.spacy"))
        config["corpora"]["train"]["path"] = folder
        resume(labeller, nlp, config, _LENGTH)
        run_loop(nlp, config, minutes, has_dev=False)
    labeller.network.decoding = decoding
