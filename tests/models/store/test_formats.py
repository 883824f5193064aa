"""A store of each format ever released, with the answers that it gave then. Never rewrite one."""

import io
import json
import zipfile

import numpy as np
import pytest
from helpers import ROOT

import svmserve
from svmserve.models.store import manifest
from svmserve.models.store.registry import Registry
from svmserve.models.store.serialization import from_files
from svmserve.training.report.page import render

STORES = sorted(path for path in (ROOT / "tests" / "fixtures").glob("format-*") if path.is_dir())


@pytest.mark.parametrize("store", STORES, ids=lambda store: store.name)
def test_an_old_store_opens_whole(store):
    assert Registry(store).aliases("mixed") == {"production": 2, "old": 1}
    for tag, then in json.loads(store.with_suffix(".json").read_text()).items():
        model, rows = svmserve.load(tag, store), then["rows"]
        assert model.predict(rows).tolist() == then["predictions"]
        np.testing.assert_allclose(model.predict_proba(rows), then["probabilities"], atol=1e-6)
        np.testing.assert_allclose(model.explain(rows)["typicality"], then["typicality"], atol=1e-4)
        assert model.unsure(rows).tolist() == then.get("unsure", [False] * len(rows))
        assert tag in render(model.model)


def test_a_model_that_an_older_numpy_wrote_opens():
    folder = STORES[0] / "mixed" / "1"
    buffer = io.BytesIO((folder / manifest.ARRAYS).read_bytes())
    with zipfile.ZipFile(buffer, "a") as archive, archive.open("allow_pickle.npy", "w") as stray:
        np.save(stray, False)
    description = json.loads((folder / manifest.DESCRIPTION).read_text())
    model = from_files(manifest.seal(description, buffer.getvalue()), "mixed:1")
    assert model.classes == svmserve.load("mixed:1", STORES[0]).classes
