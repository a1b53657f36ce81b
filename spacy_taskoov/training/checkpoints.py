"""Keeping the best pipeline of a run, so that a kill at any moment leaves one that loads."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from spacy.language import Language
from spacy.training.loop import create_before_to_disk_callback
from spacy.util import registry

from spacy_taskoov.pipeline.loading import find_labellers

_LOGGER = "taskoov_checkpoints"

Info = dict[str, Any]


class Checkpoints:
    """spaCy deletes `model-best` and then copies the new one in. This replaces it in place.

    Only a logger is told the scores, so for the length of one run this stands in front of it.
    """

    def __init__(
        self, folder: Path, *, on_start: Callable[[], None], on_first: Callable[[], None]
    ) -> None:
        """`on_start` runs once spaCy has read the config, and `on_first` after the first save."""
        self.folder = folder
        self._on_start, self._on_first = on_start, on_first
        self._saved: Info | None = None

    def attach(self, nlp: Language) -> None:
        training = nlp.config["training"]
        own = training["logger"]

        def make_logger(then: Callable) -> Callable:
            def set_up(nlp: Language, stdout: IO, stderr: IO) -> tuple[Callable, Callable]:
                training["logger"] = own
                self._on_start()
                log, finalize = then(nlp, stdout, stderr)

                def keep_and_log(info: Info | None) -> None:
                    self._keep(nlp, info)
                    log(info)

                return keep_and_log, finalize

            return set_up

        registry.loggers.register(_LOGGER, func=make_logger)
        training["logger"] = {"@loggers": _LOGGER, "then": own}

    def finish(self, nlp: Language) -> None:
        """A run that ended before its first real evaluation leaves its last weights."""
        if self._saved is None:
            self._save(nlp, {})

    def _keep(self, nlp: Language, info: Info | None) -> None:
        # spaCy also evaluates after the very first update. That model is not worth having.
        if info is None or not info["step"]:
            return
        scores = info["other_scores"]
        state = {k: v for k, v in scores.items() if k != "speed" and not k.endswith("_progress")}
        # Most reviews change nothing, and a large pipeline is slow to save.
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
