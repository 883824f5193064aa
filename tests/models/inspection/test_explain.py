import numpy as np
import pandas as pd
import pytest
from helpers import blobs, people
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import make_circles

import svmserve


def sums(found):
    return np.array([sum(row.values()) for row in found["contributions"]])


@given(
    seed=st.integers(0, 10**6),
    classes=st.sampled_from([2, 4]),
    options=st.sampled_from(
        [
            {"gamma": 0.01},
            {"gamma": 30},
            {"gamma": 0.3, "multiclass": "ovr"},
            {"gamma": 0.3, "pca": 3},
            {"gamma": 0.3, "budget": 20},
            {"kernel": "linear", "pca": 3},
            {"kernel": "linear", "multiclass": "ovo"},
        ]
    ),
)
@pytest.mark.filterwarnings("ignore::svmserve.DataWarning")
def test_contributions_add_up_to_the_margin(seed, classes, options):
    table = people(120, seed).assign(label=lambda t: t.age // 16 % classes)
    table.loc[::9, "region"] = None
    model = svmserve.train(table, C=10, **options)
    table.loc[0, "region"], table.loc[1, "age"] = "MARS", 5000
    found = model.explain(table)
    np.testing.assert_allclose(
        sums(found), np.subtract(found["margins"], found["baselines"]), atol=1e-6
    )
    scores = np.sort(model.decision_scores(table))
    expected = scores[:, -1] - (scores[:, -2] if model.model.rule == "ovr" else 0)
    np.testing.assert_allclose(found["margins"], expected, atol=1e-9)
    assert all(np.not_equal(found["rivals"], found["predictions"]))


@pytest.mark.parametrize("options", [{"kernel": "linear"}, {"gamma": 0.3}])
def test_a_contribution_is_the_integral_of_the_gradient(options):
    X, y = blobs(200, 3, 2, spread=2)
    model, base = svmserve.train(X, y, C=1, **options), np.median(X, axis=0)
    found = model.explain(X[:1])
    line = base + (np.arange(500)[:, None] + 0.5) / 500 * (X[0] - base)
    slopes = [
        (model.decision_scores(line + nudge) - model.decision_scores(line - nudge)).mean(axis=0)
        / 2e-5
        for nudge in np.eye(3) * 1e-5
    ]
    expected = np.array(slopes)[:, found["predictions"][0]] * (X[0] - base)
    np.testing.assert_allclose(list(found["contributions"][0].values()), expected, atol=1e-4)
    assert sums(model.explain([base])) == 0


@pytest.mark.parametrize("options", [{"kernel": "linear"}, {"gamma": 0.1}])
def test_sparse_rows_are_explained_by_their_nonzeros(options):
    X = sparse.random_array((90, 3000), density=0.005, format="csr", rng=0)
    found = svmserve.train(X, np.arange(90) % 3, C=1, **options).explain(X)
    assert set(found["contributions"][0]) <= set(map(str, X[[0]].indices))
    np.testing.assert_allclose(
        sums(found), np.subtract(found["margins"], found["baselines"]), atol=1e-9
    )


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_planted_signal_ranks_first(kernel):
    X = np.random.default_rng(0).normal(size=(500, 12))
    assert (
        svmserve.train(X, X[:, 7] > 0, kernel=kernel).card["importance"][0]["column"] == "column_8"
    )


@pytest.mark.parametrize("columns", [3, 60])
def test_one_row_in_a_hundred_is_unfamiliar_until_the_rows_shift(columns):
    X, y = blobs(9000, columns)
    table = pd.DataFrame(X).add_prefix("x").assign(kind=np.array(list("ab"))[y % 2], label=y)
    model, held_out = svmserve.train(table[:4000], kernel="linear", C=1), table[4000:]
    assert 0.004 < np.mean(np.less(model.explain(held_out)["typicality"], 1)) < 0.02
    shifted = model.evaluate(held_out.assign(x1=held_out.x1 + 6 * held_out.x1.std()))
    assert shifted["unfamiliar_share"] > 0.8 and next(iter(shifted["moved_most"])) == "x1"


def test_baselines_show_when_an_svm_is_worth_it(cli):
    svmserve.train(*make_circles(400, noise=0.05, factor=0.5, random_state=0), name="m")
    accuracy = cli("show", "m", "--json").json["baselines"]["accuracy"]
    assert accuracy.pop("svm") > 0.98 and max(accuracy.values()) < 0.7
    assert list(accuracy) == [
        "majority_class",
        "logistic_regression",
        "least_squares",
        "perceptron",
    ]
    assert "Was an SVM worth it?" in cli("show", "m").out


def test_score_explains_as_python_does_and_reports_drift(cli, churn):
    table = people(30_000, seed=1).assign(income=lambda t: t.income.where(t.index < 15_000, 4e5))
    table.to_csv("in.csv", index=False)
    summary = cli("score", "churn", "in.csv", "-o", "out.parquet", "--explain", "--json").json
    assert summary["unfamiliar_share"] == pytest.approx(0.5, abs=0.03)
    assert next(iter(summary["moved_most"])) == "income"
    found, expected = pd.read_parquet("out.parquet")[:50], churn.explain(table[:50])
    assert found.rival.tolist() == expected["rivals"]
    np.testing.assert_allclose(found.typicality, expected["typicality"])
    np.testing.assert_allclose(
        found.filter(like="contribution"), pd.DataFrame(expected["contributions"]), atol=1e-9
    )
