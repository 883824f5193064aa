"""A shadow version scores copies of production's requests, later and on its own thread."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ...compute.arrays import Matrix
from ...compute.threads import one_core
from ...models.columns.schema import Label, cell_text
from ...models.svm.scorer import OVERFLOW
from .errors import CallError
from .metrics import SHADOW
from .questions import Served

_PAUSE_SECONDS = 0.05
_MAX_WAITING_BYTES = 1 << 25
_BYTES_PER_COPY = 4096  # beyond its body


class Copy(NamedTuple):
    shadow: Served
    read: Callable[[Served], Matrix]  # by the shadow's own schema, which may differ
    predictions: Sequence[Label]
    size: int


class Shadows:
    def __init__(self) -> None:
        self._waiting: deque[Copy] = deque()
        self._bytes, self._lock = 0, threading.Lock()
        threading.Thread(target=self._run, name="svmserve-shadow", daemon=True).start()

    def offer(self, copy: Copy) -> None:
        """A shadow that falls behind skips requests. It never holds one up."""
        with self._lock:
            if self._bytes < _MAX_WAITING_BYTES:
                self._bytes += copy.size + _BYTES_PER_COPY
                self._waiting.append(copy)
                return
        _count(copy, "skipped", len(copy.predictions))

    def _run(self) -> None:
        with one_core():
            while True:
                # Polling spares each request the cost of waking this thread.
                time.sleep(_PAUSE_SECONDS)
                while self._waiting:
                    _compare(copy := self._waiting.popleft())
                    with self._lock:
                        self._bytes -= copy.size + _BYTES_PER_COPY


def _compare(copy: Copy) -> None:
    model = copy.shadow.model
    try:
        labels = model.scorer.labels(copy.read(copy.shadow)).tolist()
    except CallError:
        labels = [OVERFLOW]
    if OVERFLOW in labels or len(labels) != len(copy.predictions):
        _count(copy, "errors", len(copy.predictions))
        return
    pairs = zip(labels, copy.predictions, strict=True)
    _count(
        copy, "disagreements", sum(cell_text(model.classes[at]) != cell_text(p) for at, p in pairs)
    )
    _count(copy, "rows", len(labels))


def _count(copy: Copy, what: str, rows: int) -> None:
    SHADOW[what].labels(copy.shadow.model.name, copy.shadow.model.version).inc(rows)
