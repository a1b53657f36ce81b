"""Keeping the best pipeline of a run, so that a kill at any moment leaves one that loads."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.training.loop import create_before_to_disk_callback
from spacy.util import registry

from spacy_taskoov.files import BEST, UNFINISHED, move_folder, replacing_folder
from spacy_taskoov.pipeline.learning.progress_scores import real_scores
from spacy_taskoov.pipeline.loading import find_labellers
from spacy_taskoov.pipeline.saving import save_pipeline

Info = dict[str, Any]


class Checkpoints:
    """Saves a run's best pipeline in an output folder, in place of spaCy's delete and copy.

    If `model-best` holds an earlier run's, this run's stays in `model-unfinished` until it ends.
    """

    def __init__(
        self,
        output: Path,
        *,
        on_best: Callable[[], None],
        whole: Language | None = None,
        strings: Collection[str] | None = None,
        folder: Path | None = None,
    ) -> None:
        """`on_best` runs once, when `model-best` first holds a pipeline of this run.

        If the components that train are part of a `whole` pipeline, that one is saved.
        `strings` are those that its vocab had before the run: see `save_pipeline`.
        `folder` is where an earlier task of the same command has saved.
        """
        self._whole, self._strings = whole, strings
        self.best, self._on_best = output / BEST, on_best
        self.folder = folder or (output / UNFINISHED if self.best.exists() else self.best)
        self._saved: Info | None = None

    def save(self, nlp: Language) -> None:
        self._save(nlp, {})

    def restore(self, nlp: Language) -> None:
        """Give the components the weights of the best checkpoint."""
        if self._saved is None:
            self.save(nlp)
        for name, component in nlp.pipeline:
            component.from_disk(self.folder / name, exclude=["vocab"])  # type: ignore[attr-defined]

    def finish(self, nlp: Language) -> None:
        if self._saved is None:
            self.save(nlp)
        if self.folder != self.best:
            move_folder(self.folder, self.best)
            self._on_best()

    def keep(self, nlp: Language, info: Info) -> None:
        """Save the pipeline if this dev evaluation is the best so far."""
        # spaCy also evaluates after the very first update. That model is not worth having.
        if not info["step"]:
            return
        scores = {k: v for k, v in real_scores(info["other_scores"]).items() if k != "speed"}
        meta, state = (self._whole or nlp).meta, dict(scores)
        known = {key: value for key, value in scores.items() if value is not None}
        meta["performance"] = meta.get("performance", {}) | known
        # Most evaluations change nothing, and a large pipeline is slow to save.
        state["networks"] = [labeller.network for labeller in find_labellers(nlp)]
        if info["score"] >= max(info["checkpoints"][1:])[0] and state != self._saved:
            self._save(nlp, state)

    def _save(self, nlp: Language, state: Info) -> None:
        config = nlp.config.interpolate()["training"]
        callback = registry.resolve({"call": config["before_to_disk"]})["call"]
        with replacing_folder(self.folder) as folder:
            saved = create_before_to_disk_callback(callback)(self._whole or nlp)
            save_pipeline(saved, folder, self._strings)
        if self._saved is None and self.folder == self.best:
            self._on_best()
        self._saved = state
