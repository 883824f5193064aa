"""The dual solver as a scikit-learn estimator."""

import math
from functools import lru_cache
from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from ..compute.arrays import Array, Floats, Ints, Matrix, canonical, csr, dense, is_dense
from ..errors import InputError
from ..models.columns.encoding import Encoding
from ..models.svm.kernels import LINEAR, RbfKernel
from ..models.svm.machines import Linear
from ..models.svm.multiclass import Rule
from ..models.svm.scorer import Scorer, without_overflow
from .solvers.dual.hinge import TOLERANCE, Dual, DualFit
from .solvers.duplicates import distinct_rows

_identity = lru_cache(maxsize=4)(Encoding.identity)
_WORDS = {
    "kernel": ("rbf", "linear"),
    "gamma": ("scale", "auto"),
    "class_weight": ("balanced",),
    "multiclass": ("ovo", "ovr"),
    "decision_function_shape": ("ovr", "ovo"),
}
_NUMBERS = ("C", "gamma", "tol", "cache_size")
_MATRIX = {"accept_sparse": "csr", "dtype": np.float64}


def _is_clean(X: Any) -> bool:
    """Whether `check_array`, which costs more than a small fit, would return X as it is."""
    is_matrix = type(X) is np.ndarray and X.ndim == 2 and X.dtype == np.float64 and X.flags.carray
    return is_matrix and 0 < X.size < 100_000 and np.count_nonzero(np.isfinite(X)) == X.size


def _are_classes(y: Any) -> bool:
    return type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "biuU"


class SVC(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """An exact support vector classifier, with the parameters of `sklearn.svm.SVC`.

    `kernel` is "rbf" or "linear", `C` may be infinite, and `cache_size` is in megabytes. With more
    than two classes, a class's score is its worst pair margin (`multiclass="ovo"`) or its margin
    against the rest ("ovr"), and the label is the class with the largest score.
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: str = "rbf",
        gamma: float | str = "scale",
        tol: float = TOLERANCE,
        cache_size: float = 1024,
        class_weight: dict[Any, float] | str | None = None,
        multiclass: str = "ovo",
        decision_function_shape: str = "ovr",
    ) -> None:
        self.C, self.kernel, self.gamma, self.tol = C, kernel, gamma, tol
        self.cache_size, self.class_weight, self.multiclass = cache_size, class_weight, multiclass
        self.decision_function_shape = decision_function_shape

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self._check_parameters()
        is_clean = _is_clean(X) and _are_classes(y) and len(y) == len(X)
        X, y = validate_data(self, X, y, skip_check_array=is_clean, order="C", **_MATRIX)
        if not _are_classes(y):
            check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        given = np.ones(len(y))
        if sample_weight is not None:
            given = _check_sample_weight(
                sample_weight, X, dtype=np.float64, ensure_non_negative=True
            )
        weights = self._with_class_weights(given, y, labels)
        if not is_dense(X):
            X = canonical(csr(X))
        used = weights.nonzero()[0]
        if len(used) < len(labels):
            X, labels, weights, given = X[used], labels[used], weights[used], given[used]

        count = len(self.classes_)
        rule: Rule = "binary" if count == 2 else "ovo" if self.multiclass == "ovo" else "ovr"
        dual = Dual(X, labels, rule, tolerance=self.tol, cache_bytes=int(self.cache_size * 2**20))
        kernel = RbfKernel(self._gamma_for(X, given)) if self.kernel == "rbf" else LINEAR
        fit = next(dual.path(weights, kernel, [float(self.C)]))
        self._scorer = Scorer(_identity(X.shape[1], not is_dense(X)), fit.machine, rule, count)
        self._describe(dual, fit, X, labels, weights)
        self.support_: Ints = used[self.support_]
        return self

    @property
    def support_vectors_(self) -> Matrix:
        """Made on demand, since the machine already holds them and they can be large."""
        vectors, order = self._vectors
        return vectors[order]

    def decision_function(self, X: Any) -> Floats:
        rows = self._rows(X)
        if len(self.classes_) == 2:
            return self._scorer.margins(rows)[:, 0]
        if self.decision_function_shape == "ovo":
            return self._scorer.margins(rows)
        return self._scorer.decide(rows)[1]

    def predict(self, X: Any) -> Array:
        rows = self._rows(X)
        return self.classes_[without_overflow(self._scorer.labels(rows))]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _check_parameters(self) -> None:
        """scikit-learn's own checks would cost a tenth of a small fit."""
        for name in (*_WORDS, *_NUMBERS):
            value, words = getattr(self, name), _WORDS.get(name, ())
            if isinstance(value, str):
                is_valid = value in words
            elif name in _NUMBERS and isinstance(value, Real):
                is_valid = float(value) > 0 and (name == "C" or math.isfinite(value))
            else:
                is_valid = name == "class_weight" and isinstance(value, dict | None)
            if not is_valid:
                other = "a positive number" if name in _NUMBERS else "a dict"
                allowed = [*map(repr, words), *[other] * (name in (*_NUMBERS, "class_weight"))]
                raise InputError(f"{name} must be {' or '.join(allowed)}, not {value!r}.")

    def _rows(self, X: Any) -> Matrix:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, skip_check_array=_is_clean(X), **_MATRIX)
        return csr(X) if self._scorer.encoding.schema.sparse_width else dense(X)

    def _with_class_weights(self, given: Floats, y: Array, labels: Ints) -> Floats:
        if len(self.classes_) < 2:
            raise InputError("Training needs two or more classes, and got 1 class.")
        totals: Array = np.bincount(labels, given)
        self.class_weight_ = np.ones(len(totals))
        if self.class_weight is not None and totals.all():
            self.class_weight_ = compute_class_weight(
                self.class_weight, classes=self.classes_, y=y, sample_weight=given
            )
            totals = totals * self.class_weight_
        if not (totals > 0).all():
            label = self.classes_.tolist()[totals.argmin()]
            raise InputError(f"Every row of the class {label!r} has zero weight.")
        weights: Floats = given * self.class_weight_[labels]
        return weights

    def _gamma_for(self, X: Matrix, weights: Floats) -> float:
        if not isinstance(self.gamma, str):
            return float(self.gamma)
        variance = 1.0
        if self.gamma == "scale":
            # Over merged rows, so that a weight and a repeated row give the very same gamma.
            firsts, merged = distinct_rows(X)
            shares, X = np.bincount(merged, weights) / weights.sum(), X[firsts]
            mean = shares @ X.mean(axis=1)
            X, mean = (X - mean, 0) if is_dense(X) else (X, mean)
            variance = shares @ (X * X).mean(axis=1) - mean**2
        return float(1 / (X.shape[1] * variance)) if variance > 0 else 1.0

    def _describe(self, dual: Dual, fit: DualFit, X: Matrix, labels: Ints, weights: Floats) -> None:
        """scikit-learn's attributes, with each merged row's multiplier shared out again."""
        place = np.full(len(dual.firsts), -1)
        place[fit.support] = np.arange(len(fit.support))
        support = (place[dual.merged] >= 0).nonzero()[0]
        self.support_ = support = support[labels[support].argsort(kind="stable")]
        merged = dual.merged[support]
        self._vectors: tuple[Matrix, Any] = (
            (X[support], slice(None))
            if isinstance(fit.machine, Linear)
            else (fit.machine.vectors, place[merged])
        )
        self.n_support_ = np.bincount(labels[support], minlength=len(self.classes_))
        shares = weights[support] / np.bincount(dual.merged, weights)[merged]
        self.dual_coef_ = fit.coefficients[:, place[merged]] * shares
        self.intercept_, self.n_iter_ = fit.machine.intercepts, fit.steps
        if isinstance(fit.machine, Linear):
            self.coef_ = fit.machine.weights.T
