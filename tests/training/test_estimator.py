import os
import pickle
import pickletools
import subprocess
import sys

import numpy as np
import pytest
from helpers import blobs
from scipy import sparse
from sklearn import svm
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from svmserve import SVC


@pytest.mark.parametrize(
    "wrong",
    [
        {"C": 0},
        {"gamma": np.inf},
        {"gamma": "big"},
        {"kernel": "poly"},
        {"max_iter": 1.5},
        {"class_weight": 1},
    ],
)
def test_a_bad_parameter_is_refused_by_name(wrong):
    with pytest.raises(ValueError, match=f"^{next(iter(wrong))} must be"):
        SVC(**wrong).fit(*blobs(30))


@parametrize_with_checks([SVC(), SVC(kernel="linear", probability=True)])
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)


def test_it_works_in_a_pipeline_and_a_grid_search_and_pickles():
    X, y = blobs(300, spread=0.5)
    search = GridSearchCV(make_pipeline(StandardScaler(), SVC()), {"svc__gamma": [1e4, 0.1]})
    assert search.fit(X, y).best_params_ == {"svc__gamma": 0.1}
    assert search.score(X, y) > 0.95
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(search)).predict(X), search.predict(X))


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_a_pickle_names_only_the_public_class_and_numpy(kernel):
    X, y = blobs(60)
    fitted = SVC(kernel=kernel, probability=True).fit(X, y)
    fitted.predict(X)
    names = {
        argument
        for opcode, argument, _ in pickletools.genops(pickle.dumps(fitted, protocol=3))
        if opcode.name == "GLOBAL"
    }
    assert {name for name in names if not name.startswith("numpy")} == {"svmserve SVC"}


def test_a_pickle_answers_the_same_with_another_vector_width(tmp_path):
    X, y = blobs(300)
    fitted = SVC().fit(X, y)
    expected = fitted.decision_function(X)
    code = """
import pickle, sys
from svmserve.compute import simd
simd.BYTES = 32
fitted, X = pickle.load(sys.stdin.buffer)
pickle.dump(fitted.decision_function(X), sys.stdout.buffer)
"""
    answer = subprocess.check_output(
        [sys.executable, "-c", code],
        input=pickle.dumps((fitted, X)),
        cwd=tmp_path,
        env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)},
    )
    np.testing.assert_allclose(pickle.loads(answer), expected, atol=1e-9)


def test_coef_is_absent_after_a_refit_to_rbf():
    fitted = SVC(kernel="linear").fit(*blobs(60))
    assert hasattr(fitted, "coef_")
    assert not hasattr(fitted.set_params(kernel="rbf").fit(*blobs(60)), "coef_")


def test_a_fit_to_sparse_rows_has_sparse_attributes_of_the_same_values():
    X, y = blobs(60)
    of_dense = SVC(kernel="linear").fit(X, y)
    of_sparse = SVC(kernel="linear").fit(sparse.csr_array(X), y)
    for name in ("coef_", "dual_coef_", "support_vectors_"):
        np.testing.assert_allclose(getattr(of_sparse, name).toarray(), getattr(of_dense, name))


@pytest.mark.parametrize("size", [1e160, 1e-160])
def test_values_beyond_float64s_squares_are_a_value_error(size):
    X, y = blobs(30)
    with pytest.raises(ValueError, match="scale the columns"):
        SVC().fit(X * size, y)


def test_it_takes_every_argument_of_scikit_learns():
    X, y = blobs(90)
    theirs = svm.SVC(random_state=0, shrinking=False, degree=2, break_ties=True).get_params()
    ours = SVC(**theirs).fit(X, y)
    np.testing.assert_array_equal(ours.predict(X), SVC().fit(X, y).predict(X))
    assert not hasattr(ours, "predict_proba")


@pytest.mark.parametrize("classes", [2, 4])
def test_probabilities_follow_the_labels_and_are_calibrated_on_new_rows(classes):
    X, y = blobs(2400, 4, classes, spread=2)
    fitted = SVC(C=100, probability=True, random_state=0).fit(X[:400], y[:400])
    probabilities = fitted.predict_proba(X[400:])
    np.testing.assert_array_equal(probabilities.argmax(axis=1), fitted.predict(X[400:]))
    assert probabilities.max(axis=1).mean() == pytest.approx(
        fitted.score(X[400:], y[400:]), abs=0.07
    )


def test_probabilities_allow_a_class_of_one_row():
    X, y = blobs(40, 3, 2)
    y[0] = 2
    np.testing.assert_allclose(SVC(probability=True).fit(X, y).predict_proba(X).sum(axis=1), 1)


def test_max_iter_stops_the_solver_with_a_warning():
    with pytest.warns(ConvergenceWarning, match="max_iter=3"):
        fitted = SVC(max_iter=3).fit(*blobs(200, spread=3))
    assert fitted.n_iter_.tolist() == [3, 3, 3]
