"""Writing gold Docs as one `.spacy` file, atomically and without holding them in memory.

`DocBin` keeps every token until the end and then copies them all several times, which takes
gigabytes for a large corpus. This writes the same documented format, a zlib stream of one msgpack
map, from arrays spooled to disk.
"""

import struct
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import numpy
import srsly
from spacy.attrs import ENT_IOB, ENT_KB_ID, ENT_TYPE, MORPH, ORTH, POS, SENT_START, TAG
from spacy.tokens import Doc

from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.files import replacing

_ATTRIBUTES = [ORTH, *sorted([POS, TAG, MORPH, ENT_IOB, ENT_TYPE, ENT_KB_ID, SENT_START])]
_STRING_COLUMNS = [_ATTRIBUTES.index(name) for name in (ORTH, TAG, MORPH, ENT_TYPE, ENT_KB_ID)]
# srsly reads no single value of 2 GiB or more, and the tokens are one value.
MAX_TOKENS = 40_000_000
_CHUNK = 2**20
_WRITER = "written by taskoov"  # A key that spaCy ignores.


def write_docbin(docs: Iterable[Doc], path: str | Path) -> None:
    """Store words, spaces, sentence starts and labels. On failure `path` is untouched."""
    path = Path(path)
    if path.is_dir():
        raise TaskoovError(f"{path}: is a folder; expected the name of a .spacy file to write.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=path.parent) as tokens:
        spool = _Spool(tokens)
        for doc in docs:
            spool.add(doc)
            if len(spool.spaces) > MAX_TOKENS:
                raise TaskoovError(
                    f"{path}: would hold more than the limit of {MAX_TOKENS:,} tokens. Convert the "
                    "data in parts; spaCy reads a folder of .spacy files as one corpus."
                )
        with replacing(path) as file:
            packer = zlib.compressobj(level=1)
            file.writelines(map(packer.compress, spool.message()))
            file.write(packer.flush())


def is_written_by_us(path: Path) -> bool:
    with path.open("rb") as file:
        try:
            return _WRITER.encode() in zlib.decompressobj().decompress(file.read(4096), 100)
        except zlib.error:
            return False


class _Spool:
    def __init__(self, tokens: IO[bytes]) -> None:
        self.tokens = tokens
        self.spaces = bytearray()
        self.lengths: list[int] = []
        self.unknown_spaces: list[bool] = []
        self.span_groups: list[bytes] = []
        self.strings: dict[int, str] = {}

    def add(self, doc: Doc) -> None:
        array: Any = doc.to_array(_ATTRIBUTES)
        self.tokens.write(array.tobytes())
        self.spaces += doc.to_array("SPACY").astype(bool).tobytes()
        self.lengths.append(len(doc))
        self.unknown_spaces.append(doc.has_unknown_spaces)
        self.span_groups.append(doc.spans.to_bytes() if doc.spans else b"")
        spans = (span for group in doc.spans.values() for span in group)
        names = (key for span in spans for key in (span.label, span.kb_id, span.id))
        for key in {*array[:, _STRING_COLUMNS].ravel().tolist(), *names}:
            if key not in self.strings:
                self.strings[key] = doc.vocab.strings[key]

    def message(self) -> Iterator[bytes]:
        flags = [{"has_unknown_spaces": False}, {"has_unknown_spaces": True}]
        small = {
            "version": "0.1",
            _WRITER: True,
            "attrs": _ATTRIBUTES,
            "spaces": bytes(self.spaces),
            "lengths": numpy.array(self.lengths, dtype="int32").tobytes(),
            "strings": sorted(self.strings.values()),
            "cats": [{}] * len(self.lengths),
            "flags": [flags[unknown] for unknown in self.unknown_spaces],
            "span_groups": self.span_groups,
        }
        yield bytes([0x80 + len(small) + 1])  # A map of that many entries.
        for key, value in small.items():
            yield srsly.msgpack_dumps(key) + srsly.msgpack_dumps(value)
        yield srsly.msgpack_dumps("tokens") + struct.pack(">BI", 0xC6, self.tokens.tell())  # Bytes.
        self.tokens.seek(0)
        while chunk := self.tokens.read(_CHUNK):
            yield chunk
