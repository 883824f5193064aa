from dataclasses import replace

import numpy as np
import pytest
from made_models import made_model

from svmserve.models.columns.encoding import Encoding
from svmserve.models.columns.rows import Rows
from svmserve.models.inspection.drift import Drift
from svmserve.training.assessment.density import fit_density


def normal(rows, seed):
    return np.random.default_rng(seed).normal(size=(rows, 3))


def profiled(cells):
    """A model whose density is that of `cells`, which are not scaled."""
    encoding = replace(Encoding.identity(3), offset=np.median(cells, axis=0))
    density = fit_density(encoding, Rows(cells), np.random.default_rng(0))
    return replace(made_model(0)[0], encoding=encoding, density=density)


def drift(model, cells):
    return Drift.of(model, Rows(cells), np.ones(len(cells))).summary(model)


@pytest.mark.parametrize(
    ("origin", "unit", "outlier"),
    [(0, 1, 999999), (0, 1, -1e200), (0, 1e-120, 0), (0, 1e-200, 0), (2**62, 2**14, 2**62)],
)
@pytest.mark.parametrize("outlier_row", [0, -1])
def test_typicality_and_drift_are_unharmed_by_an_outlier_or_a_scale(
    origin, unit, outlier, outlier_row
):
    def cells(rows, seed, move=0):
        values = normal(rows, seed)
        values[:, 1] = origin + unit * (values[:, 1] + move)
        return values

    training = cells(600, 0)
    training[outlier_row, 1] = outlier
    model = profiled(training)
    same = drift(model, cells(2000, 1))
    assert same["unfamiliar_share"] < 0.04
    assert max(same["moved_most"].values()) < 0.15
    moved = drift(model, cells(2000, 1, move=6))
    assert moved["unfamiliar_share"] > 0.9
    assert moved["moved_most"]["1"] == pytest.approx(6, abs=0.5)


def test_one_wild_cell_is_no_drift_but_a_change_of_unit_shows_in_full():
    model = profiled(normal(600, 0))
    cells = normal(300, 1)
    cells[0, 0] = 999999
    cells[:, 2] += 1000
    moved = drift(model, cells)["moved_most"]
    assert moved["0"] < 0.25
    assert moved["2"] == pytest.approx(1000, rel=0.1)


def test_typicality_sees_past_the_last_knot():
    model, _ = made_model(0, knots=(5,), components=3)
    rows = Rows(np.array([[0, 1, 0, 0, 0], [30, 1, 0, 0, 0], [60, 1, 0, 0, 0]], dtype=float))
    found = model.explainer.explain(rows, model.scorer.labels(rows))
    assert found.margins[1] == found.margins[2]
    assert found.typicality[0] > 20
    assert found.typicality[1] == 0
