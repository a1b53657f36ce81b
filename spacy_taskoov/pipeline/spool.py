"""Keeping sentences on disk, so that a stream of any size can be read again."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from tempfile import TemporaryFile
from typing import IO

from tqdm import tqdm


class Spool:
    """Each iteration starts at the first sentence, so only one may be under way."""

    def __init__(self, file: IO[str]) -> None:
        self._file = file

    def __iter__(self) -> Iterator[list[str]]:
        self._file.seek(0)
        lines = iter(self._file.readline, "")
        shown = tqdm(lines, "Pooling", leave=False, disable=None, unit=" sentences", delay=2)
        return map(json.loads, shown)


@contextmanager
def spooled(sentences: Iterable[Sequence[str]]) -> Iterator[Spool]:
    """Read the sentences to their end, into a file that is gone after the block."""
    with TemporaryFile("w+", encoding="ascii") as file:
        file.writelines(json.dumps(words) + "\n" for words in sentences)
        yield Spool(file)
