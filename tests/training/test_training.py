import signal
import subprocess
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import SVMSERVE, blobs, people
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn import metrics
from sklearn.datasets import make_circles
from sklearn.svm import LinearSVC

import svmserve
from svmserve.errors import InputError
from svmserve.models.columns.rows import Rows
from svmserve.models.store.registry import Registry
from svmserve.training.selection import textbook
from svmserve.training.selection.folds import ALWAYS_TRAIN, Folds, groups_of


def write(labels, x=None):
    x = range(len(labels)) if x is None else x
    lines = [f"{value},{label}" for value, label in zip(x, labels, strict=True)]
    Path("t.csv").write_text("\n".join(["x,label", *lines]), encoding="utf-8")
    return "t.csv"


def accuracy(model):
    return model.card["metrics"]["cv"]["accuracy"]


@pytest.mark.parametrize(
    ("texts", "classes"),
    [
        (("1", "2"), (1, 2)),
        (("-1", "1"), (-1, 1)),
        (("0.5", "1.5"), (0.5, 1.5)),
        (("01", "02"), ("01", "02")),
        (("false", "true"), (False, True)),
        (("été", "冬"), ("été", "冬")),
        (("NA", "US"), ("NA", "US")),
    ],
)
def test_labels_come_back_as_given(store, texts, classes):
    plain = svmserve.train(write([0] * 20 + [1] * 20), name="plain")
    svmserve.train(write([texts[0]] * 20 + [texts[1]] * 20), name="given")
    model = svmserve.load("given")
    assert repr(model.predict([[0], [39]]).tolist()) == repr(list(classes))
    np.testing.assert_array_equal(model.predict_proba([[18]]), plain.predict_proba([[18]]))


@pytest.mark.parametrize("scale", ["standard", "none"])
@pytest.mark.parametrize("options", [{"kernel": "rbf"}, {"kernel": "linear"}, {"loss": "hinge"}])
def test_a_timestamp_column_is_learned(store, options, scale):
    x, labels = 1_700_000_000 + np.arange(40), ["a"] * 20 + ["b"] * 20
    model = svmserve.train(write(labels, x), scale=scale, **options)
    assert model.predict(x[:, None]).tolist() == labels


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


def test_probabilities_are_calibrated_and_never_certain():
    X, y = blobs(6000, 2, 2, spread=2)
    probabilities = svmserve.train(X[:2000], y[:2000]).predict_proba(X[2000:])[:, 1]
    middling = (probabilities > 0.6) & (probabilities < 0.9)
    assert y[2000:][middling].mean() == pytest.approx(probabilities[middling].mean(), abs=0.05)
    X, y = blobs(40, 2, 2, spread=0.01)
    assert 0.9 < svmserve.train(X, y).predict_proba(X).max() < 0.99


@pytest.mark.parametrize(
    ("labels", "message"),
    [(["a"] * 30, "Every row has the class 'a'"), (np.arange(30) * 1.5, "is not a class")],
)
def test_a_target_that_is_no_set_of_classes_is_refused(store, labels, message):
    with pytest.raises(InputError, match=message):
        svmserve.train(write(labels))


def test_a_class_with_one_row_trains_and_is_named(store):
    model = svmserve.train(write(["a"] * 15 + ["b"] * 15 + ["rare"]))
    assert model.classes == ("a", "b", "rare")
    assert model.card["notes"] == [
        "These classes have too few distinct rows to be validated: 'rare'."
    ]


def test_two_rows_are_enough(store):
    assert svmserve.train(write("ab")).predict([[0], [1]]).tolist() == ["a", "b"]


def test_blank_labels_are_left_out_and_counted(store):
    labels = [0] * 10 + [None] * 3 + [1] * 10
    from_file = svmserve.train(write(["" if label is None else label for label in labels]))
    for model in (from_file, svmserve.train(pd.DataFrame({"x": range(23), "label": labels}))):
        assert repr(model.classes) == "(0, 1)"
        assert model.card["data"]["blank_labels"] == 3


def test_weights_of_zero():
    table = people().assign(w=lambda t: (t.label == "no") * 1.0)
    with pytest.raises(InputError, match="class 'yes' has weight 0"):
        svmserve.train(table, weight="w")
    table["w"] = np.arange(300) < 200
    weighted = svmserve.train(table.astype({"w": float}), weight="w", C=1, gamma=1)
    plain = svmserve.train(people()[:200], C=1, gamma=1)
    np.testing.assert_allclose(weighted.decision_scores(table), plain.decision_scores(table))


def test_useless_columns_are_named_and_may_still_be_sent():
    table = people().assign(
        nothing=None,
        same=7,
        customer_id=np.arange(300) * 7,
        joined=pd.date_range("2020-01-01", periods=300).strftime("%Y-%m-%d"),
        remark=[f"said thing number {n} on the phone" for n in range(300)],
    )
    model = svmserve.train(table, kernel="linear", C=1)
    assert model.card["data"]["left_out"] == {
        "id": "an id",
        "nothing": "empty",
        "same": "constant",
        "customer_id": "an id",
        "joined": "a date",
        "remark": "free text",
    }
    assert len(model.predict(table)) == 300
    overruled = svmserve.train(table, kernel="linear", C=1, number="customer_id", drop="age")
    assert overruled.columns == ("income", "region", "customer_id")


def test_a_rare_category_is_not_scaled_up():
    table = people(1000)
    table.loc[0, "region"] = "MARS"
    encoding = svmserve.train(table, C=1, gamma=1).model.encoding
    assert encoding.scale[2:].tolist() == [1, 1, 1, 1]


@given(seed=st.integers(0, 10**6), classes=st.integers(2, 6))
def test_folds_are_stratified_and_keep_identical_rows_together(seed, classes):
    X, y = blobs(120, 2, classes, seed)
    X, y = np.vstack([X, X[:30]]), np.concatenate([y, y[:30]])
    order = y.argsort()
    groups = groups_of(Rows(X[order]))
    folds = Folds.stratified(y[order], groups, np.random.default_rng(seed)).of_rows[order.argsort()]
    assert ALWAYS_TRAIN not in folds
    np.testing.assert_array_equal(folds[:30], folds[120:])
    assert all(np.ptp(np.bincount(folds[y == c], minlength=5)) <= 2 for c in range(classes))


def test_rows_repeated_with_opposite_labels_end_at_chance():
    X, y = blobs(100, 3, 2)
    assert accuracy(svmserve.train(np.vstack([X, X]), np.concatenate([y, 1 - y]))) == 0.5


def test_groups_stop_a_leak_between_folds():
    rng = np.random.default_rng(0)
    patient = np.arange(400) // 10
    table = pd.DataFrame(rng.normal(size=(40, 5))[patient] + rng.normal(0, 0.01, (400, 5)))
    table = table.add_prefix("x").assign(patient=patient, label=patient % 2)
    assert accuracy(svmserve.train(table, drop=["patient"], C=10, gamma=1)) > 0.95
    assert accuracy(svmserve.train(table, group="patient", C=10, gamma=1)) < 0.75


def test_auto_takes_linear_unless_rbf_is_better():
    assert svmserve.train(*blobs(3000, 4, 2, spread=0.5)).card["settings"]["kernel"] == "linear"
    circles = svmserve.train(*make_circles(400, noise=0.05, factor=0.5, random_state=0))
    assert circles.card["settings"]["kernel"] == "rbf" and accuracy(circles) > 0.98


def test_the_grid_grows_past_its_edge():
    x = np.random.default_rng(0).uniform(0, 1, (1500, 1))
    model = svmserve.train(x, (x[:, 0] * 20).astype(int) % 2, features="plain")
    assert model.card["settings"]["gamma"] > 16 and accuracy(model) > 0.9


@pytest.mark.parametrize("metric", ["balanced-accuracy", "f1", "roc-auc", "log-loss"])
def test_a_given_setting_is_not_searched(metric):
    card = svmserve.train(people(), sigma=2, metric=metric).card
    assert {point["gamma"] for point in card["search"]} == {0.125}
    assert card["metrics"]["cv"]["accuracy"] > 0.85


def test_the_same_data_and_seed_give_the_same_model(store):
    for seed in (1, 1, 2):
        svmserve.train(people(), name="m", kernel="rbf", budget=40, seed=seed)
    first, second, other = (svmserve.load(f"m:{v}").predict_proba(people()) for v in (1, 2, 3))
    assert (first == second).all() and (first != other).any()


def test_the_time_limit_ends_the_search():
    model = svmserve.train(people(), time_limit=1e-6)
    assert "The time limit cut the search short." in model.card["notes"]
    assert accuracy(model) > 0.8


def test_class_weights_and_min_recall_raise_the_rare_class():
    X, y = blobs(2000, 2, 2, spread=2.5)
    X, y = X[(y == 0) | (np.arange(2000) < 200)], y[(y == 0) | (np.arange(2000) < 200)]

    def recall(**options):
        card = svmserve.train(X, y, kernel="linear", C=1, **options).card
        return card["metrics"]["cv"]["per_class"][1]["recall"]

    assert recall() + 0.2 < recall(class_weight="balanced")
    assert recall(min_recall=(1, 0.95)) == 0.95
    model = svmserve.train(X, y, kernel="linear", C=1, min_recall=(1, 0.95))
    assert model.predict(X[y == 1]).mean() >= 0.93


def test_whitened_components_have_unit_variance():
    X, y = blobs(500, 8)
    features = svmserve.train(X, y, pca=3, whiten=True, C=1, gamma=1).model.encoding.encode(Rows(X))
    np.testing.assert_allclose(np.cov(features.T), np.eye(3), atol=1e-9)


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


def test_metrics_are_scikit_learns():
    X, y = blobs(600, 2, 3, spread=2)
    model = svmserve.train(X[:300], y[:300], C=1, gamma=1)
    truth, rows = y[300:], X[300:]
    found, answers = model.evaluate(np.column_stack([rows, truth])), model.predict(rows)
    areas = [metrics.roc_auc_score(truth == c, model.predict_proba(rows)[:, c]) for c in range(3)]
    assert found["confusion"] == metrics.confusion_matrix(truth, answers).tolist()
    assert [
        found[key] for key in ("balanced_accuracy", "f1", "roc_auc", "log_loss")
    ] == pytest.approx(
        [
            metrics.balanced_accuracy_score(truth, answers),
            metrics.f1_score(truth, answers, average="macro"),
            np.mean(areas),
            metrics.log_loss(truth, model.predict_proba(rows)),
        ]
    )


@pytest.mark.parametrize(
    ("options", "stage"),
    [
        ([], "Searching"),
        (["-C", "1e5", "--gamma", "0.05"], "Fitting"),
        (["-C", "1e3", "--multiclass", "joint"], "Fitting"),
    ],
)
def test_ctrl_c_stops_training_and_stores_nothing(store, options, stage):
    X, y = blobs(20_000, 6, 3, spread=20)
    pd.DataFrame(X).add_prefix("x").assign(label=y).to_csv("t.csv", index=False)
    command = [SVMSERVE, "train", "t.csv", *options]
    # A test run in the background ignores SIGINT, and its children would too.
    listen = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=listen) as process:
        next(line for line in process.stderr if stage in line)
        time.sleep(1)
        process.send_signal(signal.SIGINT)
        assert process.wait(5) == 130
        assert "Traceback" not in process.stderr.read()
    assert Registry().names() == []


def test_numpys_numbers_are_settings_too(store):
    svmserve.train(people(), name="m", C=np.float64(2), gamma=np.float32(1), seed=np.int64(3))
    assert svmserve.load("m").card["settings"]["C"] == 2
    with pytest.raises(InputError, match="gamma must be a number"):
        svmserve.train(people(), gamma="scale")


def test_rounding_noise_in_a_constant_is_not_scaled_up():
    model = svmserve.train(people().assign(c=0.1), number="c", C=1, gamma=1).model
    assert model.encoding.scale[-1] == 1
