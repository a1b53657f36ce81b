"""Where results go: a folder of shards that a rerun can go on from, or standard output.

A shard is named FILE-NUMBER-PIPELINE-CHUNK.FORMAT, where PIPELINE and CHUNK are digests of all that
decided its content. So there is no manifest that a kill could leave out of step with the shards.
"""

import os
import re
import sys
from collections import defaultdict
from hashlib import sha256
from pathlib import Path

from spacy_taskoov.batch.chunks import Chunk
from spacy_taskoov.batch.job import OUTPUT_FORMATS, Tagged
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.files import replacing

ERRORS = "errors.log"
_SHARD = re.compile(
    r"(?P<file>.+)-(?P<number>[0-9]{6,})-(?P<pipeline>[0-9a-f]{8})-[0-9a-f]{12}"
    rf"\.(?:{'|'.join(OUTPUT_FORMATS)})"
)
_HIDDEN = re.compile(r"\.+(.+?)(?:\.errors)?(?:\.[0-9]+\.partial)?")
_NAME_BYTES = 150


class Stream:
    """Results go to standard output in the input's order, and faults to standard error."""

    def claim(self, chunk: Chunk) -> str | None:
        return chunk.source

    def write(self, name: str, tagged: Tagged) -> None:
        sys.stdout.buffer.write(tagged.data)
        sys.stdout.buffer.flush()
        sys.stderr.writelines(f"{fault}\n" for fault in tagged.faults)

    def finish(self) -> int:
        return 0


class Shards:
    """Shards of other input files are left alone. Outdated ones go only with `overwrite`."""

    def __init__(self, folder: Path, fingerprint: str, to: str, *, overwrite: bool) -> None:
        self._folder, self._pipeline, self._to = folder, fingerprint[:8], to
        self._overwrite = overwrite
        self._file = ""
        self._files: set[str] = set()
        self._unclaimed: dict[tuple[str, int], list[str]] = defaultdict(list)
        folder.mkdir(parents=True, exist_ok=True)
        for match in filter(None, map(_SHARD.fullmatch, self._names())):
            if match["pipeline"] == self._pipeline:
                self._unclaimed[match["file"].casefold(), int(match["number"])].append(match[0])
            else:
                self._remove(match[0], "is from another pipeline, version or --to format")

    def claim(self, chunk: Chunk) -> str | None:
        """The name of the chunk's shard, or None if an earlier run finished it."""
        if chunk.number == 0:
            self._file = self._unique_name(chunk.source)
        digest = sha256(chunk.payload).hexdigest()[:12]
        name = f"{self._file}-{chunk.number:06}-{self._pipeline}-{digest}.{self._to}"
        earlier = self._unclaimed.pop((self._file.casefold(), chunk.number), [])
        for other in earlier:
            if other != name:
                self._remove(other, f"is from other input than {chunk.source} now gives")
        return None if name in earlier else name

    def write(self, name: str, tagged: Tagged) -> None:
        """The shard's faults are stored first, so that a rerun that skips it still lists them."""
        if tagged.faults:
            lines = "".join(" ".join(fault.splitlines()) + "\n" for fault in tagged.faults)
            _store(self._faults_file(name), lines.encode("utf-8", "backslashreplace"))
        _store(self._folder / name, tagged.data)

    def finish(self) -> int:
        """Gather the faults of all the folder's shards in one file, and return their number."""
        for (file, _), names in self._unclaimed.items():
            for name in names if file in self._files else ():
                self._remove(name, "lies past the end of its input, which has become shorter")
        names, count = self._names(), 0
        shards = set(filter(_SHARD.fullmatch, names))
        with replacing(self._folder / ERRORS) as log:
            for match in filter(None, map(_HIDDEN.fullmatch, names)):
                path = self._folder / match[0]
                if match[1] in shards and path.suffix == ".errors":
                    log.write(faults := path.read_bytes())
                    count += faults.count(b"\n")
                elif match[1] in shards and path.suffix == ".partial":
                    path.unlink(missing_ok=True)  # Left by a run that was killed.
        if not count:
            (self._folder / ERRORS).unlink()
        return count

    def _names(self) -> list[str]:
        return sorted(path.name for path in self._folder.iterdir())

    def _unique_name(self, source: str) -> str:
        """The input's file name, with a digest of its path if an earlier input has the same."""
        plain = re.sub(r"[^\w.+-]", "_", Path(source).name).lstrip(".-") or "input"
        name = plain = plain.encode()[:_NAME_BYTES].decode(errors="ignore")
        if name.casefold() in self._files:
            name = f"{plain}~{sha256(os.fsencode(source)).hexdigest()[:12]}"
        self._files.add(name.casefold())
        return name

    def _faults_file(self, name: str) -> Path:
        return self._folder / f".{name}.errors"

    def _remove(self, name: str, reason: str) -> None:
        if not self._overwrite:
            raise TaskoovError(
                f"{self._folder / name} {reason}. Choose another --output, or pass --overwrite to "
                "replace the shards that are out of date."
            )
        (self._folder / name).unlink()
        self._faults_file(name).unlink(missing_ok=True)


def _store(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)
