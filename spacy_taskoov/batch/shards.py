"""A folder of results, one shard for each chunk, that a rerun can go on from.

A shard is named FILE~PATH-NUMBER-PIPELINE-CHUNK.FORMAT. PATH is a digest of the input's full path,
and PIPELINE and CHUNK are digests of all that decided the content. So there is no manifest that a
kill could leave out of step with the shards.
"""

import os
import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path

from spacy_taskoov.batch import shards_format_1
from spacy_taskoov.batch.chunks import Chunk
from spacy_taskoov.batch.job import OUTPUT_FORMATS, Tagged
from spacy_taskoov.errors import TaskoovError
from spacy_taskoov.files import replacing, write_bytes

ERRORS = "errors.log"
_SHARD = re.compile(
    r"(?P<file>.+)-(?P<number>[0-9]{6,})-(?P<pipeline>[0-9a-f]{8})-(?P<chunk>[0-9a-f]{12})"
    rf"\.(?:{'|'.join(OUTPUT_FORMATS.values())})"
)
_HIDDEN = re.compile(r"\.+(.+?)(?:\.errors)?(?:\.[0-9]+\.partial)?")
_NAME_BYTES = 150


@dataclass
class _InputShards:
    """What one input file has given in this run."""

    source: str
    records: int = 0
    faults: int = 0
    current: set[str] = field(default_factory=set)  # The shards that its chunks call for.
    written: set[str] = field(default_factory=set)  # Those of them that were not there yet.


class Shards:
    """An input's outdated shards go only with `overwrite`, and after all its new ones are written.

    Shards of other input files are never removed. The caller holds the folder's lock.
    """

    def __init__(self, folder: Path, fingerprint: str, to: str, *, overwrite: bool) -> None:
        self._folder, self._pipeline, self._suffix = folder, fingerprint[:8], OUTPUT_FORMATS[to]
        self._overwrite = overwrite
        self._file = ""  # The FILE~PATH of the input that is being read.
        self._inputs: dict[str, _InputShards] = {}
        self._earlier: dict[str, dict[int, list[str]]] = defaultdict(dict)  # By file and number.
        self._by_first_chunk: dict[str, str] = {}
        self._digests: set[str] = set()
        for match in filter(None, map(_SHARD.fullmatch, self._names())):
            self._digests.add(match["chunk"])
            self._earlier[match["file"]].setdefault(int(match["number"]), []).append(match[0])
            if not int(match["number"]):
                self._by_first_chunk[match["chunk"]] = match["file"]
            if match["pipeline"] != self._pipeline:
                self._check_outdated(match[0], "is from another pipeline, version or --to format")

    def claim(self, chunk: Chunk) -> str | None:
        """The name of the chunk's shard, or None if an earlier run finished it."""
        digest = sha256(chunk.payload).hexdigest()[:12]
        if self._digests and digest not in self._digests:
            older = shards_format_1.chunk_digest(chunk.source, chunk.payload)
            digest = older if older in self._digests else digest
        if chunk.number == 0:
            self._file = self._file_name(chunk.source, digest)
            self._inputs[self._file] = _InputShards(chunk.source)
        name = f"{self._file}-{chunk.number:06}-{self._pipeline}-{digest}.{self._suffix}"
        earlier = self._earlier[self._file].get(chunk.number, [])
        for other in set(earlier) - {name}:
            self._check_outdated(other, f"is from other input than {chunk.source} now gives")
        shards = self._inputs[self._file]
        shards.records += chunk.records
        shards.faults += chunk.faults
        shards.current.add(name)
        if name not in earlier:
            shards.written.add(name)
        return None if name in earlier and _is_whole(self._folder / name) else name

    def write(self, name: str, tagged: Tagged) -> None:
        """The shard's faults are stored first, so that a rerun that skips it still lists them."""
        if tagged.faults:
            lines = "".join(" ".join(fault.splitlines()) + "\n" for fault in tagged.faults)
            write_bytes(self._faults_file(name), lines.encode("utf-8", "backslashreplace"))
        write_bytes(self._folder / name, tagged.data)

    def finish(self, unfinished: Collection[str], tell: Callable[[str], None]) -> int:
        """Remove outdated shards, gather the faults in one file, and return their number.

        The number is for this run's inputs. An input that is `unfinished`, or has more faults than
        records, replaces nothing.
        """
        rejected, failed = set(), []
        for file, shards in self._inputs.items():
            outdated = {n for names in self._earlier[file].values() for n in names} - shards.current
            is_readable = shards.source not in unfinished and shards.faults <= shards.records
            if not is_readable and any(map(self._holds_results, outdated)):
                rejected |= shards.written
                failed.append(shards.source)
                continue
            for name in sorted(outdated):
                self._check_outdated(name, "lies past the end of its input, which is now shorter")
            self._remove(outdated)
        count = self._gather_faults()
        self._remove(rejected)
        if failed:
            raise TaskoovError(
                f"{failed[0]}: much of it could not be read, so its earlier shards stay as they "
                f"were. See {self._folder / ERRORS}, and check --format and --word-column."
            )
        found = filter(None, map(_SHARD.fullmatch, self._names()))
        if others := [match[0] for match in found if match["pipeline"] != self._pipeline]:
            tell(
                f"Shards that another pipeline made from other inputs, such as {others[0]}, were "
                f"left in place: {len(others):,}. Tag those inputs again, or delete the shards."
            )
        return count

    def _gather_faults(self) -> int:
        names, count = self._names(), 0
        shards = set(filter(_SHARD.fullmatch, names))
        current = {name for each in self._inputs.values() for name in each.current}
        with replacing(self._folder / ERRORS) as log:
            for match in filter(None, map(_HIDDEN.fullmatch, names)):
                path = self._folder / match[0]
                if match[1] in shards and path.suffix == ".errors":
                    log.write(faults := path.read_bytes())
                    count += faults.count(b"\n") if match[1] in current else 0
                elif match[1] == ERRORS or _SHARD.fullmatch(match[1]):
                    path.unlink(missing_ok=True)  # Left by a run that was killed.
        if not (self._folder / ERRORS).stat().st_size:
            (self._folder / ERRORS).unlink()
        return count

    def _names(self) -> list[str]:
        return sorted(path.name for path in self._folder.iterdir())

    def _file_name(self, source: str, first_chunk: str) -> str:
        """FILE~PATH. An input whose working folder has moved is known by its first chunk."""
        plain = re.sub(r"[^\w.+-]", "_", Path(source).name).lstrip(".-") or "input"
        plain = plain.encode()[:_NAME_BYTES].decode(errors="ignore")
        path = Path(source).resolve() if Path(source).is_file() else source
        name = f"{plain}~{sha256(os.fsencode(path)).hexdigest()[:8]}"
        moved = self._by_first_chunk.get(first_chunk, name)
        return name if self._earlier[name] or moved in self._inputs else moved

    def _faults_file(self, name: str) -> Path:
        return self._folder / f".{name}.errors"

    def _holds_results(self, name: str) -> bool:
        return (self._folder / name).stat().st_size > 0

    def _check_outdated(self, name: str, reason: str) -> None:
        if not self._overwrite and self._holds_results(name):
            raise TaskoovError(
                f"{self._folder / name} {reason}. Choose another --output, or pass --overwrite to "
                "replace the shards that are out of date."
            )

    def _remove(self, names: Collection[str]) -> None:
        for name in names:
            (self._folder / name).unlink()
            self._faults_file(name).unlink(missing_ok=True)


def _is_whole(shard: Path) -> bool:
    """False for a shard that was cut short, as by a failed copy. An empty one is made again."""
    with shard.open("rb") as file:
        if shard.suffix == ".spacy":
            try:
                return bool(zlib.decompress(file.read()))
            except zlib.error:
                return False
        end = b"\n]\n" if shard.suffix == ".json" else b"\n"
        file.seek(max(0, shard.stat().st_size - len(end)))
        return file.read() == end
