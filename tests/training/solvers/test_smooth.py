import numpy as np
import pytest
from helpers import blobs
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize

from svmserve.compute.linear_algebra import inverse_cholesky
from svmserve.models.svm.kernels import LINEAR, RbfKernel
from svmserve.training.solvers.landmarks import landmarks
from svmserve.training.solvers.smooth.learners import SmoothLinear, SmoothRbf


def rbf(rows, points):
    return np.exp(-0.3 * ((rows[:, None] - points) ** 2).sum(axis=2))


def objective(parameters, design, penalty, signs, weights):
    coefficients = parameters[:-1]
    margins = signs * (design @ coefficients + parameters[-1])
    losses = np.logaddexp(0, 2 - 2 * margins) ** 2 / 4
    return coefficients @ penalty @ coefficients / 2 + weights @ losses


@pytest.mark.parametrize("is_rbf", [False, True])
def test_each_output_reaches_the_optimum_of_its_own_problem(is_rbf):
    X, y = blobs(150, 3, 3)
    weights = np.random.default_rng(0).uniform(0, 2, 150)
    common = {"features": X, "labels": y, "classes": 3, "rule": "ovr"}
    if is_rbf:
        points = X[:12]
        *_, fit = SmoothRbf(**common, landmarks=points).path(weights, RbfKernel(0.3), [1, 4])
        problem = rbf(X, points), rbf(points, points)
        coefficients = fit.machine.coefficients
    else:
        *_, fit = SmoothLinear(**common).path(weights, LINEAR, [1, 4])
        problem = X, np.eye(3)
        coefficients = fit.machine.weights.T

    for output in range(3):
        arguments = (*problem, np.where(y == output, 1, -1), 4 * weights)
        found = np.append(coefficients[output], fit.machine.intercepts[output])
        best = minimize(objective, found * 0, arguments).fun
        assert objective(found, *arguments) == pytest.approx(best, rel=0.005)


@given(seed=st.integers(0, 10**6), size=st.integers(1, 150))
def test_the_inverse_cholesky_factor_whitens(seed, size):
    rows = np.random.default_rng(seed).normal(size=(size + 5, size))
    matrix = rows.T @ rows
    root = inverse_cholesky(matrix)
    np.testing.assert_allclose(root @ matrix @ root.T, np.eye(size), atol=1e-8)


def test_landmarks_are_distinct_and_follow_the_chances():
    X = np.random.default_rng(0).normal(size=(2000, 2))
    assert len(landmarks(X[np.arange(100) % 7], 20, rounds=3, seed=0)) == 7
    found = landmarks(X, 20, rounds=3, seed=0, chances=np.where(X[:, 0] > 0, 100.0, 1.0))
    assert len(np.unique(found, axis=0)) == 20
    assert np.count_nonzero(found[:, 0] > 0) > 15
