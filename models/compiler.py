"""How this package uses numba: cached on disk, free of the GIL, and announced once."""

import logging
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core import event, serialize

Function = TypeVar("Function", bound=Callable[..., Any])

log = logging.getLogger(__name__)

# numba calls this Python function for each array that it returns, and crashes if a pending Ctrl-C
# is raised in there. Behind a cache, which is written in C, no Python runs at that point.
serialize._numba_unpickle = cache(serialize._numba_unpickle)


def compiled(function: Function) -> Function:
    jit = numba.njit(function, nogil=True, error_model="numpy")
    try:
        jit.enable_caching()
    except RuntimeError:
        log.debug("No folder can hold numba's cache, so %s compiles in each process", function)
    return cast(Function, jit)


class _Announcer(event.Listener):  # type: ignore[misc]
    """Explains the pause when the cache is cold."""

    announced = False

    def on_start(self, started: Any) -> None:
        module = started.data["dispatcher"].py_func.__module__
        if not self.announced and module.startswith("svmserve."):
            self.announced = True
            log.info(
                "Compiling numeric routines for this processor. Each compiles once per install."
            )

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
