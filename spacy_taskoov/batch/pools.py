"""The three places where chunks can be tagged, behind one `concurrent.futures` interface."""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Future, ProcessPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import partial
from typing import Any, NamedTuple

from spacy_taskoov.errors import TaskoovError, print_warnings_plainly

_CONNECT_SECONDS = 15
_LOST_SECONDS = 60  # How long a cluster that has lost every worker is given to find one.
_POLL_SECONDS = 1


class Pool(NamedTuple):
    submit: Callable[..., Any]  # It gives a Future, or Dask's own kind of one.
    size: Callable[[], int]  # How many workers there are just now.
    result: Callable[[Future], Any] = Future.result


def open_pool(
    workers: int, scheduler: str | None, tell: Callable[[str], None]
) -> AbstractContextManager[Pool]:
    if scheduler is None:
        return nullcontext(Pool(_call_now, lambda: 1)) if workers == 1 else local_workers(workers)
    if workers > 1:
        raise TaskoovError(
            "Give --workers or --scheduler, not both: a cluster has its own workers."
        )
    return cluster(scheduler, tell)


def _call_now(function: Callable, *arguments: Any) -> Future:
    future: Future = Future()
    future.set_result(function(*arguments))
    return future


@contextmanager
def local_workers(count: int) -> Iterator[Pool]:
    context = multiprocessing.get_context("spawn")
    executor = ProcessPoolExecutor(count, context, initializer=_become_worker)
    try:
        yield Pool(executor.submit, lambda: count)
    except BrokenExecutor:
        raise TaskoovError(
            "A worker process died, perhaps for lack of memory. Run the command again to go on, "
            "with fewer --workers if it happens again."
        ) from None
    finally:
        executor.shutdown(cancel_futures=True)


@contextmanager
def cluster(address: str, tell: Callable[[str], None]) -> Iterator[Pool]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise TaskoovError("--scheduler needs Dask: pip install 'spacy-taskoov[dask]'") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise TaskoovError(
            f"--scheduler is {address!r}, which cannot be reached: {error}"
        ) from None
    with client:
        watch = _ClusterWatch(client, tell)
        try:
            # Dask's own futures: its `get_executor` fails if a worker is lost during a download.
            yield Pool(partial(client.submit, pure=False), watch.size, watch.result)
        except (KilledWorker, CancelledError) as error:
            raise TaskoovError(
                f"The cluster gave up on a chunk. Run the command again to go on. {error}"
            ) from None


class _ClusterWatch:
    """Waits for results while there are workers. A cluster's first one may take any time."""

    def __init__(self, client: Any, tell: Callable[[str], None]) -> None:
        self._client, self._tell, self._had_workers = client, tell, False
        if not self.size():
            tell("The cluster has no workers yet. Waiting for one.")

    def size(self) -> int:
        try:
            count = len(self._client.nthreads())
        except (OSError, RuntimeError) as error:
            raise TaskoovError(
                f"The scheduler no longer answers. Run the command again to go on. {error}"
            ) from None
        self._had_workers |= count > 0
        return count

    def result(self, future: Future) -> Any:
        lost_at = None
        while True:
            with suppress(TimeoutError):  # The time limit also covers the download.
                found = future.result(_LOST_SECONDS if future.done() else _POLL_SECONDS)
                self._had_workers = True
                return found
            if self.size() or not self._had_workers:
                lost_at = None
            elif lost_at is None:
                lost_at = time.monotonic()
                self._tell(f"Every worker is lost. Waiting {_LOST_SECONDS} seconds for a new one.")
            elif time.monotonic() - lost_at > _LOST_SECONDS:
                raise TaskoovError(
                    f"The cluster has had no workers for {_LOST_SECONDS} seconds. Finished shards "
                    "are kept: run the command again to go on."
                )


def _become_worker() -> None:
    """Take one core, leave Ctrl-C to the parent, and never outlive it."""
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS"):
        os.environ[name] = "1"
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    print_warnings_plainly()
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
