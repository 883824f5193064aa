"""Prometheus metrics, summed over the workers. No label takes its value from a request."""

import os
from functools import cache
from typing import Any

import numpy as np
from prometheus_client import REGISTRY, CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

from ...compute.arrays import Ints
from ...models.columns.schema import cell_text
from ...models.inspection.unusual import UnusualCells
from ...models.model import Model

_VERSION = ("model", "version")

_SECONDS = Histogram(
    "svmserve_request_seconds",
    "Time to answer a request.",
    ("route", "status"),
    buckets=(0.0001, 0.00025, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10),
)
_ERRORS = Counter("svmserve_errors", "Requests that were refused or failed.", ("route", "status"))
_ROWS = Counter("svmserve_rows", "Rows answered.", _VERSION)
_PREDICTIONS = Counter("svmserve_predictions", "Rows by predicted class.", (*_VERSION, "class"))
_ODD_CELLS = {
    "blank": Counter("svmserve_blanks", "Blank cells.", _VERSION),
    "unseen": Counter("svmserve_unseen_categories", "Categories new since training.", _VERSION),
    "out_of_range": Counter("svmserve_out_of_range", "Numbers past the training range.", _VERSION),
}
SHADOW = {
    what: Counter(f"svmserve_shadow_{what}", about, _VERSION)
    for what, about in {
        "rows": "Rows that the shadow version has compared.",
        "disagreements": "Rows for which it predicts another class than production.",
        "errors": "Rows of requests that it would have refused.",
        "skipped": "Rows that it had no time for.",
    }.items()
}
LOAD_FAILURES = Counter("svmserve_load_failures", "Versions that failed to load.", _VERSION)


@cache
def _seconds(route: str, status: int) -> Any:
    return _SECONDS.labels(route, status)


def count_request(route: str, status: int, seconds: float) -> None:
    _seconds(route, status).observe(seconds)
    if status >= 400:
        _ERRORS.labels(route, status).inc()


class ModelMetrics:
    def __init__(self, model: Model) -> None:
        version = (model.name, model.version)
        self._rows = _ROWS.labels(*version)
        self._classes = [_PREDICTIONS.labels(*version, cell_text(label)) for label in model.classes]
        self._odd_cells = {kind: metric.labels(*version) for kind, metric in _ODD_CELLS.items()}

    def count(self, labels: Ints, oddities: list[UnusualCells]) -> None:
        self._rows.inc(len(labels))
        counts = np.bincount(labels)
        for label in counts.nonzero()[0].tolist():
            self._classes[label].inc(counts.item(label))
        for oddity in oddities:
            self._odd_cells[oddity.kind].inc(oddity.rows)


def exposition() -> bytes:
    if "PROMETHEUS_MULTIPROC_DIR" not in os.environ:
        return generate_latest(REGISTRY)
    MultiProcessCollector(registry := CollectorRegistry())
    return generate_latest(registry)
