import numpy as np
import pandas as pd
import pytest
from helpers import blobs, people

import svmserve


def warnings_of(*data, **options):
    return svmserve.train(*data, kernel="linear", **options).card["warnings"]


def test_a_sound_model_has_no_warning():
    assert warnings_of(people()) == []


def test_labels_that_the_columns_do_not_explain_are_named_as_chance():
    table = people().assign(label=np.random.default_rng(5).choice(["a", "b", "c"], 300))
    assert warnings_of(table)[0].startswith("The model is no better than chance")


def test_a_class_that_is_never_the_likeliest_is_named_with_a_remedy():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3000, 1))
    labels = np.where(rng.random(3000) < 0.03 + 0.025 * np.tanh(x[:, 0]), "yes", "no")
    (warning,) = warnings_of(x, labels)
    assert "never predict 'yes': no row will be flagged" in warning
    assert "--min-recall yes=0.8" in warning
    assert warnings_of(x, labels, min_recall=("yes", 0.8)) == []


def test_a_column_that_gives_the_label_away_is_named():
    table = people().sort_values("label")
    table["status"] = np.where(table.label == "yes", "gone", np.where(table.age > 50, "a", "z"))
    (warning,) = warnings_of(table)
    assert warning.startswith("The column 'status' alone gives the label away")


def test_classes_that_many_columns_tell_apart_are_no_leak():
    assert warnings_of(*blobs(300, 10, 2, spread=0.01)) == []


def test_two_dates_whose_difference_gives_the_label_away_are_named():
    rng = np.random.default_rng(0)
    table = people()
    table["due"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, 300), "D")
    days = np.where(table.label == "yes", -1, 1) * rng.integers(10, 40, 300)
    table["closed"] = table.due + pd.to_timedelta(days, "D")
    warning, *_ = warnings_of(table, date=["due", "closed"])
    assert warning.startswith("The time between 'due' and 'closed' gives the label away")


def test_a_perfect_score_on_a_few_rows_is_put_down_to_their_number():
    (warning,) = warnings_of(*blobs(6, 2, 2, spread=0.01))
    assert "is 1.00, but luck could give that on these 6 held-out rows" in warning


@pytest.mark.parametrize("role", ["group", "time"])
def test_held_out_rows_of_one_class_neither_tune_nor_measure_a_model(role):
    table = people()
    table["visit"] = np.where(table.label == "yes", 0, 1000 + np.arange(300) // 2)
    model = svmserve.train(table, **{role: "visit"})
    assert "cv" not in model.card["metrics"]
    assert model.card["warnings"][0].startswith("The model is neither tuned nor validated")
    assert model.evaluate(table)["accuracy"] > 0.9


def test_a_class_that_comes_late_is_named_and_is_not_answered_too_often():
    rng = np.random.default_rng(0)
    day = np.arange(600)
    labels = np.where((day > 545) & (day % 3 > 0), 2, day % 2)
    x = np.array([[0, 0], [3, 0], [1.5, 2.5]])[labels] + rng.normal(size=(600, 2))
    table = pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "day": day, "label": labels})
    model = svmserve.train(table, time="day", features="learned", kernel="linear")
    assert model.card["warnings"][0].startswith(
        "The figures say little about 2: most such rows come"
    )
    assert model.predict_proba(table)[:, 2].mean() == pytest.approx(np.mean(labels == 2), rel=0.4)
