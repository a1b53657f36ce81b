"""Compiled loops: arrays in, arrays out."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

_listeners: list[Callable[[str], object]] = []


@contextmanager
def announcing_compiles(say: Callable[[str], object]) -> Iterator[None]:
    """Have `say` print one line if a kernel has to be compiled within the block."""
    _listeners[:] = [say]
    try:
        yield
    finally:
        _listeners.clear()


def announce_compile() -> None:
    if _listeners:
        _listeners.pop()("Compiling for this machine, which takes about 20 s on a first run.")
