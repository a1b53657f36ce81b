"""Raw text files as a stream of blocks, with some lines held out."""

import gzip
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from spacy_taskoov.errors import TaskoovError

_LONGEST_LINE = 2_000  # Longer lines are read in pieces.
_HELD_OUT_CHARACTERS = 100_000
_FEWEST_LINES = 20


class RawText:
    """UTF-8 files, plain or gzipped. Making one reads them once, to check and count them."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.paths = list(paths)
        self.counts: Counter[str] = Counter()
        self.checksum = lines = 0
        for line in self._lines():
            self.counts.update(line)
            self.checksum = zlib.crc32(f"{line}\n".encode(), self.checksum)
            lines += 1
        if lines < _FEWEST_LINES:
            raise TaskoovError(
                f"{', '.join(map(str, paths))}: found {lines} lines of text; expected at least "
                f"{_FEWEST_LINES}, so that some can be held out. Give more text."
            )
        total = self.counts.total()
        self._stride = min(max(_FEWEST_LINES, total // _HELD_OUT_CHARACTERS), lines)
        self.held_out = [line for i, line in enumerate(self._lines(), 1) if i % self._stride == 0]
        self.characters = total - sum(map(len, self.held_out))

    def blocks(self, size: int) -> Iterator[list[str]]:
        """The lines that are not held out, in even blocks of about `size` characters at most."""
        size = -(-self.characters // -(-self.characters // size))
        block: list[str] = []
        filled = 0
        for i, line in enumerate(self._lines(), 1):
            if i % self._stride:
                block.append(line)
                filled += len(line)
                if filled >= size:
                    yield block
                    block, filled = [], 0
        if block:
            yield block

    def _lines(self) -> Iterator[str]:
        for path in self.paths:
            try:
                yield from _read(path)
            except (EOFError, gzip.BadGzipFile, zlib.error) as error:
                raise TaskoovError(
                    f"{path}: the gzip file is truncated or damaged ({error}). Copy it again."
                ) from error


def _read(path: Path) -> Iterator[str]:
    if not path.is_file():
        raise TaskoovError(
            f"{path} is not a file. Give text files; they are read several times, so no pipes."
        )
    opener = gzip.open if path.suffix == ".gz" else open
    with opener(path, "rt", encoding="utf-8-sig", errors="surrogateescape") as file:
        number = 1
        while piece := file.readline(_LONGEST_LINE):
            if not _is_text(piece):
                raise TaskoovError(
                    f"{path}, line {number}: found {piece[:40]!r}; expected UTF-8 text. "
                    "Convert the file to UTF-8, for example with iconv."
                )
            number += piece.endswith("\n")
            if line := piece.strip():
                yield line


def _is_text(piece: str) -> bool:
    try:
        piece.encode()
    except UnicodeEncodeError:  # An escaped byte, which was not UTF-8.
        return False
    return "\0" not in piece
