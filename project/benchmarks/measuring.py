"""Clocks and scales that the studies share. Nothing here imports torch."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from benchmarks.results import Row
from scripts.corpora import PROJECT


def use_threads(count: int) -> None:
    """Call this before numpy and torch are imported, since they read these variables then."""
    for library in ("OMP", "MKL", "OPENBLAS"):
        os.environ[f"{library}_NUM_THREADS"] = str(count)


def cpu_seconds(call: Callable[..., Any], *arguments: Any) -> float:
    start = time.process_time()
    call(*arguments)
    return time.process_time() - start


def drain(items: Iterable[Any]) -> None:
    for _ in items:
        pass


def memory_mb(field: str = "VmHWM") -> float:
    """This process's peak memory on Linux, or with "VmRSS" what it uses now."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6


def disk_mb(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def medians(turns: Sequence[Row]) -> Row:
    return {key: round(statistics.median(turn[key] for turn in turns), 3) for key in turns[0]}


def run_module(*arguments: Any) -> str:
    """What `python -m` prints, in a fresh process."""
    return subprocess.check_output(
        [sys.executable, "-m", *map(str, arguments)], cwd=PROJECT, text=True
    )


def probe(name: str, model: Path, text: Path, scale: float) -> Row:
    """The figures from one of probes.py's measures."""
    return json.loads(run_module("benchmarks.probes", name, model, text, scale))
