"""Writing files and folders whole or not at all, and checking and locking a command's output."""

import ctypes
import os
import shutil
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO

from spacy_taskoov.errors import TaskoovError

BEST = "model-best"
UNFINISHED = "model-unfinished"  # A run's best so far, while an earlier run's is still in BEST.
_LOCK_FILE = ".taskoov.lock"
_AT_FDCWD, _RENAME_EXCHANGE = (
    -100,
    2,
)  # From Linux's headers. The second is macOS's RENAME_SWAP too.


class WriteError(TaskoovError, OSError):
    """The system refused a write. The message names the user's path, not a temporary one."""


@contextmanager
def replacing(path: str | Path) -> Iterator[BinaryIO]:
    """Write beside `path`, and take its place only if the block ends without an error."""
    path = Path(path)
    if path.exists() and not path.is_file():  # A pipe or a device must not be replaced.
        with _naming(path, path), path.open("wb") as file:
            yield file
        return
    target = path.resolve()  # Nor must a link.
    partial = _beside(target, f"{os.getpid()}.partial")
    with _naming(path, partial):
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                _keep_mode(target, partial)
                yield file
                file.flush()
                os.fsync(file.fileno())  # After a power cut, a file that has its name is whole.
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)


def write_bytes(path: str | Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)


def write_text(path: str | Path, text: str) -> None:
    write_bytes(path, text.encode(errors="replace") + b"\n")  # A file's name may not be Unicode.


@contextmanager
def replacing_folder(path: str | Path) -> Iterator[Path]:
    """Give an empty folder that takes the place of `path` if the block ends without an error.

    Hold `locked` on `path` or on a folder above it: the temporary folder has a fixed name, so that
    the next run clears away what a killed one left.
    """
    target = Path(path).resolve()
    partial = _beside(target, "partial")
    with _naming(path, partial):
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        _keep_mode(target, partial)
        try:
            yield partial
            for written in filter(Path.is_file, partial.rglob("*")):
                with written.open("rb+") as file:
                    os.fsync(file.fileno())
            move_folder(partial, target)
        finally:
            shutil.rmtree(partial, ignore_errors=True)


def move_folder(source: Path, target: Path) -> None:
    """Put `source` in the place of `target`, which is the old or the new folder at every moment.

    Where the file system cannot swap two folders, the old one is set aside first. If the process
    dies just then, `best_or_itself` finds it there and `locked` puts it back.
    """
    target = target.resolve()
    aside = _beside(target, "previous")
    if not target.exists():
        source.rename(target)
    else:
        for new in (*source.rglob("*"), source):
            _keep_mode(target / new.relative_to(source), new)
        shutil.rmtree(aside, ignore_errors=True)
        if _swap(source, target):
            source.rename(aside)  # So that no half-deleted folder has the name of `source`.
        else:
            try:
                target.rename(aside)
                source.rename(target)
            finally:
                _put_back(target)
    shutil.rmtree(aside, ignore_errors=True)


@contextmanager
def locked(folder: str | Path) -> Iterator[None]:
    """Keep other runs out of an output folder. The system frees the lock of a run that dies.

    The folder is made if need be, and removed again if nothing was written to it.
    """
    from filelock import FileLock, Timeout

    target = Path(folder).resolve()
    check_output_folder(folder)
    _put_back(target)
    made = [path for path in (target, *target.parents) if not path.exists()]
    lock_file = _lock_file(target)
    lock = FileLock(lock_file, timeout=0)
    with _naming(folder, lock_file):
        target.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout:
            raise TaskoovError(
                f"{folder}: another run is writing to this folder. Wait until it ends, or choose "
                "another --output."
            ) from None
    try:
        for name in (BEST, UNFINISHED):
            _put_back(target / name)
        yield
    finally:
        with suppress(OSError):  # Windows refuses, and there `release` deletes it.
            lock_file.unlink()
        lock.release()
        with suppress(OSError):
            for path in made:
                path.rmdir()


def check_output_file(
    path: str | Path,
    inputs: Iterable[str | Path] = (),
    *,
    is_ours: Callable[[Path], bool] | None = None,
    overwrite: bool = False,
) -> None:
    """Refuse, before any work is done, a file that cannot be written or is one of the `inputs`.

    `is_ours` recognizes the command's own output. Any other file is replaced only with `overwrite`.
    """
    path = Path(path)
    _check_apart(path, inputs)
    with _naming(path, path):
        if path.is_dir():
            raise TaskoovError(f"{path}: is a folder; expected the name of a file to write.")
        has_content = path.is_file() and path.stat().st_size
        if has_content and is_ours and not overwrite and not is_ours(path):
            raise TaskoovError(
                f"{path} already exists, and is not this command's output. Choose another name, "
                "or pass --overwrite to replace it."
            )
        if path.is_file() or not path.exists():
            _try_writing(path, path.resolve().parent)


def check_output_folder(path: str | Path) -> None:
    """Refuse, before any work is done, a folder that cannot be made or written to."""
    with _naming(path, Path(path)):
        _try_writing(path, Path(path))


def check_output_pipeline(
    path: str | Path, *, overwrite: bool, inputs: Iterable[str | Path] = ()
) -> None:
    """Refuse a folder that `replacing_folder` cannot replace, or that holds no pipeline."""
    target = Path(path).resolve()
    check_output_folder(path)
    _check_apart(Path(path), inputs)
    if os.path.ismount(target) or Path.cwd().is_relative_to(target):
        raise TaskoovError(f"{path}: cannot be replaced as a whole. Name a folder inside it.")
    _try_writing(path, target.parent)
    if target.exists() and any(file.name != _LOCK_FILE for file in target.iterdir()):
        if not all((target / name).is_file() for name in ("meta.json", "config.cfg")):
            raise TaskoovError(f"{path}: holds files that are no pipeline. Name a new folder.")
        if not overwrite:
            raise TaskoovError(
                f"{path} already exists. Choose another --output, or pass --overwrite to "
                "replace it."
            )


def best_or_itself(model: str | Path) -> str | Path:
    """The pipeline in a training run's folder. Any other folder or name stands for itself."""
    best = Path(model) / BEST
    return best if best.is_dir() else _set_aside(best) or _set_aside(Path(model)) or model


def _beside(path: Path, suffix: str) -> Path:
    """A hidden name in the same folder, short enough for the file system if `path`'s is."""
    return path.with_name(f".{os.fsdecode(os.fsencode(path.name)[:230])}.{suffix}")


def _lock_file(folder: Path) -> Path:
    """Beside the folder if that can be replaced: Windows renames none that holds an open file."""
    is_fixed = folder.exists() and (
        os.path.ismount(folder) or not os.access(folder.parent, os.W_OK)
    )
    return folder / _LOCK_FILE if is_fixed else _beside(folder, "lock")


def _keep_mode(old: Path, new: Path) -> None:
    """What was private stays private. Some file systems have no modes."""
    with suppress(OSError):
        writable = stat.S_IWUSR if new.is_dir() else 0  # Or it could be neither filled nor moved.
        new.chmod(stat.S_IMODE(old.stat().st_mode) | writable)


def _set_aside(folder: Path) -> Path | None:
    """Where a missing folder is, if `move_folder` was killed between its two renames."""
    if folder.exists():
        return None
    aside = _beside(folder, "previous")
    return aside if aside.is_dir() else None


def _put_back(folder: Path) -> None:
    if aside := _set_aside(folder):
        aside.rename(folder)


def _swap(first: Path, second: Path) -> bool:
    """Exchange two folders in one step, on Linux and macOS. Python has no call for this."""
    system = ctypes.CDLL(None) if sys.platform != "win32" else None
    one, other = os.fsencode(first), os.fsencode(second)
    if call := getattr(system, "renameat2", None):
        return call(_AT_FDCWD, one, _AT_FDCWD, other, _RENAME_EXCHANGE) == 0
    if call := getattr(system, "renamex_np", None):
        return call(one, other, _RENAME_EXCHANGE) == 0
    return False


def _check_apart(output: Path, inputs: Iterable[str | Path]) -> None:
    for path in inputs:
        if Path(path).resolve().is_relative_to(output.resolve()):
            raise TaskoovError(f"{output}: would replace the input. Write it somewhere else.")


def _try_writing(output: str | Path, folder: Path) -> None:
    """Write a byte in `folder`, or in the nearest folder above it that exists."""
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    if not nearest.is_dir():
        raise TaskoovError(f"{nearest}: is a file; expected a folder.")
    with _naming(output, None), TemporaryFile(dir=nearest, buffering=0) as file:
        file.write(b"?")


@contextmanager
def _naming(path: str | Path, temporary: Path | None) -> Iterator[None]:
    """Report the system's errors under `path`, but for those about files outside `temporary`."""
    try:
        yield
    except OSError as error:
        cause = error.__cause__ if isinstance(error, WriteError) else error
        assert isinstance(cause, OSError)
        if not cause.errno and type(cause) is not OSError:  # Such as a bad gzip file.
            raise
        if temporary and isinstance(cause.filename, str):
            file = Path(cause.filename)
            if not (file.is_relative_to(temporary) or temporary.is_relative_to(file)):
                raise
        failure = WriteError(f"{path}: cannot be written. {cause.strerror or cause}.")
        failure.errno = cause.errno
        raise failure from cause
