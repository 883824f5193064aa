import signal
import subprocess
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import SVMSERVE, blobs, people

import svmserve
from svmserve.errors import InputError
from svmserve.models.store.registry import Registry


def write(labels, x=None):
    x = np.arange(len(labels)) + 0.25 if x is None else x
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
    plain = svmserve.train(write([0] * 20 + [1] * 20), name="plain", kernel="linear")
    svmserve.train(write([texts[0]] * 20 + [texts[1]] * 20), name="given", kernel="linear")
    model = svmserve.load("given")
    assert repr(model.predict([[0], [39]]).tolist()) == repr(list(classes))
    np.testing.assert_array_equal(model.predict_proba([[18]]), plain.predict_proba([[18]]))


@pytest.mark.parametrize("scale", ["standard", "none"])
@pytest.mark.parametrize("options", [{"kernel": "rbf"}, {"kernel": "linear"}, {"loss": "hinge"}])
def test_a_timestamp_column_is_learned(store, options, scale):
    x = 1_700_000_000 + np.arange(40)
    labels = ["a"] * 20 + ["b"] * 20
    model = svmserve.train(write(labels, x), number="x", scale=scale, **options)
    assert model.predict(x[:, None]).tolist() == labels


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
    for model in (
        from_file,
        svmserve.train(pd.DataFrame({"x": np.arange(23) + 0.25, "label": labels})),
    ):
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
        "joined": "a date that did not help on the folds (--date keeps it)",
        "remark": "an id",
    }
    assert len(model.predict(table)) == 300
    overruled = svmserve.train(table, kernel="linear", C=1, number="customer_id", drop="age")
    assert overruled.columns == ("income", "region", "customer_id")


def test_the_same_data_and_seed_give_the_same_model(store):
    for seed in (1, 1, 2):
        svmserve.train(people(), name="m", kernel="rbf", budget=40, seed=seed)
    first, second, other = (svmserve.load(f"m:{v}").predict_proba(people()) for v in (1, 2, 3))
    assert (first == second).all() and (first != other).any()


def test_the_time_limit_ends_the_search():
    model = svmserve.train(people(), time_limit=1e-6)
    assert "The time limit cut the search short." in model.card["notes"]
    assert accuracy(model) > 0.8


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
        assert process.wait(20) == 130
        assert "Traceback" not in process.stderr.read()
    assert Registry().names() == []


def test_numpys_numbers_are_settings_too(store):
    svmserve.train(people(), name="m", C=np.float64(2), gamma=np.float32(1), seed=np.int64(3))
    assert svmserve.load("m").card["settings"]["C"] == 2
    with pytest.raises(InputError, match="gamma must be a number"):
        svmserve.train(people(), gamma="scale")


def test_python_warns_of_an_unseen_category_and_of_an_unexpected_blank():
    model = svmserve.train(people(), kernel="linear", C=1)
    with pytest.warns(svmserve.DataWarning, match="Row 0, column 'region': .* never saw"):
        model.predict([{"age": 30, "income": 1, "region": "Mars"}])
    numbers = svmserve.train(*blobs(), kernel="linear", C=1)
    with pytest.warns(svmserve.DataWarning, match="Row 1, column 'column_2': it is blank"):
        numbers.predict_proba(np.array([[0, 0, 0, 0], [0, np.nan, 0, 0]]))
