"""Who scores the pieces: this machine's threads, or a Dask cluster's workers."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import NamedTuple

from ..compute.threads import cores, stopping_when
from ..tables.reader import Reader
from ..tables.table import Piece
from .cluster import connect
from .parts import Part
from .scoring import Scoring


class Runner(NamedTuple):
    start: Callable[[Reader, Piece], Callable[[], Part]]  # returns a function that waits for it
    depth: int  # pieces in flight, which bounds the memory


def open_runner(scoring: Scoring, scheduler: str | None) -> AbstractContextManager[Runner]:
    if scheduler:
        return _on_cluster(scoring, scheduler)
    return _on_threads(scoring)


@contextmanager
def _on_threads(scoring: Scoring) -> Iterator[Runner]:
    ended = threading.Event()

    def run(reader: Reader, piece: Piece) -> Part:
        with stopping_when(ended.is_set):
            return scoring.run(reader, piece)

    def start(reader: Reader, piece: Piece) -> Callable[[], Part]:
        return pool.submit(run, reader, piece).result

    with ThreadPoolExecutor(cores()) as pool:
        try:
            yield Runner(start=start, depth=_depth(cores()))
        finally:
            ended.set()
            pool.shutdown(cancel_futures=True)


@contextmanager
def _on_cluster(scoring: Scoring, address: str) -> Iterator[Runner]:
    """Workers are sent the model once, and then the bytes of each piece. They open no file."""
    with connect(address) as client:
        # Unlike scattered data, a task's result is made again if its worker dies.
        shared = client.submit(partial(_same, scoring), pure=False)

        def start(reader: Reader, piece: Piece) -> Callable[[], Part]:
            run = partial(Scoring.run, reader=reader, piece=piece)
            wait: Callable[[], Part] = client.submit(run, shared, pure=False).result
            return wait

        yield Runner(start=start, depth=_depth(sum(client.nthreads().values())))


def _depth(threads: int) -> int:
    """Each thread has a piece in hand and one waiting, while one more is being written."""
    return 2 * threads + 1


def _same(scoring: Scoring) -> Scoring:
    return scoring
