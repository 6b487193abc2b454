"""Spreading work over any `concurrent.futures.Executor`, in order and in bounded memory."""

import multiprocessing
import os
import signal
import sys
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor, wait
from contextlib import contextmanager
from ctypes import c_byte
from functools import partial
from multiprocessing.process import BaseProcess
from typing import Any, Generic, TypeVar

from trigram_index.base.errors import TrigramError, missing_extra

Task = TypeVar("Task")
Result = TypeVar("Result")
_Value = TypeVar("_Value")

# What an item costs besides its size, so that a batch of empty ones is bounded too.
ITEM_OVERHEAD = 64
# A worker needs this much text to repay the time that it takes to start.
_BYTES_PER_JOB = 8 << 20
# ProcessPoolExecutor refuses more, since Windows can wait on only so many handles.
_MOST_WINDOWS_WORKERS = 61
_SECONDS_TO_CONNECT = 10
_MAIN_GUARD = (
    "each worker imports the main script, so that must be a file which does its work under "
    '`if __name__ == "__main__":`'
)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _LocalPool(ProcessPoolExecutor):
    """A pool that knows whether any of its workers got through its start-up."""

    def __init__(self, count: int, start_method: str) -> None:
        context = multiprocessing.get_context(start_method)
        self.started = None if start_method == "fork" else context.RawValue("b", False)
        super().__init__(count, context, initializer=_start_worker, initargs=(self.started,))


def local_processes(count: int) -> Executor:
    """Workers on this machine. They are forked where that is safe: then they start at once."""
    if sys.platform == "win32":
        count = min(count, _MOST_WINDOWS_WORKERS)
    forks = sys.platform == "linux" and threading.active_count() == 1
    return _LocalPool(count, "fork" if forks else "spawn")


@contextmanager
def executor_for(
    jobs: int | None, executor: Executor | None, size: int
) -> Iterator[Executor | None]:
    """The given executor, or else local processes. With no number of `jobs`, the size decides."""
    if jobs is None:
        jobs = min(cores(), size // _BYTES_PER_JOB)
    if executor is not None or jobs <= 1:
        yield executor
        return
    processes = local_processes(jobs)
    try:
        yield processes
    finally:
        processes.shutdown(cancel_futures=True)


def _start_worker(started: c_byte | None) -> None:
    """A forked worker shares its parent's locks, so it must not outlive it."""

    def exit_after(parent: BaseProcess) -> None:
        parent.join()
        os._exit(1)

    if started is not None:
        started.value = 1
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent = multiprocessing.parent_process()
    threading.Thread(target=exit_after, args=[parent], daemon=True).start()


class Pipeline(Generic[Task, Result]):
    """Runs tasks, here if there is no executor, and hands back their results in order.

    The `shared` arguments follow each task. Dask puts what was `scattered` in its handle's place.
    """

    def __init__(
        self, function: Callable[..., Result], executor: Executor | None, *shared: object
    ) -> None:
        self._function, self._executor, self._shared = function, executor, shared
        self._running: deque[tuple[Task, Future[Result]]] = deque()
        self._depth = getattr(executor, "_max_workers", 4 * cores()) + 1

    def put(self, task: Task) -> list[tuple[Task, Result]]:
        """Start a task, and return the earlier ones that are done or have to be waited for."""
        if self._executor is None:
            return [(task, self._function(task, *self._shared))]
        call = partial(self._function, task)  # Dask would walk through an argument's every item.
        self._running.append((task, self._guarded(self._executor.submit, call, *self._shared)))
        return list(self._take(self._depth))

    def finish(self) -> Iterator[tuple[Task, Result]]:
        return self._take(0)

    def cancel(self) -> None:
        """Tasks that have begun are waited for, so that none writes afterwards."""
        begun = [future for _, future in self._running if not future.cancel()]
        self._running.clear()
        wait(begun)

    def _take(self, leave: int) -> Iterator[tuple[Task, Result]]:
        while self._running and (len(self._running) > leave or self._running[0][1].done()):
            task, future = self._running.popleft()
            yield task, self._guarded(future.result)

    def _guarded(self, call: Callable[..., _Value], *arguments: object) -> _Value:
        try:
            return call(*arguments)
        except Exception as error:
            # Dask's error for a lost worker is not one of the standard library's.
            if isinstance(error, BrokenExecutor) or type(error).__name__ == "KilledWorker":
                raise TrigramError(f"{_lost_worker(self._executor)}; nothing was saved") from error
            raise


def ordered_map(
    call: Callable[..., Result], tasks: Iterable[Task], executor: Executor | None, *shared: object
) -> Iterator[tuple[Task, Result]]:
    pipeline = Pipeline[Task, Result](call, executor, *shared)
    try:
        for task in tasks:
            yield from pipeline.put(task)
        yield from pipeline.finish()
    finally:
        pipeline.cancel()


def batched(
    items: Iterable[Task], size_of: Callable[[Task], int], size: int
) -> Iterator[list[Task]]:
    batch, total = [], 0
    for item in items:
        batch.append(item)
        total += size_of(item) + ITEM_OVERHEAD
        if total >= size:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


def _lost_worker(executor: Executor | None) -> str:
    """The likely cause. Unless it is forked, a worker can die while it imports the main script."""
    context = getattr(executor, "_mp_context", None)
    if isinstance(executor, _LocalPool):
        if executor.started is not None and not executor.started.value:
            return f"a worker died as it started: {_MAIN_GUARD}"
    elif context and context.get_start_method() != "fork":
        return f"a worker died: {_MAIN_GUARD}; if it is, the worker crashed or was killed"
    return "a worker died, perhaps out of memory"


@contextmanager
def dask_executor(address: str) -> Iterator[Executor]:
    """Connect to the Dask scheduler at `address`, and yield an executor for its cluster.

    The workers need this package installed. They are sent the documents, so need no shared disk.
    """
    with missing_extra("dask"):
        from distributed import Client

    try:
        client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise TrigramError(f"{address}: no Dask scheduler answers ({error})") from None
    with client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        try:
            client.wait_for_workers(1, _SECONDS_TO_CONNECT)
        except TimeoutError:
            raise TrigramError(f"{address}: the Dask cluster has no workers") from None
        executor = client.get_executor(pure=False)
        executor._max_workers = sum(client.nthreads().values())  # As the standard ones have.
        yield executor


def is_cluster(executor: Executor) -> bool:
    return hasattr(getattr(executor, "_client", None), "scatter")


def scattered(cluster: Any, data: bytes) -> object:
    """Send data to each worker once. They keep it while the handle that this returns lives."""
    return cluster._client.scatter([data], broadcast=True, hash=False)[0]
