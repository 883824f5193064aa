import numpy as np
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
