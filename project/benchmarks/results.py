"""The stored results: one row of JSON a line, in files that several processes can update."""

import json
import platform
import subprocess
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from filelock import FileLock

from spacy_taskoov.files import replacing

HERE = Path(__file__).resolve().parent
JOB_KEY = ("corpus", "system", "variant", "seed")
SPEED_KEY = ("measure", "corpus", "system", "variant")

Row = dict[str, Any]


class Results:
    def __init__(self, path: Path, key: Sequence[str]) -> None:
        self.path, self.key = path, key

    def rows(self) -> list[Row]:
        lines = self.path.read_text("utf-8").splitlines() if self.path.exists() else []
        return [json.loads(line) for line in lines]

    def get(self, key: Sequence[Any]) -> Row | None:
        return next((row for row in self.rows() if self._key(row) == tuple(key)), None)

    def put(self, row: Row) -> None:
        self._change(lambda rows: [row, *(r for r in rows if self._key(r) != self._key(row))])

    def remove(self, key: Sequence[Any]) -> None:
        self._change(lambda rows: [row for row in rows if self._key(row) != tuple(key)])

    def _key(self, row: Row) -> tuple[Any, ...]:
        return tuple(row[name] for name in self.key)

    def _change(self, change: Callable[[list[Row]], list[Row]]) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{self.path}.lock"), replacing(self.path) as file:
            for row in sorted(change(self.rows()), key=self._key):
                file.write(json.dumps(row, separators=(",", ":")).encode() + b"\n")


def open_results(folder: Path) -> tuple[Results, Results]:
    """The rows of accuracy, and of speed."""
    return Results(folder / "accuracy.jsonl", JOB_KEY), Results(folder / "speed.jsonl", SPEED_KEY)


def open_study(folder: Path, name: str) -> Results:
    """The rows of a study that has a module of its own: "annotation", "morphology" or "spans"."""
    key = ("study", "corpus", "seed") if name == "annotation" else ("measure", "corpus", "system")
    return Results(folder / f"{name}.jsonl", key)


@cache
def provenance() -> Row:
    """The processor, and the commit that was checked out."""
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    try:
        git = subprocess.run(["git", "rev-parse", "HEAD"], cwd=HERE, capture_output=True, text=True)
        commit = git.stdout[:8]
    except OSError:
        commit = ""
    return {"cpu": names[0] if names else platform.machine(), "commit": commit}
