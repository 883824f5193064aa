import tracemalloc

import numpy as np
import pytest
from helpers import blobs
from hypothesis import given
from hypothesis import strategies as st
from numba.core.types import BaseNamedTuple
from scipy import sparse
from sklearn import svm
from sklearn.metrics.pairwise import linear_kernel, rbf_kernel

from svmserve import SVC
from svmserve.compute.threads import one_core
from svmserve.errors import NotConvergedError
from svmserve.models.svm.kernels import RbfKernel
from svmserve.training.solvers.dual import rounds
from svmserve.training.solvers.dual.hinge import Dual


def objective(fitted):
    beta, vectors = sparse.csr_array(fitted.dual_coef_).toarray()[0], fitted.support_vectors_
    is_rbf = fitted.kernel == "rbf"
    kernel = rbf_kernel(vectors, gamma=fitted.gamma) if is_rbf else linear_kernel(vectors)
    return np.abs(beta).sum() - beta @ kernel @ beta / 2


def assert_as_libsvm(X, y, weights=None, **settings):
    ours = SVC(**settings).fit(X, y, weights)
    theirs = svm.SVC(**settings).fit(X, y, weights)
    assert objective(ours) == pytest.approx(objective(theirs), rel=1e-4)
    clear = np.abs(theirs.decision_function(X)) > 0.01
    np.testing.assert_array_equal(ours.predict(X)[clear], theirs.predict(X)[clear])


@given(
    seed=st.integers(0, 10**6),
    rows=st.sampled_from([4, 63, 65, 700]),
    columns=st.sampled_from([1, 5, 60]),
    C=st.sampled_from([0.01, 1, 100, 10_000]),
    gamma=st.sampled_from([1e-3, 0.1, 20]),
    weighted=st.booleans(),
)
def test_rbf_reaches_libsvms_optimum(seed, rows, columns, C, gamma, weighted):
    X, y = blobs(rows, columns, 2, seed, spread=3)
    weights = np.random.default_rng(seed).uniform(0.1, 3, rows) if weighted else None
    assert_as_libsvm(X, y, weights, C=C, gamma=gamma)


@given(seed=st.integers(0, 10**6), C=st.sampled_from([0.01, 1, 10]))
def test_linear_reaches_libsvms_optimum(seed, C):
    X, y = blobs(400, 5, 2, seed, spread=3)
    assert_as_libsvm(X, y, kernel="linear", C=C, class_weight={0: 2})


@pytest.mark.parametrize(("columns", "cache_size"), [(5, 100), (60, 100), (60, 1)])
def test_a_large_problem_is_the_same_on_one_core_and_with_any_cache(columns, cache_size):
    X, y = blobs(4500, columns, 2, spread=columns**0.5 * 1.5)
    settings = {"C": 3, "gamma": 0.2 / columns**2, "cache_size": cache_size}
    assert_as_libsvm(X, y, **settings)
    with one_core():
        alone = SVC(**settings).fit(X, y)
    np.testing.assert_array_equal(alone.dual_coef_, SVC(**settings).fit(X, y).dual_coef_)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("width", [40, 3000])
def test_sparse_and_dense_rows_give_the_same_scores(kernel, width):
    X = sparse.random_array((300, width), density=10 / width, format="csr", rng=0)
    y = (X @ np.random.default_rng(0).normal(size=(width, 3))).argmax(axis=1)
    fits = [SVC(kernel=kernel, gamma=0.1).fit(rows, y) for rows in (X, X.toarray())]
    np.testing.assert_allclose(
        fits[0].decision_function(X), fits[1].decision_function(X), atol=0.01
    )


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_pair_margins_are_libsvms(kernel):
    X, y = blobs(600, 4, 5)
    settings = {"kernel": kernel, "decision_function_shape": "ovo"}
    ours, theirs = SVC(**settings).fit(X, y), svm.SVC(**settings).fit(X, y)
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=0.02)


def test_one_against_the_rest_is_a_binary_svm_for_each_class():
    X, y = blobs(300, 4, 3)
    each = [svm.SVC(gamma=0.2).fit(X, y == c).decision_function(X) for c in range(3)]
    ours = SVC(gamma=0.2, multiclass="ovr").fit(X, y)
    np.testing.assert_allclose(ours.decision_function(X), np.column_stack(each), atol=0.01)


def test_unscaled_rows_are_solved_in_float64():
    X, y = blobs(400, 2, 2, spread=2)
    X[:, 0] += 1e5 * (np.arange(400) // 100)
    assert_as_libsvm(X, y, C=10, gamma=0.5)


def test_a_weight_of_three_is_the_row_three_times():
    X, y = blobs(100, 3, 2, spread=3)
    weighted = SVC(gamma=0.3).fit(X, y, np.where(np.arange(100) < 10, 3, 1))
    rows = [*range(100), *range(10), *range(10)]
    repeated = SVC(gamma=0.3).fit(X[rows], y[rows])
    np.testing.assert_array_equal(weighted.decision_function(X), repeated.decision_function(X))


def test_a_class_of_weight_zero_is_named():
    X, y = blobs(30)
    with pytest.raises(ValueError, match="class 'b' has zero weight"):
        SVC().fit(X, np.array(["a", "b", "c"])[y], sample_weight=y != 1)


def test_a_warm_start_reaches_the_cold_optimum():
    X, y = blobs(500, 4, 3, spread=2)
    dual, weights = Dual(X, y, "ovo"), np.ones(500)
    *_, warm = dual.path(weights, RbfKernel(0.1), [0.1, 1, 10])
    (cold,) = dual.path(weights, RbfKernel(0.1), [10])
    np.testing.assert_allclose(warm.machine.intercepts, cold.machine.intercepts, atol=0.01)
    assert warm.margin == pytest.approx(cold.margin, rel=1e-3)


def test_the_hard_margin_is_the_widest_street():
    X = np.array([[0, 0], [0, 5], [-3, 1], [2, 0], [2, 5], [6, 2]], float)
    fitted = SVC(kernel="linear", C=np.inf).fit(X, [0, 0, 0, 1, 1, 1])
    np.testing.assert_allclose([*fitted.coef_[0], *fitted.intercept_], [1, 0, -1], atol=1e-3)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_the_hard_margin_refuses_classes_that_overlap(kernel):
    X, y = blobs(200, 2, 2, spread=3)
    X[1] = X[0] if kernel == "rbf" else X[1]
    with pytest.raises(NotConvergedError, match="cannot be separated"):
        SVC(kernel=kernel, C=np.inf).fit(X, y)


def test_a_mirrored_kernel_gives_libsvms_model_on_any_number_of_cores():
    X, y = np.random.default_rng(0).normal(size=(1200, 150)), np.arange(1200) % 2
    assert_as_libsvm(X, y, C=1, gamma=0.01)
    with one_core():
        alone = SVC(gamma=0.01).fit(X, y)
    np.testing.assert_array_equal(alone.dual_coef_, SVC(gamma=0.01).fit(X, y).dual_coef_)


@pytest.mark.parametrize("rule", ["ovo", "ovr"])
def test_many_small_classes_take_memory_for_their_rows_and_not_for_padding(rule):
    X, y = blobs(600, 4, 200, spread=0.01)
    next(Dual(X[:9], np.arange(9) % 3, rule).path(np.ones(9), RbfKernel(1), [1]))
    tracemalloc.start()
    next(Dual(X, y, rule).path(np.ones(600), RbfKernel(1), [1]))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 200 * 600 * 200  # bytes for each row and class


def test_no_routine_returns_one_named_tuple_in_another_since_ctrl_c_would_crash_there():
    SVC().fit(*blobs(60))
    for routine in (rounds.begin, rounds.advance):
        assert routine.nopython_signatures
        for signature in routine.nopython_signatures:
            assert not any(isinstance(part, BaseNamedTuple) for part in signature.return_type)
