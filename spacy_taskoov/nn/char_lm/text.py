"""Raw text as a stream of blocks, with some lines held out."""

import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from spacy_taskoov.errors import TaskoovError

# A long line is cut, between words if it can be.
_PIECE = re.compile(r"\S.{0,1999}(?!\S)|\S{2000}")
_HELD_OUT_CHARACTERS = 100_000
_FEWEST_LINES = 20


class RawText:
    """Lines that `read` can yield again and again. Making one checks and counts them."""

    def __init__(self, name: str, read: Callable[[], Iterable[str]]) -> None:
        self._read = read
        self.counts: Counter[str] = Counter()
        self.checksum = lines = 0
        for line in self._lines():
            self.counts.update(line)
            self.checksum = zlib.crc32(f"{line}\n".encode(), self.checksum)
            lines += 1
        if lines < _FEWEST_LINES:
            raise TaskoovError(
                f"{name}: found {lines} lines of text; expected at least {_FEWEST_LINES}, so that "
                "some can be held out. Give more text."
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
        return (piece.rstrip() for line in self._read() for piece in _PIECE.findall(line))
