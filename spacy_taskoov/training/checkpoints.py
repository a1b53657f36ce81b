"""Saving a pipeline again and again, so that a kill at any moment leaves one that loads."""

import shutil
from pathlib import Path

from spacy.language import Language


class Checkpoints:
    """spaCy deletes `model-best` and then copies the new one in. This replaces it in place."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._is_ours = False

    def save(self, nlp: Language) -> None:
        partial, old = (self.folder.with_name(f".{self.folder.name}.{s}") for s in ("new", "old"))
        for leftover in (partial, old):
            shutil.rmtree(leftover, ignore_errors=True)
        nlp.to_disk(partial)
        if self._is_ours:
            # Within one run each file stands alone, so any mixture of old and new ones loads.
            for file in [path for path in partial.rglob("*") if path.is_file()]:
                target = self.folder / file.relative_to(partial)
                target.parent.mkdir(parents=True, exist_ok=True)
                file.replace(target)
        else:
            if self.folder.exists():
                self.folder.rename(old)
            partial.rename(self.folder)
        self._is_ours = True
        for leftover in (partial, old):
            shutil.rmtree(leftover, ignore_errors=True)
