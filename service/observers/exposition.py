"""The text of /metrics: what the workers have counted, and how this one shares out traffic."""

from collections.abc import Iterator

from prometheus_client import Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from .. import metrics
from ..inference.catalog import Catalog
from ..inference.loaded import LoadedModel
from .traffic import Traffic, traffic_by_version


def exposition(catalog: Catalog) -> bytes:
    return generate_latest(_Everything(catalog))


def traffic(catalog: Catalog) -> list[Traffic]:
    return traffic_by_version(_Everything(catalog).collect())


class _Everything(Collector):
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def collect(self) -> Iterator[Metric]:
        for family in metrics.collect():
            if family.name == "svmserve_drift":
                _keep_loaded(family, self._catalog)
            yield family
        yield _traffic_shares(self._catalog)


def _keep_loaded(family: Metric, catalog: Catalog) -> None:
    """The last drift of a version that has been replaced would keep an alert going for ever."""
    loaded = {(stamp.name, str(stamp.version)) for stamp in catalog.versions()}
    family.samples = [
        sample
        for sample in family.samples
        if (sample.labels["model"], sample.labels["version"]) in loaded
    ]


def _traffic_shares(catalog: Catalog) -> Metric:
    shares = GaugeMetricFamily(
        "svmserve_traffic_share",
        "The share of a name's unpinned requests that a version answers.",
        labels=("model", "version", "role"),
    )

    def add(version: LoadedModel, role: str, share: float) -> None:
        shares.add_metric((version.model.name, str(version.model.version), role), share)

    for reference, target in catalog.targets().items():
        if target.canary:
            add(target.version, "production", 1 - target.canary.share)
            add(target.canary.version, "canary", target.canary.share)
        elif ":" not in reference:
            add(target.version, "production", 1)
    return shares
