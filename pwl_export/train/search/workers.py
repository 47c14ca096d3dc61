"""Running tasks in this process and in others, with the same results however many there are."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from typing import Any, Self, TypeVar

import numpy as np
from joblib import effective_n_jobs
from joblib.externals.loky import ProcessPoolExecutor
from threadpoolctl import threadpool_limits

from pwl_export.train.prepare.dataset import Dataset

Result = TypeVar("Result")

_MANY_ROWS = 5_000
_MOST_JOBS = 8  # a round of the search seldom has more tasks
_SHORT = 0.7  # seconds; a search that is over sooner would not wait for another process to start

_known: dict[Any, Dataset] = {}  # in a worker, the rows of earlier tasks, with all that was prepared for them


class Workers:
    """This process takes tasks too, so it never waits for the others to start.

    They start at once for a search of many `rows`, and otherwise only when it has proved to be a long one.
    """

    def __init__(self, n_jobs: int | None, rows: int = 0) -> None:
        self._count = min(_MOST_JOBS, effective_n_jobs(n_jobs)) - 1
        self._due = time.monotonic() + (0 if rows >= _MANY_ROWS else _SHORT)
        self._processes: Any = None
        self._threads = ThreadPoolExecutor(max(1, self._count))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        if self._processes:
            self._processes.shutdown(kill_workers=True)

    def map(self, function: Callable[..., Result], tasks: list[tuple[Any, ...]]) -> list[Result]:
        """Return `function(*task)` for each task, in order."""
        if self._count and not self._processes and time.monotonic() >= self._due:
            self._start()
        if not self._processes or not tasks:
            return [function(*task) for task in tasks]
        # Each thread hands one task at a time to a process. Whatever no thread has taken yet is done here.
        futures = [self._threads.submit(self._in_worker, function, task) for task in tasks[1:]]
        done = {0: function(*tasks[0])}
        for position, future in enumerate(futures, 1):
            if future.cancel():
                done[position] = function(*tasks[position])
        return [done[0], *(done[at] if at in done else future.result() for at, future in enumerate(futures, 1))]

    def _start(self) -> None:
        self._processes = ProcessPoolExecutor(self._count, initializer=_prepare_worker)
        for _ in range(self._count):  # these keep the threads from taking tasks until the processes are ready
            self._threads.submit(self._in_worker, int, ())

    def _in_worker(self, function: Callable[..., Any], task: tuple[Any, ...]) -> Any:
        return self._processes.submit(_run, function, task).result()


@contextmanager
def repeatable_arithmetic() -> Iterator[None]:
    """Use one thread, since several would add up in varying order, and the same seed must give the same file."""
    with threadpool_limits(1), np.errstate(under="ignore"):  # importing emlearn makes underflow an error
        yield


def _prepare_worker() -> None:
    import_module("pwl_export.train.estimators")  # it loads the libraries whose threads are to be limited
    threadpool_limits(1)


def _run(function: Callable[..., Result], task: tuple[Any, ...]) -> Result:
    arguments = [_known.setdefault(value.token, value) if isinstance(value, Dataset) else value for value in task]
    return function(*arguments)
