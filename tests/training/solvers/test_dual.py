import pickle

import numpy as np
import pytest
from helpers import blobs
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn import svm
from sklearn.metrics.pairwise import linear_kernel, rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from svmserve import SVC
from svmserve.compute.threads import one_core
from svmserve.errors import NotConvergedError
from svmserve.models.svm.kernels import LINEAR, RbfKernel
from svmserve.training.solvers.dual.hinge import Dual
from svmserve.training.solvers.linear.squared_hinge import SquaredHinge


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


def test_a_mirrored_kernel_gives_libsvms_model_on_any_number_of_cores():
    X, y = np.random.default_rng(0).normal(size=(1200, 150)), np.arange(1200) % 2
    assert_as_libsvm(X, y, C=1, gamma=0.01)
    with one_core():
        alone = SVC(gamma=0.01).fit(X, y)
    np.testing.assert_array_equal(alone.dual_coef_, SVC(gamma=0.01).fit(X, y).dual_coef_)


@pytest.mark.parametrize(
    "wrong", [{"C": 0}, {"gamma": np.inf}, {"gamma": "big"}, {"kernel": None}, {"class_weight": 1}]
)
def test_a_bad_parameter_is_refused_by_name(wrong):
    with pytest.raises(ValueError, match=f"^{next(iter(wrong))} must be"):
        SVC(**wrong).fit(*blobs(30))


@parametrize_with_checks([SVC(), SVC(kernel="linear")])
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)


def test_it_works_in_a_pipeline_and_a_grid_search_and_pickles():
    X, y = blobs(300, spread=0.5)
    search = GridSearchCV(make_pipeline(StandardScaler(), SVC()), {"svc__gamma": [1e4, 0.1]})
    assert search.fit(X, y).best_params_ == {"svc__gamma": 0.1}
    assert search.score(X, y) > 0.95
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(search)).predict(X), search.predict(X))
