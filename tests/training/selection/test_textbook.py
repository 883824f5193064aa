import numpy as np
import pytest
from helpers import blobs, people
from scipy import sparse
from sklearn.datasets import make_circles
from sklearn.svm import LinearSVC

import svmserve
from svmserve.errors import InputError
from svmserve.models.store.registry import Registry
from svmserve.training.selection import textbook


def accuracy(model):
    return model.card["metrics"]["cv"]["accuracy"]


def test_huge_noise_converges_or_is_not_stored(store):
    X, y = np.random.default_rng(0).normal(0, 1e4, (40, 3)), np.arange(40) % 2
    assert accuracy(svmserve.train(X, y, kernel="linear", scale="none", C=1)) < 0.8
    with pytest.raises(InputError, match="did not converge"):
        svmserve.train(X, y, name="m", kernel="linear", scale="none", C=1e3, loss="hinge")
    assert Registry().names() == []


@pytest.mark.parametrize(
    "options",
    [
        {"gamma": 1},
        {"gamma": 1, "multiclass": "ovr"},
        {"kernel": "linear"},
        {"kernel": "linear", "multiclass": "ovo"},
        {"kernel": "linear", "loss": "hinge"},
        {"multiclass": "joint"},
        {"gamma": 0.3, "budget": 30},
        {"gamma": 0.3, "budget": 30, "multiclass": "ovo"},
        {"gamma": 0.3, "budget": 30, "multiclass": "joint"},
    ],
    ids=str,
)
def test_label_score_and_probability_agree(store, options):
    X, y = blobs(400, 3, 6)
    svmserve.train(X, y, name="m", C=1, **options)
    model, rows = svmserve.load("m"), np.random.default_rng(0).normal(0, 3, (3000, 3))
    labels, probabilities = model.predict(rows), model.predict_proba(rows)
    np.testing.assert_array_equal(labels, model.decision_scores(rows).argmax(axis=1))
    np.testing.assert_array_equal(labels, probabilities.argmax(axis=1))
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert accuracy(model) > 0.5


def test_the_grid_grows_past_its_edge():
    x = np.random.default_rng(0).uniform(0, 1, (1500, 1))
    model = svmserve.train(x, (x[:, 0] * 20).astype(int) % 2, features="plain")
    assert model.card["settings"]["gamma"] > 16 and accuracy(model) > 0.9


@pytest.mark.parametrize("metric", ["balanced-accuracy", "f1", "roc-auc", "log-loss"])
def test_a_given_setting_is_not_searched(metric):
    card = svmserve.train(people(), sigma=2, metric=metric).card
    assert {point["gamma"] for point in card["search"]} == {0.125}
    assert card["metrics"]["cv"]["accuracy"] > 0.85


def test_a_large_table_gets_a_sample_and_a_budget_unless_its_settings_are_given(monkeypatch):
    monkeypatch.setattr(textbook, "SEARCH_ROWS", 300)
    monkeypatch.setattr(textbook, "EXACT_ROWS", 1000)
    monkeypatch.setattr(textbook, "AUTOMATIC_BUDGET", 50)
    X, y = make_circles(1500, noise=0.1, factor=0.5, random_state=0)
    model = svmserve.train(X, y, features="plain")
    assert model.card["support_vectors"] == 50 and len(model.card["notes"]) == 2
    assert accuracy(model) > 0.97
    assert svmserve.train(X, y, C=1, gamma=1).card["settings"]["budget"] is None


def test_wide_sparse_rows_give_liblinears_model():
    X = sparse.random_array((200, 5000), density=0.01, format="csr", rng=0)
    y = np.arange(200) % 3
    model = svmserve.train(X, y, C=1)
    expected = LinearSVC().fit(X, y).decision_function(X)
    np.testing.assert_allclose(model.decision_scores(X), expected, atol=0.01)


@pytest.mark.parametrize(
    "options",
    [{"features": "plain"}, {"C": 1}, {"gamma": 1}, {"scale": "minmax"}, {"pca": 2}],
    ids=str,
)
def test_a_textbook_setting_gives_the_textbook_model(options):
    model = svmserve.train(*make_circles(200, noise=0.05, factor=0.5, random_state=0), **options)
    settings = model.card["settings"]
    assert (settings["features"], settings["loss"], settings["budget"]) == ("plain", "hinge", None)
    assert not model.model.encoding.knots


def test_a_textbook_setting_is_refused_beside_learned_features():
    with pytest.raises(InputError, match="C is a setting of the textbook model"):
        svmserve.train(people(), features="learned", C=1)
