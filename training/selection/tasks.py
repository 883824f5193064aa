"""Tasks through joblib, which stop soon after Ctrl-C or a deadline."""

import math
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from ...compute.threads import is_small_job, one_core, small_job, stopping_when

Result = TypeVar("Result")


@dataclass
class Deadline:
    """On the wall clock, so that it means the same on another machine."""

    at: float = math.inf

    def has_passed(self) -> bool:
        return time.time() > self.at


def one_blas_thread() -> AbstractContextManager[object]:
    """The work is spread by task, and BLAS's own threads would only spin against ours."""
    limit: AbstractContextManager[object] = _libraries(len(sys.modules)).limit(limits=1)
    return limit


@lru_cache(maxsize=1)
def _libraries(_modules: int) -> ThreadpoolController:
    """Finding them takes longer than a small fit, and only an import can add one."""
    return ThreadpoolController().select(user_api="blas")


def run_tasks(
    tasks: Sequence[Callable[[], Result]], deadline: Deadline, side_by_side: bool = True
) -> Iterator[Result]:
    """Results in order: from threads, or from the backend that `joblib.parallel_config` set."""
    if not side_by_side or len(tasks) < 2:
        yield from (_until(deadline, task) for task in tasks)
        return
    from joblib import Parallel, delayed

    try:
        parallel = Parallel(-1, prefer="threads", return_as="generator")
        is_small = is_small_job()  # the tasks are drawn on other threads
        yield from parallel(delayed(_alone)(deadline, task, is_small) for task in tasks)
    except BaseException:
        deadline.at = -math.inf
        raise


def _until(deadline: Deadline, task: Callable[[], Result]) -> Result:
    with stopping_when(deadline.has_passed):
        return task()


def _alone(deadline: Deadline, task: Callable[[], Result], is_small: bool) -> Result:
    with one_core(), small_job(is_small):
        return _until(deadline, task)
