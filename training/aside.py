"""scikit-learn in a second process, for a command that has only just started.

Importing it takes longer than all the rest of training a small table, so the two are overlapped.
"""

import multiprocessing
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any, TypeVar
from warnings import catch_warnings, simplefilter

Result = TypeVar("Result")

_connections: list[Any] = []


@contextmanager
def sklearn_aside() -> Iterator[None]:
    """Enter this before any thread starts, since it forks."""
    if sys.platform != "linux" or "sklearn" in sys.modules:
        yield
        return
    forking = multiprocessing.get_context("fork")
    ours, theirs = forking.Pipe()
    (process := forking.Process(target=_serve, args=(theirs, ours), daemon=True)).start()
    theirs.close()
    _connections.append(ours)
    try:
        yield
    finally:
        _connections.pop().close()
        process.kill()


def call(function: Callable[..., Result], *arguments: Any) -> Result:
    """In the second process if there is one. If that fails, here, where the error is seen."""
    for connection in _connections:
        with suppress(EOFError, OSError):
            connection.send((function, arguments))
            result: Result = connection.recv()
            return result
    return function(*arguments)


@contextmanager
def roughly() -> Iterator[None]:
    """For fits to rows that are already checked, and that are cut short on purpose."""
    from sklearn import config_context

    with config_context(assume_finite=True, skip_parameter_validation=True), catch_warnings():
        simplefilter("ignore")
        yield


def _serve(connection: Any, parents_end: Any) -> None:
    parents_end.close()  # so that the pipe closes if the parent dies
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(Exception):
        import_module("sklearn.linear_model")
        import_module("sklearn.mixture")
        while True:
            function, arguments = connection.recv()
            connection.send(function(*arguments))
