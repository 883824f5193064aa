"""Each version's share of the metrics, as plain data for the console."""

import math
from collections.abc import Iterable

from msgspec import Struct, field
from prometheus_client import Metric
from prometheus_client.samples import Sample

# The counters that add up to one field each.
_TOTALS = {
    "svmserve_request_seconds_count": "requests",
    "svmserve_errors_total": "errors",
    "svmserve_rows_total": "rows",
    "svmserve_shadow_rows_total": "shadow_rows",
    "svmserve_shadow_disagreements_total": "shadow_disagreements",
    "svmserve_shadow_errors_total": "shadow_errors",
}


class Traffic(Struct, kw_only=True):
    """What one version has done since the server started."""

    model: str
    version: int
    role: str | None = None  # "production" or "canary", if this worker routes callers to it now
    counts: dict[str, float] = field(default_factory=dict)
    # The requests that took no longer than each key.
    within_seconds: dict[str, float] = field(default_factory=dict)
    classes: dict[str, float] = field(default_factory=dict)  # the rows that got each answer


def traffic_by_version(families: Iterable[Metric]) -> list[Traffic]:
    versions: dict[tuple[str, str], Traffic] = {}
    for family in families:
        for sample in family.samples:
            if not sample.labels.get("version"):
                continue
            key = (sample.labels["model"], sample.labels["version"])
            if key not in versions:
                versions[key] = Traffic(model=key[0], version=int(key[1]))
            _add(versions[key], sample)
    return list(versions.values())


def _add(traffic: Traffic, sample: Sample) -> None:
    def count(totals: dict[str, float], key: str) -> None:
        totals[key] = totals.get(key, 0) + sample.value

    labels = sample.labels
    if sample.name in _TOTALS:
        count(traffic.counts, _TOTALS[sample.name])
    elif sample.name == "svmserve_predictions_total" and sample.value:
        count(traffic.classes, labels["class"])
    elif sample.name == "svmserve_request_seconds_bucket" and float(labels["le"]) < math.inf:
        count(traffic.within_seconds, labels["le"])
    elif sample.name == "svmserve_traffic_share":
        traffic.role = labels["role"]
