"""Crammer and Singer's joint loss, on LIBLINEAR.

It runs in a worker process, since it ignores both Ctrl-C and its own limit of iterations.
"""

import multiprocessing
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from joblib import Parallel, delayed

from ....compute.arrays import Floats, Ints, Matrix, narrow_indices
from ....compute.threads import checkpoint
from ....models.svm.kernels import Kernel
from ....models.svm.machines import Linear
from ....models.svm.multiclass import Rule
from ..learner import Fit, margin_width, not_converged

_TOLERANCE = 0.01


@dataclass
class CrammerSinger:
    """A `Learner`."""

    features: Matrix
    labels: Ints
    rule: Rule
    on_threads = False

    def path(self, weights: Floats, kernel: Kernel, costs: Sequence[float]) -> Iterator[Fit]:
        used = np.flatnonzero(weights)
        features, labels = narrow_indices(self.features[used]), self.labels[used]
        patience = 10 + features.size * (1 + labels.max()) / 2e5
        # With one job, joblib would run it in this process, where it could not be ended.
        parallel = Parallel(2, backend="loky", timeout=patience)
        for cost in costs:
            checkpoint()
            try:
                (fit,) = parallel([delayed(_fit)(features, labels, weights[used], cost)])
            except (TimeoutError, multiprocessing.TimeoutError):
                raise not_converged(cost) from None
            yield fit


def _fit(features: Matrix, labels: Ints, weights: Floats, cost: float) -> Fit:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import LinearSVC

    svm = LinearSVC(C=cost, multi_class="crammer_singer", tol=_TOLERANCE, random_state=0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        svm.fit(features, labels, weights)
    scores = svm.decision_function(features)
    scores = np.outer(scores, [-0.5, 0.5]) if scores.ndim == 1 else scores
    own = scores[np.arange(len(scores)), labels, None]
    is_support = (scores > own - 1 - _TOLERANCE).sum(axis=1) > 1
    machine = Linear(np.ascontiguousarray(svm.coef_.T), svm.intercept_)
    return Fit(machine, int(is_support.sum()), margin_width((svm.coef_**2).sum(axis=1)))
