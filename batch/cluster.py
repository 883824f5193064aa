"""Dask, which is an optional extra."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..errors import InputError

_CONNECT_SECONDS = 10
_WORKER_SECONDS = 60


@contextmanager
def connect(address: str) -> Iterator[Any]:
    """A client of a scheduler that has at least one worker."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            "--scheduler needs Dask: install svmserve with its [dask] extra."
        ) from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}.") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except TimeoutError:
            raise InputError(f"The Dask scheduler at {address} has no workers.") from None
        yield client


@contextmanager
def joblib_on(address: str) -> Iterator[None]:
    from joblib import parallel_config

    with connect(address), parallel_config(backend="dask"):
        yield
