"""One pool of threads for work that runs outside the GIL, and a way to stop that work."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class StoppedError(Exception):
    """The work is no longer wanted."""


class _ThreadState(threading.local):
    keeps_to_one_core = False
    is_small_job = False
    stops: tuple[Callable[[], bool], ...] = ()


_thread = _ThreadState()


@cache
def cores() -> int:
    """How many cores this process may use, given its affinity and any container limit."""
    from joblib import cpu_count  # slow to import, and a single row needs no threads

    return int(cpu_count())


def free_cores() -> int:
    """How many cores `parallel_map` would use, if this thread called it now."""
    if _thread.keeps_to_one_core:
        return 1
    return cores()


@contextmanager
def one_core() -> Iterator[None]:
    """Keep `parallel_map` on this thread, for callers that already fill the cores."""
    before = _thread.keeps_to_one_core
    _thread.keeps_to_one_core = True
    try:
        yield
    finally:
        _thread.keeps_to_one_core = before


def is_small_job() -> bool:
    """Whether this thread should use numpy where it would otherwise use compiled code."""
    return _thread.is_small_job


@contextmanager
def small_job(is_small: bool) -> Iterator[None]:
    """For work that numpy finishes before numba could load its code, let alone compile it.

    `is_small` should follow from the job alone, so that a job always gives the very same digits.
    """
    before = _thread.is_small_job
    _thread.is_small_job = is_small
    try:
        yield
    finally:
        _thread.is_small_job = before


@contextmanager
def stopping_when(*conditions: Callable[[], bool]) -> Iterator[None]:
    """Make `checkpoint` raise `StoppedError` once any of `conditions` holds."""
    before = _thread.stops
    _thread.stops += conditions
    try:
        yield
    finally:
        _thread.stops = before


def checkpoint() -> None:
    """Long work calls this often, since only the main thread hears Ctrl-C."""
    for stop in _thread.stops:
        if stop():
            raise StoppedError


def parallel_map(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`work` on each item, on this thread and the pool's. The first failure stops the rest."""
    if len(items) < 2 or free_cores() == 1:
        return [_unless_stopped(work, item) for item in items]
    queue = iter(range(len(items)))
    stops = _thread.stops
    is_small = _thread.is_small_job
    results: dict[int, Result] = {}
    failures: list[BaseException] = []

    def has_failed() -> bool:
        return bool(failures)

    def drain() -> None:
        with one_core(), small_job(is_small), stopping_when(*stops, has_failed):
            try:
                for at in queue:
                    results[at] = _unless_stopped(work, items[at])
            except BaseException as error:
                failures.append(error)

    other_threads = min(cores(), len(items)) - 1
    futures = [_pool().submit(drain) for _ in range(other_threads)]
    try:
        drain()
        for future in futures:
            if not future.cancel():
                future.result()
    except BaseException as error:  # Ctrl-C while waiting
        failures.append(error)
    if failures:
        raise failures[0]
    return [results[at] for at in range(len(items))]


def _unless_stopped(work: Callable[[Item], Result], item: Item) -> Result:
    checkpoint()
    return work(item)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(cores() - 1, thread_name_prefix="svmserve")


# A forked child has none of its parent's threads.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)
