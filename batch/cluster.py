"""A connection to a Dask cluster that never waits for ever. Dask is an optional extra."""

import logging
import pkgutil
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any

from .. import __version__
from ..errors import InputError, SvmserveError

_CONNECT_SECONDS = 10
_WORKER_SECONDS = 60  # long enough for a worker that died to be replaced
_POLL_SECONDS = 1

log = logging.getLogger(__name__)


@contextmanager
def connect(address: str) -> Iterator[Any]:
    """A client of a scheduler that has at least one worker, all with this release of svmserve."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError("--scheduler needs svmserve's [dask] extra: install it.") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}.") from None
    with client:
        _check_release(f"The Dask scheduler at {address}", client.run_on_scheduler)
        try:
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except TimeoutError:
            raise InputError(f"The Dask scheduler at {address} has no workers.") from None
        _check_release(f"A Dask worker of {address}", client.run)

        watchdog = _Watchdog(client, address)
        watchdog.start()
        try:
            yield client
        except KilledWorker as error:
            raise SvmserveError(f"Dask's workers keep dying: {error}") from None
        except Exception as error:
            if watchdog.failure is not None:
                raise SvmserveError(watchdog.failure) from None
            if isinstance(error, CancelledError) or client.status != "running":
                raise SvmserveError(f"The Dask scheduler at {address} was lost.") from None
            raise
        finally:
            watchdog.ended.set()


@contextmanager
def joblib_on(address: str) -> Iterator[None]:
    """Run joblib's tasks on the cluster."""
    from joblib import parallel_config  # scoring does without it

    with connect(address), parallel_config(backend="dask"):
        yield


def _check_release(who: str, run: Callable[..., Any]) -> None:
    """Ask with a function of the standard library, since the other side may lack all of ours."""
    try:
        answer = run(pkgutil.resolve_name, "svmserve:__version__")
    except (ImportError, AttributeError):
        raise InputError(f"{who} lacks svmserve: install svmserve {__version__} there.") from None
    releases = [answer]
    if isinstance(answer, dict):  # one answer for each worker
        releases = list(answer.values())
    for release in releases:
        if release != __version__:
            raise InputError(f"{who} has svmserve {release}: install {__version__} there.")


class _Watchdog(threading.Thread):
    """Dask waits silently for a new worker. This says so, and ends the wait after a while."""

    def __init__(self, client: Any, address: str) -> None:
        super().__init__(name="svmserve-dask-watchdog", daemon=True)
        self.ended = threading.Event()
        self.failure: str | None = None
        self._client = client
        self._problem = f"The Dask scheduler at {address} has no workers left"

    def run(self) -> None:
        deadline = None
        while not self.ended.wait(_POLL_SECONDS):
            if self._has_workers() or self.ended.is_set():
                deadline = None
            elif deadline is None:
                log.warning("%s: waiting up to %g s for one.", self._problem, _WORKER_SECONDS)
                deadline = time.monotonic() + _WORKER_SECONDS
            elif time.monotonic() > deadline:
                self.failure = f"{self._problem}."
                self._client.close()  # which cancels whatever is being waited for
                return

    def _has_workers(self) -> bool:
        try:
            return bool(self._client.nthreads(callback_timeout=_CONNECT_SECONDS))
        except Exception:  # a scheduler that does not answer has none to offer
            return False
