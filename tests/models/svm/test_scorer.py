import os
import subprocess
import sys
import tracemalloc
import weakref
from dataclasses import replace

import numpy as np
import pytest
from helpers import blobs, people
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.svm import SVC

import svmserve
from svmserve.models.columns.encoding import Encoding
from svmserve.models.columns.rows import Rows
from svmserve.models.svm.expansion import Expansion
from svmserve.models.svm.kernel_blocks import KernelTo
from svmserve.models.svm.kernels import RbfKernel
from svmserve.models.svm.machines import Rbf
from svmserve.models.svm.scorer import Scorer

problems = st.fixed_dictionaries(
    {
        "seed": st.integers(0, 10**6),
        "columns": st.sampled_from([1, 2, 7, 70]),
        "classes": st.sampled_from([2, 3, 6]),
        "C": st.sampled_from([0.01, 1, 2048]),
        "gamma": st.sampled_from([1e-3, 0.1, 30]),
    }
)


def fitted(seed, columns, classes, C, gamma, rule="ovo"):
    """scikit-learn's SVM, our scorer for it, and rows to score."""
    X, y = blobs(1200, columns, classes, seed, spread=1.5)
    svm = SVC(C=C, gamma=gamma, decision_function_shape="ovo").fit(X[:200], y[:200])
    groups = svm.n_support_ if classes > 2 else np.array([len(svm.support_)])
    machine = Rbf(
        vectors=svm.support_vectors_,
        coefficients=svm.dual_coef_,
        groups=groups,
        intercepts=svm.intercept_,
        kernel=RbfKernel(gamma),
    )
    encoding = Encoding.identity(columns)
    rule = rule if classes > 2 else "binary"
    return (
        svm,
        Scorer(encoding=encoding, machine=machine, rule=rule, classes=classes),
        Rows(X[200:]),
    )


@given(problems)
def test_margins_are_scikit_learns(problem):
    svm, scorer, rows = fitted(**problem)
    expected = svm.decision_function(rows.cells).reshape(len(rows), -1)
    np.testing.assert_allclose(scorer.margins(rows), expected, rtol=0, atol=1e-6)


@given(problems)
def test_float32_stays_within_its_bound_and_gives_the_float64_labels(problem):
    _, scorer, rows = fitted(**problem)
    quick, bounds = Expansion(scorer.machine, np.float32).evaluate(rows.cells)
    assert (np.abs(quick - scorer.margins(rows)).max(axis=1) <= bounds).all()
    np.testing.assert_array_equal(scorer.labels(rows), scorer.decide(rows)[1].argmax(axis=1))


@given(problems)
def test_the_vote_rule_gives_libsvms_labels(problem):
    svm, scorer, rows = fitted(**problem, rule="vote")
    decided = np.abs(scorer.margins(rows)).min(axis=1) > 1e-9
    np.testing.assert_array_equal(scorer.labels(rows)[decided], svm.predict(rows.cells)[decided])


@given(problems, st.integers(1, 70))
def test_a_rows_answer_does_not_depend_on_its_batch(problem, size):
    _, scorer, rows = fitted(**problem)
    labels, scores = scorer.labels(rows), scorer.decide(rows)[1]
    np.testing.assert_array_equal(scorer.labels(rows[5 : 5 + size]), labels[5 : 5 + size])
    np.testing.assert_array_equal(scorer.decide(rows[5 : 5 + size])[1], scores[5 : 5 + size])


def test_labels_are_exact_a_hair_from_the_boundary():
    _, scorer, rows = fitted(0, 7, 2, 2048, 0.1)
    sides = scorer.labels(rows)
    low, high = rows.cells[sides == 0][:300], rows.cells[sides == 1][:300]
    for _ in range(30):
        middle = (low + high) / 2
        is_high = scorer.margins(Rows(middle)) > 0
        low, high = np.where(is_high, low, middle), np.where(is_high, middle, high)
    assert (scorer.labels(Rows(low)) == 0).all() and (scorer.labels(Rows(high)) == 1).all()


def test_single_rows_go_without_a_precision_that_leaves_them_in_doubt():
    _, scorer, rows = fitted(0, 7, 2, 1, 0.1)
    machine = scorer.machine
    # Each vector gets a twin that cancels it, with a weight that float32 cannot carry.
    heavy = np.full_like(machine.coefficients, 1e6)
    cancelling = replace(
        machine,
        vectors=np.vstack([machine.vectors, machine.vectors]),
        coefficients=np.hstack([machine.coefficients + heavy, -heavy]),
        groups=2 * machine.groups,
    )
    doubting = replace(scorer, machine=cancelling)
    labels = [doubting.labels(rows[at : at + 1])[0] for at in range(100)]
    np.testing.assert_array_equal(labels, scorer.labels(rows[:100]))
    assert doubting._rough_passes[0].sits_out()
    assert not scorer._rough_passes[0].sits_out()


def test_badly_scaled_rows_keep_their_digits():
    rng = np.random.default_rng(0)
    vectors = np.column_stack([rng.uniform(0, 1e8, 100), rng.normal(size=100)])
    rows, weights = vectors + rng.normal(0, 0.5, vectors.shape), rng.normal(size=(1, 100))
    machine = Rbf(
        vectors=vectors,
        coefficients=weights,
        groups=np.array([100]),
        intercepts=np.zeros(1),
        kernel=RbfKernel(0.5),
    )
    expected = np.exp(-0.5 * cdist(rows, vectors, "sqeuclidean")) @ weights.T
    margins, _ = Expansion(machine, np.float64).evaluate(rows)
    np.testing.assert_allclose(margins, expected, rtol=0, atol=1e-6)


@pytest.mark.parametrize(("width", "density"), [(5, 1.0), (200, 0.05), (3000, 0.01)])
def test_the_kernel_is_the_formula_on_every_layout(width, density):
    rows = sparse.random_array((700, width), density=density, format="csr", rng=0)
    expected = np.exp(-0.3 * cdist(rows[:9].toarray(), rows.toarray(), "sqeuclidean"))
    np.testing.assert_allclose(KernelTo(rows, 0.3)(rows[:9]), expected, rtol=1e-12)


@pytest.mark.parametrize("options", [{}, {"pca": 3, "whiten": True}, {"scale": "minmax"}])
def test_a_folded_linear_model_equals_its_encoding_and_weights(options):
    model = svmserve.train(people(), kernel="linear", C=1, **options).model
    rows = Rows(np.array([[30, 4e4, 0], [np.nan, 9e4, 2], [70, 1e4, -1], [50, 5e4, np.nan]]))
    expected = model.encoding.encode(rows) @ model.machine.weights + model.machine.intercepts
    np.testing.assert_allclose(model.scorer.margins(rows), expected, atol=1e-12)


def test_a_scorer_is_freed_without_waiting_for_the_garbage_collector():
    _, scorer, rows = fitted(0, 7, 2, 1, 0.1)
    scorer.warm(rows[:1])
    reference = weakref.ref(scorer)
    del scorer
    assert reference() is None


def test_memory_does_not_grow_with_rows_times_vectors():
    _, scorer, rows = fitted(0, 7, 6, 1, 30)
    rows = Rows(np.tile(rows.cells, (100, 1)))
    scorer.labels(rows[:5000])
    tracemalloc.start()
    scorer.labels(rows)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 10e6  # the kernel matrix would take 160 MB


def test_a_processor_without_wide_vectors_gives_the_same_answers(tmp_path):
    code = """
import numpy as np
from svmserve.models.svm.kernels import RbfKernel
from svmserve.models.svm.machines import Rbf
from svmserve.models.svm.expansion import Expansion
from svmserve.compute.simd import BYTES
X = np.random.default_rng(0).normal(size=(50, 3))
parts = {"groups": np.array([50]), "intercepts": np.ones(1), "kernel": RbfKernel(1.0)}
margins, _ = Expansion(Rbf(vectors=X, coefficients=X.T[:1], **parts), float).evaluate(X)
expected = np.exp(-((X[:, None] - X) ** 2).sum(axis=2)) @ X[:, :1] + 1
print(BYTES, np.abs(margins - expected).max() < 1e-12)
"""
    env = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    found = subprocess.check_output([sys.executable, "-c", code], env=env, cwd=tmp_path, text=True)
    assert found == "64 True\n"


@pytest.mark.parametrize("options", [{"kernel": "linear"}, {"gamma": 0.3}])
def test_sparse_rows_give_the_same_scores_in_tiles(options):
    X = sparse.random_array((301, 2000), density=0.002, format="csr", rng=0)
    model = svmserve.train(X, np.arange(301) % 3, C=1, **options)
    whole = model.decision_scores(X)
    model.model.scorer.tile = 64
    np.testing.assert_array_equal(model.decision_scores(X), whole)
    np.testing.assert_array_equal(model.predict(X), whole.argmax(axis=1))


@pytest.mark.parametrize("options", [{"kernel": "linear"}, {"gamma": 0.3}])
def test_a_repeated_index_counts_as_its_sum_and_stays_as_it_was(options):
    X, y = sparse.random_array((60, 2000), density=0.01, format="csr", rng=0), np.arange(60) % 2
    parts = (X.data.repeat(2) / 2, X.indices.repeat(2), 2 * X.indptr)
    halves, model = sparse.csr_array(parts, X.shape), svmserve.train(X, y, C=1, **options)
    estimator = svmserve.SVC(**options).fit(halves, y)
    for answer in (model.decision_scores, estimator.decision_function):
        np.testing.assert_allclose(answer(halves), answer(X), atol=1e-12)
    assert model.explain(halves)["contributions"] == model.explain(X)["contributions"]
    assert halves.nnz == 2 * X.nnz
