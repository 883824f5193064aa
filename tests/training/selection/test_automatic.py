import numpy as np
import pandas as pd
import pytest
from helpers import blobs, people
from scipy import sparse
from sklearn.datasets import load_iris, make_circles

import svmserve
from svmserve.errors import InputError
from svmserve.training.selection import automatic, staged_search


def thresholds(rows, seed):
    """A rule that a tree finds at once: steps in two skewed columns, beside ten useless ones."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.lognormal(0, 1.5, (rows, 12))).add_prefix("x")
    table["plan"] = rng.choice(["a", "b", "c"], rows)
    is_high = (table.x0 > 0.5) ^ (table.x1 > 1.5)
    table.loc[rng.random(rows) < 0.05, "x2"] = np.nan
    return table.assign(label=np.where(is_high & (table.plan != "c"), "yes", "no"))


def cv(model):
    return model.card["metrics"]["cv"]


@pytest.fixture(scope="module")
def learned():
    return svmserve.train(thresholds(1200, seed=0))


def test_learned_features_find_what_a_plain_kernel_cannot(learned):
    test = thresholds(2000, seed=1)
    plain = svmserve.train(thresholds(1200, seed=0), C=10, gamma=0.1)
    assert learned.card["settings"]["features"] == "learned"
    assert learned.evaluate(test)["accuracy"] > 0.95 > 0.85 > plain.evaluate(test)["accuracy"]
    assert {each["column"] for each in learned.card["importance"][:3]} == {"x0", "x1", "plan"}


def test_the_reported_figures_are_those_of_new_rows(learned):
    on_new_rows = learned.evaluate(thresholds(4000, seed=2))
    assert cv(learned)["accuracy"] == pytest.approx(on_new_rows["accuracy"], abs=0.025)


def test_label_score_and_probability_agree(learned):
    rows = thresholds(2000, seed=3)
    labels = learned.predict(rows)
    for by_class in (learned.decision_scores(rows), learned.predict_proba(rows)):
        np.testing.assert_array_equal(labels, np.array(learned.classes)[by_class.argmax(axis=1)])


def test_learned_weights_do_not_make_noise_look_predictable():
    rng = np.random.default_rng(0)
    model = svmserve.train(rng.normal(size=(200, 40)), np.arange(200) % 2, features="learned")
    assert cv(model)["accuracy"] < 0.6
    assert "no better than chance" in model.card["warnings"][0]


def test_a_few_useful_columns_are_found_among_many():
    X = np.random.default_rng(0).normal(size=(600, 400))
    labels = X[:, 0] + X[:, 1] ** 3 > 0
    assert cv(svmserve.train(X, labels, features="learned", kernel="linear"))["accuracy"] > 0.88


def test_linear_is_taken_unless_rbf_is_better():
    assert svmserve.train(*blobs(2000, 4, 2, spread=2)).card["settings"]["kernel"] == "linear"
    circles = svmserve.train(*make_circles(400, noise=0.05, factor=0.5, random_state=0))
    assert circles.card["settings"]["kernel"] == "rbf"
    assert cv(circles)["accuracy"] > 0.98


def test_iris_is_learned_as_well_as_by_scikit_learns_default():
    assert cv(svmserve.train(*load_iris(return_X_y=True)))["accuracy"] > 0.945


def test_one_wild_value_does_no_harm():
    X, y = blobs(300, 3, 2, spread=0.3)
    X[:, 1:] = np.random.default_rng(0).normal(size=(300, 2))
    X[:, 0] = y + np.random.default_rng(1).normal(0, 0.2, 300)
    X[7, 0] = 999_999
    assert cv(svmserve.train(X, y))["accuracy"] > 0.97


def test_a_given_metric_is_what_is_optimised():
    X, y = blobs(1500, 2, 2, spread=2.5)
    is_kept = (y == 0) | (np.arange(1500) < 150)
    options = {"data": X[is_kept], "target": y[is_kept], "features": "learned", "kernel": "linear"}
    usual = svmserve.train(**options)
    balanced = svmserve.train(**options, metric="balanced-accuracy")
    assert cv(balanced)["balanced_accuracy"] > cv(usual)["balanced_accuracy"] + 0.05
    assert max(each["score"] for each in balanced.card["search"]) == pytest.approx(
        cv(balanced)["balanced_accuracy"], abs=0.01
    )


def test_a_heavy_row_counts_for_more():
    X, y = blobs(600, 1, 2, spread=50)
    table = pd.DataFrame({"x": X[:, 0], "w": 1 + 3 * y, "label": y})
    model = svmserve.train(table, weight="w", kernel="rbf", budget=20)
    assert model.predict_proba(table)[:, 1].mean() == pytest.approx(0.8, abs=0.02)


def test_a_budget_fixes_the_number_of_landmarks():
    assert svmserve.train(people(), budget=12).card["support_vectors"] == 12


def test_a_large_table_is_searched_on_a_sample_and_validated_on_all(monkeypatch):
    monkeypatch.setattr(automatic, "SEARCH_ROWS", 300)
    model = svmserve.train(*make_circles(1500, noise=0.1, factor=0.5, random_state=0), budget=20)
    assert model.card["notes"] == ["The search uses a sample of 300 rows."]
    assert cv(model)["rows"] == 1500
    assert cv(model)["accuracy"] > 0.97


def test_the_exact_machine_is_taken_where_landmarks_fall_short(monkeypatch):
    few = staged_search.Size(8, 8)
    monkeypatch.setattr(staged_search, "SIZES", (few,))
    monkeypatch.setattr(staged_search, "_EXACT_FROM_LANDMARKS", 8)
    monkeypatch.setattr(staged_search, "_NEARLY_SEPARABLE", 1)
    monkeypatch.setattr(staged_search, "_FEWEST_EXACT_ROWS", 0)
    X = np.random.default_rng(0).uniform(0, 4, (900, 2))
    y = X.astype(int).sum(axis=1) % 3
    model = svmserve.train(X, y, kernel="rbf")
    assert model.card["settings"]["loss"] == "hinge"
    assert cv(model)["accuracy"] > 0.85
    np.testing.assert_array_equal(model.predict(X), model.predict_proba(X).argmax(axis=1))


def test_narrow_sparse_rows_get_the_default_model_and_wide_ones_the_textbooks():
    X, y = make_circles(300, noise=0.05, factor=0.5, random_state=0)
    narrow = svmserve.train(sparse.csr_array(X), y, budget=30)
    assert narrow.card["settings"]["loss"] == "smooth-hinge"
    assert np.mean(narrow.predict(sparse.csr_array(X)) == y) > 0.98

    wide = sparse.random_array((300, 5000), density=0.01, format="csr", rng=0)
    assert svmserve.train(wide, y).card["settings"]["loss"] == "squared-hinge"
    with pytest.raises(InputError, match="Features are learned for up to"):
        svmserve.train(wide, y, features="learned")
