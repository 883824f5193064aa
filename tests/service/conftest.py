"""What the tests of the service share."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import HOSTILE_NAME, LONG_NAME, blobs, flip_a_bit, people, serving
from scipy import sparse

import svmserve
from svmserve.models.store.registry import Registry
from svmserve.models.svm.decisions import DecisionRule


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One server with a model of each shape, for the tests that change nothing."""
    store = tmp_path_factory.mktemp("requests") / "store"
    given = {"store": store, "C": 4}
    svmserve.train(people(), name="churn", gamma=0.25, **given)
    svmserve.train(people(), name="linear", kernel="linear", scale="none", **given)
    gaps = people().assign(income=lambda t: t.income.where(t.age > 25))
    svmserve.train(gaps, name="gaps", kernel="linear", **given)
    three = svmserve.train(*blobs(), name="three", gamma=0.3, **given).model
    rule = DecisionRule(shifts=(0.0, 1.0, 0.0), unsure_below=0.9)
    Registry(store).add("wary", replace(three, decision=rule))
    X, y = blobs(100, 2, 2)
    svmserve.train(X / 1e3, y == 1, name="tiny", kernel="linear", **given)
    svmserve.train(
        {HOSTILE_NAME: X[:, 0], "label": np.array(["a", HOSTILE_NAME])[y]}, name="odd", **given
    )
    rows = sparse.random_array((100, 2000), density=0.01, format="csr", rng=0)
    svmserve.train(rows, y, name="sparse", gamma=0.1, **given)
    for name in ("ten", "damaged"):
        svmserve.train(X, y, name=name, kernel="linear", **given)
    (store / "ten" / "1").rename(store / "ten" / "10")
    flip_a_bit(store / "damaged" / "1" / "svm.npz")
    svmserve.train({LONG_NAME: X[:, 0], "label": y}, name="long", kernel="linear", **given)
    svmserve.train(*blobs(400, 2, 100), name="hundred", kernel="linear", multiclass="ovr", **given)
    X, y = blobs(40, 1200, 2)
    X[np.arange(1200) % 40, np.arange(1200)] = np.nan  # so that every column may be left out
    svmserve.train(X, y, name="wide", kernel="linear", **given)
    with serving(store, "--model", "churn", "--max-body-mb", "4", "--access-log") as server:
        server.load = lambda name: svmserve.load(name, store)
        server.store = store
        yield server
