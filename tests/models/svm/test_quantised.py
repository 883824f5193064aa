import numpy as np
import pytest
from helpers import blobs
from hypothesis import given
from hypothesis import strategies as st
from sklearn import svm

from svmserve import SVC
from svmserve.models.svm.expansion import Expansion
from svmserve.models.svm.kernels import RbfKernel
from svmserve.models.svm.machines import Rbf
from svmserve.models.svm.quantised import LOSS_WORD, STEP_WORD, quantise

SHAPES = {
    "even": lambda rows: rows,
    "all alike": np.sign,  # every product of a row with itself is as large as it can be
    "spiky": lambda rows: rows**7,
    "tiny": lambda rows: rows * 1e-30,
    "blank": lambda rows: rows * 0,
}


@given(st.integers(0, 10**6), st.sampled_from([1, 127, 128, 301]), st.sampled_from(list(SHAPES)))
def test_rows_are_within_their_loss_and_no_chunk_can_overflow(seed, width, shape):
    rows = SHAPES[shape](np.random.default_rng(seed).normal(size=(9, width)))
    words, half_norms, rounded_half_norms = quantise(rows, np.zeros(width), 1.0)
    integers = words.view(np.int16)[:, :width].astype(float)
    rounded = integers * words[:, [STEP_WORD]]

    lengths = np.linalg.norm(rows, axis=1)
    assert (np.linalg.norm(rows - rounded, axis=1) <= words[:, LOSS_WORD] * lengths).all()
    assert np.add.reduceat(integers**2, range(0, width, 128), axis=1).max() < 2**31
    np.testing.assert_allclose(half_norms, lengths**2 / 2, rtol=1e-7, atol=1e-40)
    np.testing.assert_allclose(rounded_half_norms, (rounded**2).sum(1) / 2, rtol=1e-7, atol=1e-40)


@given(st.integers(0, 10**6), st.integers(1, 70), st.sampled_from(["even", "all alike", "spiky"]))
def test_margins_stay_within_their_bound(seed, count, shape):
    rng = np.random.default_rng(seed)
    vectors = SHAPES[shape](rng.normal(size=(70, 301)))
    machine = Rbf(
        vectors=vectors,
        coefficients=rng.uniform(0, 10, (1, 70)),  # of one sign, so that errors can add up
        groups=np.array([70]),
        intercepts=np.zeros(1),
        kernel=RbfKernel(1 / (301 * vectors.var())),
    )
    rows = vectors[:count] * rng.choice([1, -1, 0.5], (count, 1))
    rough, bounds = Expansion(machine, np.int16).evaluate(rows)
    exact, _ = Expansion(machine, np.float64).evaluate(rows)
    assert (np.abs(rough - exact)[:, 0] <= bounds).all()
    assert np.median(bounds / exact[:, 0]) < 0.01


@pytest.fixture(scope="module")
def wide():
    X, y = blobs(900, 300, 2, spread=15)
    return SVC(C=2).fit(X[:600], y[:600]), X, y


def test_a_fit_to_wide_rows_is_libsvms(wide):
    ours, X, y = wide
    theirs = svm.SVC(C=2, tol=1e-6).fit(X[:600], y[:600])
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=3e-3)


def test_a_tight_tolerance_is_met_on_wide_rows(wide):
    _, X, y = wide
    ours, theirs = (make(C=2, tol=1e-7).fit(X, y) for make in (SVC, svm.SVC))
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=2e-6)


def test_labels_of_wide_rows_are_exact_at_every_distance_from_the_boundary(wide):
    fitted, X, _ = wide
    sides = fitted.decision_function(X) > 0
    low = X[~sides][:12]
    high = X[sides][:12]
    for _ in range(30):
        middle = (low + high) / 2
        is_high = fitted.decision_function(middle) > 0
        np.testing.assert_array_equal(fitted.predict(middle), is_high)
        low = np.where(is_high[:, None], low, middle)
        high = np.where(is_high[:, None], middle, high)


def test_a_row_too_large_for_a_step_spoils_no_other(wide):
    fitted, X, _ = wide
    rows = X[:8].copy()
    rows[3] = 1e60
    np.testing.assert_array_equal(fitted.predict(rows), fitted.decision_function(rows) > 0)
