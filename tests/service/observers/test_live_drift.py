"""The drift gauge, one update at a time."""

from types import SimpleNamespace

import numpy as np
from helpers import blobs
from prometheus_client import REGISTRY

import svmserve
from svmserve.models.columns.rows import Rows
from svmserve.models.store.registry import Registry
from svmserve.service.inference.catalog import Catalog
from svmserve.service.observers.drift import DriftWatch


class Watched:
    def __init__(self, name, columns):
        self.name = name
        self.rng = np.random.default_rng(0)
        self.columns = columns
        points = self.rng.normal(size=(2000, columns))
        svmserve.train(points, blobs(2000, classes=2)[1], name=name, kernel="linear", C=1)
        self.version = Catalog(Registry(), default=None, max_bytes=2**30).load(name).version
        self.watch = DriftWatch()

    def drift_after(self, count, shift=0):
        """Each named column's drift, after so many rows whose second column is shifted."""
        cells = self.rng.normal(size=(count, self.columns))
        cells[:, 1] += shift
        route = SimpleNamespace(version=self.version)
        self.watch.observe(SimpleNamespace(route=route, rows=Rows(cells[cells[:, 0].argsort()])))
        self.watch.update()
        (family,) = [each for each in REGISTRY.collect() if each.name == "svmserve_drift"]
        own = [sample for sample in family.samples if sample.labels["model"] == self.name]
        return {sample.labels["column"]: sample.value for sample in own}


def test_only_a_shifted_column_drifts_and_only_while_it_is_shifted(store):
    watched = Watched("narrow", 4)
    assert watched.drift_after(50) == {}
    assert max(watched.drift_after(10_000).values()) < 0.1
    for _ in range(5):
        drift = watched.drift_after(1000, shift=1)
    assert [column for column in drift if drift[column] > 0.1] == ["column_2"]
    for _ in range(20):
        drift = watched.drift_after(1000)
    assert len(drift) == 4 and max(drift.values()) < 0.1


def test_a_wide_model_names_only_the_columns_that_drift(store):
    assert list(Watched("broad", 300).drift_after(500, shift=1)) == ["column_2"]
