"""LIBLINEAR, in worker processes: it ignores Ctrl-C, and its threads would share one generator."""

import multiprocessing
import threading
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..models.arrays import Array, Floats, Matrix, narrow_indices
from ..models.threads import checkpoint, cores
from .learner import not_converged

_MAX_ITERATIONS = 2000
_QUICK_CELLS = 300_000  # a smaller job is over before a process could start
_GENERATOR = threading.Lock()


def fit_each(
    features: Matrix, targets: Sequence[tuple[Array, Floats]], cost: float, joint: bool
) -> Floats:
    """Fit each (labels, weights). The result is (features and an intercept, outputs)."""
    if not joint and features.size * len(targets) < _QUICK_CELLS:
        with _GENERATOR:
            return np.hstack([_fit(features, *target, cost, joint) for target in targets])
    from joblib import Parallel, delayed

    # Crammer-Singer ignores max_iter, so only the clock can bound it.
    cells = features.size * (1 + int(targets[0][0].max()))
    patience = 10 + cells / 2e5 if joint else None
    # One job would run in this process, where it could not be ended.
    parallel = Parallel(max(2, cores()), backend="loky", timeout=patience, return_as="generator")
    found = []
    try:
        for w in parallel(delayed(_fit)(features, *target, cost, joint) for target in targets):
            checkpoint()
            found.append(w)
    except (TimeoutError, multiprocessing.TimeoutError):
        raise not_converged(cost) from None
    return np.hstack(found)


def _fit(features: Matrix, labels: Array, weights: Floats, cost: float, joint: bool) -> Any:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import LinearSVC

    used = np.flatnonzero(weights)
    features = narrow_indices(features[used])
    settings = {"multi_class": "crammer_singer", "tol": 1e-2} if joint else {"tol": 1e-3}
    svm = LinearSVC(C=cost, max_iter=_MAX_ITERATIONS, random_state=0, **settings)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        svm.fit(features, labels[used], weights[used])
        if not joint and svm.n_iter_ >= _MAX_ITERATIONS:
            svm.set_params(dual=False).fit(features, labels[used], weights[used])
            if svm.n_iter_ >= _MAX_ITERATIONS:
                raise not_converged(cost)
    return np.vstack([svm.coef_.T, svm.intercept_])
