"""One way to save and load a component, whether to bytes or to disk."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

import srsly
from spacy.pipeline import TrainablePipe

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.files import replacing


class Stored(TrainablePipe):
    """A component that is stored as named parts: one file each on disk, one entry each in bytes.

    Settings are no part of it. They live in the pipeline's config, so that
    `spacy.load(..., config=overrides)` can change them.
    """

    parts: tuple[str, ...] = ("model",)

    def dump_part(self, part: str) -> bytes:
        return self.model.to_bytes()

    def load_part(self, part: str, data: bytes) -> None:
        self.model.from_bytes(data)

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        return srsly.msgpack_dumps({part: self.dump_part(part) for part in self._parts(exclude)})

    def from_bytes(self, bytes_data: bytes, *, exclude: Iterable[str] = ()) -> Self:
        for part in self._parts(exclude):
            self._load(part, lambda part=part: srsly.msgpack_loads(bytes_data)[part], self.name)
        return self

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        for part in self._parts(exclude):
            with replacing(Path(path) / part) as file:
                file.write(self.dump_part(part))

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        for part in self._parts(exclude):
            file = Path(path) / part
            self._load(part, file.read_bytes, str(file))
        return self

    def _parts(self, exclude: Iterable[str]) -> list[str]:
        return [part for part in self.parts if part not in exclude]

    def _load(self, part: str, read: Any, source: str) -> None:
        try:
            self.load_part(part, read())
        except TaskoovError as error:
            raise TaskoovError(f"{source}: {error}") from error
        except (ValueError, LookupError, TypeError, AttributeError, FileNotFoundError) as error:
            raise TaskoovError(
                f"{source}: the stored {part} is missing, truncated or damaged, or was saved with "
                f"another architecture ({error}). Copy or install the pipeline again."
            ) from error
