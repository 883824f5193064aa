"""The Prometheus metrics. No label takes its value from a request."""

import os
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from prometheus_client import REGISTRY, Counter, Gauge, Histogram, Metric
from prometheus_client.multiprocess import MultiProcessCollector

_BY_VERSION = ("model", "version")
_BY_ROUTE = ("route", "status", *_BY_VERSION)
_BY_COLUMN = (*_BY_VERSION, "column")
_CACHED_SERIES = 4096
MAX_COLUMN_SERIES = 200  # of a version, since Prometheus has to keep each

_SECONDS = Histogram(
    "svmserve_request_seconds",
    "Time to answer a request.",
    _BY_ROUTE,
    buckets=(0.0001, 0.00025, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10),
)
_ERRORS = Counter("svmserve_errors", "Requests that were refused or failed.", _BY_ROUTE)

ROWS = Counter("svmserve_rows", "Rows answered.", _BY_VERSION)
PREDICTIONS = Counter("svmserve_predictions", "Rows by predicted class.", (*_BY_VERSION, "class"))
UNUSUAL_CELLS = {
    "blank": Counter("svmserve_blanks", "Blank cells.", _BY_COLUMN),
    "unseen": Counter("svmserve_unseen_categories", "Categories new since training.", _BY_COLUMN),
    "out_of_range": Counter("svmserve_out_of_range", "Numbers past training's range.", _BY_COLUMN),
}
DRIFT = Gauge(
    "svmserve_drift",
    "The population stability index of a column's latest rows against training.",
    _BY_COLUMN,
    multiprocess_mode="mostrecent",
)

LOGGED_ROWS = Counter("svmserve_logged_rows", "Predictions and labels written to the log.")
DROPPED_ROWS = Counter("svmserve_dropped_rows", "Predictions and labels that the log lost.")

SHADOW_ROWS = Counter("svmserve_shadow_rows", "Rows that a shadow has compared.", _BY_VERSION)
SHADOW_DISAGREEMENTS = Counter(
    "svmserve_shadow_disagreements", "Rows for which a shadow predicts another class.", _BY_VERSION
)
SHADOW_ERRORS = Counter(
    "svmserve_shadow_errors", "Rows of requests that a shadow would have refused.", _BY_VERSION
)
SHADOW_SKIPPED = Counter(
    "svmserve_shadow_skipped", "Rows that a shadow had no time for.", _BY_VERSION
)

LOAD_FAILURES = Counter("svmserve_load_failures", "Versions that failed to load.", _BY_VERSION)
FAULTS = Counter("svmserve_faults", "Faults that a worker outlived.", ("part",))
DROPPED_LOG_LINES = Counter("svmserve_dropped_log_lines", "Log lines that nobody read in time.")


def count_request(
    route: str, status: int, seconds: float, model: str = "", version: int | str = ""
) -> None:
    """`model` and `version` are given for a request that was routed to a version."""
    _histogram(route, status, model, version).observe(seconds)
    if status >= 400:
        _ERRORS.labels(route, status, model, version).inc()


@lru_cache(maxsize=_CACHED_SERIES)
def _histogram(*labels: object) -> Histogram:
    return _SECONDS.labels(*labels)


def collect() -> Iterable[Metric]:
    """The metrics of all workers together, or this worker's while their folder is gone."""
    folder = os.environ.get("PROMETHEUS_MULTIPROC_DIR")
    if not folder or not Path(folder).is_dir():
        return REGISTRY.collect()
    families: Iterable[Metric] = MultiProcessCollector(None).collect()
    return families
