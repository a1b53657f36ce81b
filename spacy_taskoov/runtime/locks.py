"""A lock for objects that a server may use from threads and then fork."""

import os
import threading
from weakref import WeakSet


class ForkSafeLock:
    """A forked child gets it unlocked, since the thread that held it does not exist there."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        _LOCKS.add(self)

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *_: object) -> None:
        self._lock.release()


def _unlock_all() -> None:
    for lock in _LOCKS:
        lock._lock = threading.RLock()


_LOCKS: WeakSet[ForkSafeLock] = WeakSet()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_unlock_all)
