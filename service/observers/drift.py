"""How far each column of the latest rows has moved from training, from a sample of them."""

import math
import threading
import time
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import numpy as np

from ...compute.arrays import Floats
from ...compute.threads import one_core
from ...models.columns.rows import Rows
from ...models.model import Model
from ...monitoring import drift
from .. import metrics
from ..faults import repeat_in_background
from ..inference.loaded import LoadedModel
from ..inference.observers import Answered

_PAUSE_SECONDS = 2
_REST_PER_WORK = 100  # so that wide or many models cost 1% of a core, and are updated less often
_SAMPLE_ROWS = 500  # of a version, in one step
_SAMPLE_BYTES = 1 << 24  # of all versions, in one step
_BYTES_PER_PART = 500
_FEWEST_ROWS = 200  # with fewer, chance alone would set off alerts
_WINDOW_ROWS = 5000


@dataclass
class _Sample:
    parts: list[Rows] = field(default_factory=list)
    rows: int = 0


class _Window:
    """A version's histograms of its latest rows. Older rows fade out as new ones come."""

    def __init__(self) -> None:
        self._counts: list[Floats] = []
        self._rows = 0
        self._named: set[str] = set()

    def add(self, model: Model, rows: Rows) -> None:
        counts = drift.count_rows(model, rows, weight=1.0)
        kept_rows = min(self._rows, _WINDOW_ROWS - len(rows))
        for new, old in zip(counts, self._counts, strict=False):
            new += old * (kept_rows / self._rows)
        self._counts = counts
        self._rows = kept_rows + len(rows)
        if self._rows < _FEWEST_ROWS:
            return
        for column, found in drift.drift_by_histograms(model, counts, drift.MAX_DRIFT).items():
            if self._may_name(column, len(model.schema.columns), found.drifted):
                metrics.DRIFT.labels(model.name, model.version, column).set(found.psi)

    def _may_name(self, column: str, columns: int, has_drifted: bool) -> bool:
        """A wide model saves its series for the columns that drift."""
        is_wanted = has_drifted or columns <= metrics.MAX_COLUMN_SERIES
        if is_wanted and len(self._named) < metrics.MAX_COLUMN_SERIES:
            self._named.add(column)
        return column in self._named


class DriftWatch:
    def __init__(self) -> None:
        self._windows: WeakKeyDictionary[LoadedModel, _Window] = WeakKeyDictionary()
        self._lock = threading.Lock()  # for changes to these two
        self._samples: dict[LoadedModel, _Sample] = {}
        self._sampled_bytes = 0

    def start(self) -> None:
        repeat_in_background("drift", self._update_and_rest, pause=_PAUSE_SECONDS)

    def observe(self, answered: Answered) -> None:
        version = answered.route.version
        sample = self._samples.get(version)
        if sample and sample.rows >= _SAMPLE_ROWS:  # as it is for most calls of a busy server
            return
        if len(answered.rows) and "profile" in version.model.card:
            self._take(version, answered.rows)

    def update(self) -> None:
        with self._lock:
            samples = self._samples
            self._samples = {}
            self._sampled_bytes = 0
        for version, sample in samples.items():
            window = self._windows.setdefault(version, _Window())
            window.add(version.model, Rows.concatenate(sample.parts))

    def _take(self, version: LoadedModel, rows: Rows) -> None:
        with self._lock:
            if self._sampled_bytes >= _SAMPLE_BYTES:
                return
            # Evenly spaced, since a request's rows may be sorted. A copy lets the request go.
            step = math.ceil(len(rows) / _SAMPLE_ROWS)
            part = rows[np.arange(0, len(rows), step)]
            sample = self._samples.setdefault(version, _Sample())
            sample.parts.append(part)
            sample.rows += len(part)
            self._sampled_bytes += part.nbytes + _BYTES_PER_PART

    def _update_and_rest(self) -> None:
        started = time.thread_time()
        with one_core():
            self.update()
        work = time.thread_time() - started
        time.sleep(max(0, _REST_PER_WORK * work - _PAUSE_SECONDS))
