import numpy as np
import pytest
from helpers import blobs
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn import svm

from svmserve.compute.threads import StoppedError, stopping_when
from svmserve.errors import InputError, NotConvergedError
from svmserve.models.svm.kernels import LINEAR
from svmserve.training.solvers.linear import crammer_singer
from svmserve.training.solvers.linear.crammer_singer import CrammerSinger
from svmserve.training.solvers.linear.squared_hinge import SquaredHinge


@given(
    seed=st.integers(0, 10**6), classes=st.sampled_from([2, 4]), C=st.sampled_from([1e-3, 1, 1e3])
)
def test_newton_reaches_liblinears_optimum(seed, classes, C):
    X, y = blobs(200, 6, classes, seed, spread=2)
    weights = np.random.default_rng(seed).integers(0, 3, 200).astype(float)
    *_, fit = SquaredHinge(X, y, "binary" if classes == 2 else "ovr").path(
        weights, LINEAR, [C / 4, C]
    )
    theirs = svm.LinearSVC(C=C, dual=False, tol=1e-12, max_iter=10**5).fit(X, y, weights)
    np.testing.assert_allclose(fit.machine.weights, theirs.coef_.T, rtol=1e-3, atol=1e-4)
    np.testing.assert_allclose(fit.machine.intercepts, theirs.intercept_, rtol=1e-3, atol=1e-4)


@given(
    seed=st.integers(0, 10**6),
    rows=st.sampled_from([150, 1300]),  # by descent, and by conjugate gradients
    C=st.sampled_from([1e-2, 1, 1e3]),
    offset=st.sampled_from([0, 30]),  # which descent cannot solve, so that it hands over
)
def test_wide_rows_reach_liblinears_optimum(seed, rows, C, offset):
    rng = np.random.default_rng(seed)
    X = sparse.random_array((rows, 1100), density=0.01, format="lil", rng=seed)
    X[:, 0] = rng.normal(offset, 1, (rows, 1))
    X, y, weights = X.tocsr(), rng.integers(2, size=rows), rng.integers(3, size=rows) * 1.0

    def loss(w, b):
        return (w @ w + b * b) / 2 + C * weights @ (1 - (2 * y - 1) * (X @ w + b)).clip(min=0) ** 2

    *_, fit = SquaredHinge(X, y, "binary").path(weights, LINEAR, [C / 4, C])
    theirs = svm.LinearSVC(C=C, dual=False, tol=1e-8, max_iter=10**5).fit(X, y, weights)
    least = loss(theirs.coef_[0], theirs.intercept_[0])
    assert loss(fit.machine.weights[:, 0], fit.machine.intercepts[0]) < least * (1 + 1e-3)


@pytest.mark.parametrize("rule", ["ovr", "ovo"])
def test_a_fold_owes_nothing_to_the_fit_that_it_starts_from(rule):
    X, y = blobs(200, 6, 4, spread=2)
    fold, warm = 1.0 * (np.arange(200) % 5 > 0), SquaredHinge(X, y, rule)
    next(warm.path(np.ones(200), LINEAR, [10]))
    ours, cold = (next(each.path(fold, LINEAR, [10])) for each in (warm, SquaredHinge(X, y, rule)))
    np.testing.assert_allclose(ours.machine.weights, cold.machine.weights, atol=1e-6)
    assert ours.support_vectors == cold.support_vectors


def test_wide_rows_that_all_clear_the_margin_are_fitted():
    y = np.arange(1400) % 2
    noise = sparse.random_array((1400, 1100), density=0.002, rng=1)
    X = sparse.hstack([sparse.csr_array(np.eye(2)[y]), noise], format="csr")
    machine = next(SquaredHinge(X, y, "binary").path(np.ones(1400), LINEAR, [1e12])).machine
    assert ((2 * y - 1) * (X @ machine.weights + machine.intercepts)[:, 0] > 0.999).all()


def test_too_many_pairs_are_refused_before_any_fit():
    with pytest.raises(InputError, match="at most 500 classes, and there are 1,000"):
        SquaredHinge(*blobs(3000, 2, 1000), "ovo")


@given(
    seed=st.integers(0, 10**6),
    classes=st.sampled_from([3, 7]),
    C=st.sampled_from([1e-3, 0.1, 3]),
    layout=st.sampled_from([np.array, sparse.csr_array]),
)
def test_the_joint_loss_reaches_liblinears_optimum(seed, classes, C, layout):
    X, y = blobs(120, 5, classes, seed, spread=2)
    weights = np.random.default_rng(seed).integers(0, 3, 120)

    def objective(w, b):
        scores = X @ w + b
        losses = (scores + 1 - np.eye(classes)[y]).max(axis=1) - scores[np.arange(120), y]
        return (np.vdot(w, w) + b @ b) / 2 + C * weights @ losses

    *_, fit = CrammerSinger(layout(X), y, "ovr").path(weights * 1.0, LINEAR, [C / 4, C])
    theirs = svm.LinearSVC(C=C, multi_class="crammer_singer", max_iter=10**6, random_state=0)
    theirs.fit(X.repeat(weights, axis=0), y.repeat(weights))
    least = objective(theirs.coef_.T, theirs.intercept_)
    assert objective(fit.machine.weights, fit.machine.intercepts) < least * 1.005


def test_the_joint_loss_of_two_classes_has_one_output():
    X, y = blobs(100, 3, 2)
    fit = next(CrammerSinger(X, y, "binary").path(np.ones(100), LINEAR, [1]))
    theirs = svm.LinearSVC(multi_class="crammer_singer", max_iter=10**6).fit(X, y)
    np.testing.assert_allclose(fit.machine.weights, theirs.coef_.T, atol=0.05)


def test_the_joint_loss_gives_up_by_its_count_of_work(monkeypatch):
    monkeypatch.setattr(crammer_singer, "_WORK_PER_CALL", 1)
    monkeypatch.setattr(crammer_singer, "_MAX_WORK", 1)
    monkeypatch.setattr(crammer_singer, "_MAX_PASSES", 20)
    with pytest.raises(NotConvergedError, match="C=1000 did not converge"):
        next(CrammerSinger(*blobs(200, spread=9), "ovr").path(np.ones(200), LINEAR, [1000]))


def test_the_joint_loss_can_be_stopped_in_the_middle_of_a_fit():
    answers = iter([False, True])
    path = CrammerSinger(*blobs(2000, spread=20), "ovr").path(np.ones(2000), LINEAR, [1e4])
    with stopping_when(lambda: next(answers)), pytest.raises(StoppedError):
        next(path)
