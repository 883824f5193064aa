"""One pool of threads for work that runs outside the GIL."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_thread = threading.local()


@cache
def cores() -> int:
    """How many cores this process may use, given its affinity and any container limit."""
    from joblib import cpu_count

    return int(cpu_count())


@contextmanager
def one_core() -> Iterator[None]:
    """Keep `spread` on this thread, for callers that already fill the cores."""
    before = getattr(_thread, "alone", False)
    _thread.alone = True
    try:
        yield
    finally:
        _thread.alone = before


def free_cores() -> int:
    return 1 if getattr(_thread, "alone", False) else cores()


def spread(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`work` on each item, on all cores. This thread takes part, so that Ctrl-C is felt."""
    if len(items) < 2 or free_cores() == 1:
        return [work(item) for item in items]
    queue = list(enumerate(items))[::-1]
    results: dict[int, Result] = {}

    def drain() -> None:
        with one_core():
            try:
                while True:
                    try:
                        at, item = queue.pop()
                    except IndexError:
                        return
                    results[at] = work(item)
            finally:
                queue.clear()

    helpers = [_pool().submit(drain) for _ in range(min(cores(), len(items)) - 1)]
    drain()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return [results[at] for at in range(len(items))]


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(cores() - 1, thread_name_prefix="svmserve")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)
