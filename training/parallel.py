"""Tasks through joblib, which stop soon after Ctrl-C or a deadline."""

import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from ..models.threads import cores, one_core

Result = TypeVar("Result")

_thread = threading.local()


class OutOfTimeError(Exception):
    """The task's deadline has passed."""


@dataclass
class Deadline:
    """On the wall clock, so that it means the same on another machine."""

    at: float = math.inf


def checkpoint() -> None:
    """Solvers call this between rounds, since only the main thread hears Ctrl-C."""
    if time.time() > getattr(_thread, "deadline", Deadline()).at:
        raise OutOfTimeError


def run_tasks(
    tasks: Sequence[Callable[[], Result]], deadline: Deadline, side_by_side: bool
) -> Iterator[Result]:
    """Results in order: from threads, or from the backend that `joblib.parallel_config` set."""
    if not side_by_side or len(tasks) < 2:
        for task in tasks:
            with _until(deadline):
                result = task()
            yield result
        return
    from joblib import Parallel, delayed

    try:
        parallel = Parallel(-1 if cores() > 1 else None, prefer="threads", return_as="generator")
        yield from parallel(delayed(_alone)(task, deadline) for task in tasks)
    except BaseException:
        deadline.at = -math.inf
        raise


def _alone(task: Callable[[], Result], deadline: Deadline) -> Result:
    with one_core(), _until(deadline):
        return task()


@contextmanager
def _until(deadline: Deadline) -> Iterator[None]:
    _thread.deadline = deadline
    try:
        yield
    finally:
        del _thread.deadline
