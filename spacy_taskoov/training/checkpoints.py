"""Keeping the best pipeline of a run, so that a kill at any moment leaves one that loads."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.training.loop import create_before_to_disk_callback
from spacy.util import registry

from spacy_taskoov.pipeline.loading import find_labellers
from spacy_taskoov.report.evaluation import real_scores

Info = dict[str, Any]


class Checkpoints:
    """spaCy deletes `model-best` and then copies the new one in. This replaces it in place."""

    def __init__(self, folder: Path, *, on_first: Callable[[], None]) -> None:
        """`on_first` runs after the first save."""
        self.folder, self._on_first = folder, on_first
        self._saved: Info | None = None

    def finish(self, nlp: Language) -> None:
        """A run that ended before its first real evaluation leaves its last weights."""
        if self._saved is None:
            self._save(nlp, {})

    def keep(self, nlp: Language, info: Info) -> None:
        """Save the pipeline if this dev evaluation is the best so far."""
        # spaCy also evaluates after the very first update. That model is not worth having.
        if not info["step"]:
            return
        scores = {k: v for k, v in real_scores(info["other_scores"]).items() if k != "speed"}
        nlp.meta["performance"], state = scores, dict(scores)
        # Most evaluations change nothing, and a large pipeline is slow to save.
        state["networks"] = [labeller.stages.shim.network for labeller in find_labellers(nlp)]
        if info["score"] >= max(info["checkpoints"][1:])[0] and state != self._saved:
            self._save(nlp, state)

    def _save(self, nlp: Language, state: Info) -> None:
        config = nlp.config.interpolate()["training"]
        callback = registry.resolve({"call": config["before_to_disk"]})["call"]
        is_first = self._saved is None
        self._write(create_before_to_disk_callback(callback)(nlp), is_first)
        self._saved = state
        if is_first:
            self._on_first()

    def _write(self, nlp: Language, is_first: bool) -> None:
        partial, old = (self.folder.with_name(f".{self.folder.name}.{s}") for s in ("new", "old"))
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        try:
            nlp.to_disk(partial)
            if is_first:
                if self.folder.exists():
                    shutil.rmtree(old, ignore_errors=True)
                    self.folder.rename(old)
                partial.rename(self.folder)
                shutil.rmtree(old, ignore_errors=True)
                return
            # Within one run each file stands alone, so any mixture of old and new ones loads.
            for file in [path for path in partial.rglob("*") if path.is_file()]:
                target = self.folder / file.relative_to(partial)
                target.parent.mkdir(parents=True, exist_ok=True)
                file.replace(target)
        finally:
            shutil.rmtree(partial, ignore_errors=True)
