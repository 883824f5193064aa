import numpy as np
import pandas as pd
import pytest
from helpers import blobs, people
from hypothesis import given
from hypothesis import strategies as st

import svmserve
from svmserve.errors import InputError
from svmserve.models.columns.rows import Rows
from svmserve.training.selection.folds import ALWAYS_TRAIN, Folds, groups_of


def accuracy(model):
    return model.card["metrics"]["cv"]["accuracy"]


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


@given(seed=st.integers(0, 10**6), distinct_times=st.integers(2, 200))
def test_a_fold_in_time_order_learns_only_from_earlier_rows(seed, distinct_times):
    rng = np.random.default_rng(seed)
    times = rng.permutation(np.arange(200) % distinct_times).astype(float)
    labels = np.arange(200) % 2
    labels[times == 0] = np.arange(np.count_nonzero(times == 0)) % 2
    folds = Folds.in_time_order(labels, times)
    assert folds.first()
    for fold in folds.first():
        is_later = times >= times[folds.held_out(fold)].min()
        assert np.count_nonzero(folds.is_trained_on(fold) & is_later) <= 2  # a first of each class


@pytest.mark.parametrize(
    "options", [{"kernel": "rbf", "budget": 40}, {"C": 10, "gamma": 1}], ids=str
)
def test_with_a_time_the_reported_accuracy_is_that_of_later_rows(options):
    rng = np.random.default_rng(0)
    day = rng.uniform(0, 100, 800)
    x = rng.normal(size=800)
    campaign = day // 5  # each has a rule of its own, which tells nothing of the next
    label = x * rng.choice([-1, 1], 20)[campaign.astype(int)] > 0
    table = pd.DataFrame({"day": day, "campaign": campaign.astype(str), "x": x, "label": label})
    options = options | {"category": "campaign"}
    assert accuracy(svmserve.train(table, drop="day", **options)) > 0.8
    assert accuracy(svmserve.train(table, time="day", **options)) < 0.7


def test_one_time_for_all_rows_is_refused():
    with pytest.raises(InputError, match="same time"):
        svmserve.train(people().assign(day=3), time="day")
