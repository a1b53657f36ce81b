"""Writing a file so that it is either whole or untouched, and finding a pipeline's folder."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

BEST = "model-best"


@contextmanager
def replacing(path: str | Path) -> Iterator[BinaryIO]:
    """Write beside `path`, and take its place only if the block ends without an error."""
    path = Path(path)
    if path.exists() and not path.is_file():  # A pipe or a device must not be replaced.
        with path.open("wb") as file:
            yield file
        return
    path = path.resolve()  # Nor must a link.
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())  # After a power cut, a file that has its name must be whole.
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def best_or_itself(model: str | Path) -> str | Path:
    """The pipeline in a training run's folder. Any other folder or name stands for itself."""
    best = Path(model) / BEST
    return best if best.is_dir() else model
