"""Who scores the pieces: this machine's threads, or a Dask cluster's workers."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from ..compute.threads import cores, stopping_when
from ..errors import SvmserveError
from ..tables.reader import Reader
from ..tables.table import Piece
from .cluster import connect
from .pieces import Part, Scoring


class Runner(NamedTuple):
    start: Callable[[Reader, Piece], Callable[[], Part]]  # returns a function that waits for it
    depth: int  # pieces in flight, which bounds the memory


@contextmanager
def on_threads(scoring: Scoring) -> Iterator[Runner]:
    ended = threading.Event()

    def run(reader: Reader, piece: Piece) -> Part:
        with stopping_when(ended.is_set):
            return scoring.run(reader, piece)

    with ThreadPoolExecutor(cores()) as pool:
        try:
            yield Runner(lambda *work: pool.submit(run, *work).result, 2 * cores() + 1)
        finally:
            ended.set()
            pool.shutdown(cancel_futures=True)


@contextmanager
def on_cluster(scoring: Scoring, address: str) -> Iterator[Runner]:
    """Workers are sent the model once, and then the bytes of each piece. They open no file."""
    with connect(address) as client:
        from distributed import KilledWorker

        # Unlike scattered data, a task's result is made again if its worker dies.
        shared = client.submit(partial(_same, scoring), pure=False)

        def start(reader: Reader, piece: Piece) -> Callable[[], Part]:
            run = partial(Scoring.run, reader=reader, piece=piece)
            return client.submit(run, shared, pure=False).result  # type: ignore[no-any-return]

        try:
            yield Runner(start, 2 * sum(client.nthreads().values()) + 1)
        except KilledWorker as error:
            raise SvmserveError(f"Dask's workers keep dying: {error}") from None


def _same(scoring: Scoring) -> Scoring:
    return scoring
