"""A bounded store for what a frozen embedder has computed, keyed by digests."""

import hashlib
import os
import sqlite3
import threading
import warnings
import weakref
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from spacy_taskoov.errors import TaskoovError

FOLDER_VARIABLE = "TASKOOV_CACHE_DIR"
FILE_NAME = "embeddings-v1.sqlite"
_RAM_KIB = 256 * 1024
_PAGE_BYTES = 16 * 1024


def digest(parts: Iterable[str]) -> bytes:
    hasher = hashlib.blake2b(digest_size=16)
    hasher.update("\0".join(parts).encode())
    return hasher.digest()


class Cache:
    """Bytes by key, in SQLite. It opens on first use, and only serves the process that made it.

    By default it is a temporary database: 256 MB stay in RAM, the rest spills to a file that the
    system removes however the process ends. In TASKOOV_CACHE_DIR, or else in a given `folder`, it
    is a file that later and concurrent runs share. A full cache takes nothing more, since evicting
    from a corpus that is read in cycles would only lose what is needed next.
    """

    def __init__(self, max_mb: int, folder: Path | None = None) -> None:
        self.full = max_mb == 0
        self._max_mb = max_mb
        chosen = os.environ.get(FOLDER_VARIABLE) or folder
        self._file = Path(chosen) / FILE_NAME if chosen else None
        self._connection: sqlite3.Connection | None = None
        self._lock = threading.Lock()
        self._process = os.getpid()

    def get(self, keys: Sequence[bytes]) -> list[bytes | None]:
        if not self._is_ours() or not (self._connection or self._file and self._file.exists()):
            return [None] * len(keys)
        with self._lock:
            try:
                select = self._connect().execute
                query = "SELECT value FROM entries WHERE key = ?"
                return [(select(query, (key,)).fetchone() or [None])[0] for key in keys]
            except sqlite3.Error as error:
                raise self._unusable(error) from error

    def put(self, entries: Mapping[bytes, bytes]) -> None:
        if self.full or not entries or not self._is_ours():
            return
        with self._lock:
            try:
                with self._connect() as transaction:
                    insert = "INSERT OR IGNORE INTO entries VALUES (?, ?)"
                    transaction.executemany(insert, entries.items())
            except sqlite3.Error as error:
                if error.sqlite_errorcode not in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_TOOBIG):
                    raise self._unusable(error) from error
                self.full = True
                warnings.warn(
                    f"The embedder's cache (cache_mb = {self._max_mb}) or its disk is full, so "
                    "the remaining texts are embedded each time. Raise cache_mb or free some disk.",
                    stacklevel=2,
                )

    def close(self) -> None:
        if self._connection:
            _close(self._connection, self._process)
        self._connection = None

    def _is_ours(self) -> bool:
        return self._max_mb > 0 and self._process == os.getpid()

    def _connect(self) -> sqlite3.Connection:
        if self._connection is None:
            if self._file:
                self._file.parent.mkdir(parents=True, exist_ok=True)
            connection = sqlite3.connect(self._file or "", timeout=600, check_same_thread=False)
            weakref.finalize(self, _close, connection, self._process)
            connection.executescript(
                f"""
                PRAGMA page_size = {_PAGE_BYTES};
                PRAGMA cache_size = -{_RAM_KIB};
                PRAGMA max_page_count = {self._max_mb * 2**20 // _PAGE_BYTES};
                CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, value BLOB);
                """
            )
            self._connection = connection
        return self._connection

    def _unusable(self, error: sqlite3.Error) -> TaskoovError:
        if self._file:
            way_out = f"Delete it, or point {FOLDER_VARIABLE} at a folder that you can write to."
        else:
            way_out = "Point TMPDIR at a folder that you can write to, or set cache_mb = 0."
        place = self._file or "in the temporary folder"
        return TaskoovError(f"Cannot use the embedder's cache {place}: {error}. {way_out}")


def _close(connection: sqlite3.Connection, process: int) -> None:
    if process == os.getpid():
        connection.close()
