"""The dual solver as a scikit-learn estimator."""

import math
from functools import lru_cache
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from ..models.arrays import Array, Floats, Ints, Matrix, csr, dense, is_dense
from ..models.encoding import Encoding
from ..models.errors import InputError
from ..models.machines import Linear
from ..models.scorer import Scorer, without_overflow
from ..models.scores import Rule
from .dual import TOLERANCE, Dual, DualFit
from .duplicates import distinct_rows

_identity = lru_cache(maxsize=4)(Encoding.identity)


class SVC(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """An exact support vector classifier, with the parameters of `sklearn.svm.SVC`.

    `kernel` is "rbf" or "linear", `C` may be infinite, and `cache_size` is in megabytes. With more
    than two classes, a class's score is its worst pair margin (`multiclass="ovo"`) or its margin
    against the rest ("ovr"), and the label is the class with the largest score.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "C": [Interval(Real, 0, math.inf, closed="right")],
        "kernel": [StrOptions({"rbf", "linear"})],
        "gamma": [StrOptions({"scale", "auto"}), Interval(Real, 0, None, closed="neither")],
        "tol": [Interval(Real, 0, None, closed="neither")],
        "cache_size": [Interval(Real, 0, None, closed="neither")],
        "class_weight": [StrOptions({"balanced"}), dict, None],
        "multiclass": [StrOptions({"ovo", "ovr"})],
        "decision_function_shape": [StrOptions({"ovr", "ovo"})],
    }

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
        self._validate_params()
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64, order="C")
        if y.dtype.kind not in "biuU":  # the check costs more than a small fit
            check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        given = _check_sample_weight(sample_weight, X, dtype=np.float64, ensure_non_negative=True)
        weights = self._with_class_weights(given, y, labels)
        if not is_dense(X):
            X = csr(X, copy=True)
            X.sum_duplicates()
        used = np.flatnonzero(weights)
        if len(used) < len(labels):
            X, labels, weights, given = X[used], labels[used], weights[used], given[used]

        count = len(self.classes_)
        rule: Rule = "binary" if count == 2 else "ovo" if self.multiclass == "ovo" else "ovr"
        dual = Dual(X, labels, rule, tolerance=self.tol, cache_bytes=int(self.cache_size * 2**20))
        gamma = self._gamma_for(X, given) if self.kernel == "rbf" else None
        fit = next(dual.path(weights, gamma, [float(self.C)]))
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

    def _rows(self, X: Any) -> Matrix:
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=False)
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
        merged, coefficients = dual.coefficients(fit.beta)
        place = np.full(len(dual.firsts), -1)
        place[merged] = np.arange(len(merged))
        support = np.flatnonzero(place[dual.merged] >= 0)
        self.support_ = support = support[np.argsort(labels[support], kind="stable")]
        shares = weights[support] / np.bincount(dual.merged, weights)[dual.merged[support]]
        self._vectors: tuple[Matrix, Any] = (
            (X[support], slice(None))
            if isinstance(fit.machine, Linear)
            else (fit.machine.vectors, place[dual.merged[support]])
        )
        self.n_support_ = np.bincount(labels[support], minlength=len(self.classes_))
        self.dual_coef_ = coefficients[:, place[dual.merged[support]]] * shares
        self.intercept_, self.n_iter_ = fit.machine.intercepts, fit.steps
        if isinstance(fit.machine, Linear):
            self.coef_ = fit.machine.weights.T
