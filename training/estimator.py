"""The dual solver as a scikit-learn estimator."""

import logging
import math
import warnings
from functools import lru_cache
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils import check_random_state
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from ..compute.arrays import Array, Floats, Ints, Matrix, canonical, csr, dense, is_dense
from ..errors import InputError
from ..models.columns.encoding import Encoding
from ..models.columns.rows import Rows
from ..models.svm.kernels import LINEAR, Kernel, RbfKernel
from ..models.svm.machines import Linear, Machine, Rbf
from ..models.svm.multiclass import Rule, softmax
from ..models.svm.scorer import Scorer, without_overflow
from .assessment.calibration import fit_temperature
from .estimator_checks import UNSET, are_plainly_classes, check_parameters, is_clean_matrix
from .solvers.dual.hinge import TOLERANCE, Dual, DualFit
from .solvers.duplicates import distinct_rows

log = logging.getLogger(__name__)

_FOLDS = 5  # for probabilities, as in LIBSVM
_MATRIX = {"accept_sparse": "csr", "dtype": np.float64}
_identity = lru_cache(maxsize=4)(Encoding.identity)


def _has_probabilities(estimator: "SVC") -> bool:
    if estimator.probability in (False, UNSET):
        raise AttributeError("predict_proba is not available when probability=False")
    return True


class SVC(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """An exact support vector classifier, with the parameters of `sklearn.svm.SVC`.

    `kernel` is "rbf" or "linear", `C` may be infinite, and `cache_size` is in megabytes. With more
    than two classes, a class's score is its worst pair margin (`multiclass="ovo"`) or its margin
    against the rest ("ovr"), and the label is the class with the largest score.

    `probability=True` fits a softmax to the scores of five folds, which `random_state` draws.
    `max_iter` limits the steps of each two-class problem, and `verbose` logs how many were taken.
    `degree`, `coef0`, `shrinking` and `break_ties` are accepted, and change nothing.
    """

    __module__ = "svmserve"  # the name in pickles

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: str = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool = False,
        tol: float = TOLERANCE,
        cache_size: float = 1024,
        class_weight: dict[Any, float] | str | None = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: int | np.random.RandomState | None = None,
        multiclass: str = "ovo",
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state
        self.multiclass = multiclass

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        check_parameters(self)
        X, y, sample_weight = self._validate(X, y, sample_weight)
        self.classes_, labels = np.unique(y, return_inverse=True)
        weights = self._with_class_weights(sample_weight, y, labels)
        self.shape_fit_ = X.shape
        self._sparse = not is_dense(X)
        used = weights.nonzero()[0]
        if len(used) < len(labels):
            X = X[used]
            labels = labels[used]
            weights = weights[used]
            sample_weight = sample_weight[used]

        dual = self._new_learner(X, labels)
        kernel = self._kernel_for(X, sample_weight)
        fit = next(dual.path(weights, kernel, [float(self.C)]))
        self._report(fit)
        self._rule = dual.rule
        self._scorer = self._scorer_of(fit.machine)
        self._set_attributes(dual, fit, labels, weights, used)
        self._temperature = None
        if self.probability not in (False, UNSET):
            self._temperature = self._fit_temperature(dual, kernel, weights)
        return self

    def predict(self, X: Any) -> Array:
        rows = self._rows(X)
        return self.classes_[without_overflow(self._scorer.labels(rows))]

    def decision_function(self, X: Any) -> Floats:
        """(rows,) for two classes. Else (rows, classes), or a column an output for shape "ovo"."""
        rows = self._rows(X)
        if len(self.classes_) == 2:
            return self._scorer.margins(rows)[:, 0]
        if self.decision_function_shape == "ovo":
            return self._scorer.margins(rows)
        _, scores = self._scorer.decide(rows)
        return scores

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        """(rows, classes). The largest is always that of the class that `predict` gives."""
        rows = self._rows(X)
        if self._temperature is None:
            raise NotFittedError(
                "predict_proba is not available when fitted with probability=False"
            )
        labels, scores = self._scorer.decide(rows)
        without_overflow(labels)
        return softmax(scores, self._temperature)

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> Floats:
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self.predict_proba(X)))

    @property
    def coef_(self) -> Matrix:
        machine = self._scorer.machine
        if not isinstance(machine, Linear):
            raise AttributeError("coef_ is only available when using a linear kernel")
        weights = machine.weights.T
        weights.flags.writeable = False  # a change would not reach the scorer
        return self._like_input(weights)

    @property
    def support_vectors_(self) -> Matrix:
        """Made on demand, since the machine already holds them and they can be large."""
        vectors: Matrix = self._distinct_vectors[self._vector_indices]
        return vectors

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """Plain values and arrays only, which mean the same on any processor."""
        state = dict(vars(self))
        if "_scorer" in state:
            state["_machine"] = _as_plain(state.pop("_scorer").machine)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if "_machine" in state:
            self._scorer = self._scorer_of(_from_plain(self.__dict__.pop("_machine")))

    def _validate(self, X: Any, y: Any, sample_weight: Any) -> tuple[Any, Array, Floats]:
        is_clean = is_clean_matrix(X) and are_plainly_classes(y) and len(y) == len(X)
        X, y = validate_data(self, X, y, skip_check_array=is_clean, order="C", **_MATRIX)
        if not are_plainly_classes(y):
            check_classification_targets(y)
        if not is_dense(X):
            X = canonical(csr(X))
        if sample_weight is None:
            return X, y, np.ones(len(y))
        weights = _check_sample_weight(sample_weight, X, dtype=np.float64, ensure_non_negative=True)
        return X, y, weights

    def _rows(self, X: Any) -> Rows:
        check_is_fitted(self, "_scorer")
        X = validate_data(self, X, reset=False, skip_check_array=is_clean_matrix(X), **_MATRIX)
        if self._sparse:
            return Rows.from_sparse(csr(X))
        return Rows(dense(X))

    def _with_class_weights(self, sample_weight: Floats, y: Array, labels: Ints) -> Floats:
        if len(self.classes_) < 2:
            raise InputError("Training needs two or more classes, and got 1 class.")
        totals: Array = np.bincount(labels, sample_weight)
        self.class_weight_ = np.ones(len(totals))
        if self.class_weight is not None and totals.all():
            self.class_weight_ = compute_class_weight(
                self.class_weight, classes=self.classes_, y=y, sample_weight=sample_weight
            )
            totals = totals * self.class_weight_
        if not (totals > 0).all():
            label = self.classes_.tolist()[totals.argmin()]
            raise InputError(f"Every row of the class {label!r} has zero weight.")
        weights: Floats = sample_weight * self.class_weight_[labels]
        return weights

    def _new_learner(self, X: Matrix, labels: Ints) -> Dual:
        rule: Rule = "ovr"
        if len(self.classes_) == 2:
            rule = "binary"
        elif self.multiclass == "ovo":
            rule = "ovo"
        max_steps = None
        if self.max_iter != -1:
            max_steps = self.max_iter
        cache_bytes = int(self.cache_size * 2**20)
        return Dual(
            X, labels, rule, tolerance=self.tol, cache_bytes=cache_bytes, max_steps=max_steps
        )

    def _kernel_for(self, X: Matrix, sample_weight: Floats) -> Kernel:
        if self.kernel == "linear":
            return LINEAR
        if self.gamma == "auto":
            return RbfKernel(1 / X.shape[1])
        if self.gamma == "scale":
            return RbfKernel(_gamma_by_scale(X, sample_weight))
        return RbfKernel(float(self.gamma))

    def _report(self, fit: DualFit) -> None:
        if self.verbose:
            log.info("%d steps gave %d support vectors.", fit.steps.sum(), fit.support_vectors)
        if not fit.has_converged:
            message = f"The solver stopped early (max_iter={self.max_iter}): scale the columns."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        self.fit_status_ = int(not fit.has_converged)

    def _scorer_of(self, machine: Machine) -> Scorer:
        encoding = _identity(self.n_features_in_, self._sparse)
        classes = len(self.classes_)
        return Scorer(encoding=encoding, machine=machine, rule=self._rule, classes=classes)

    def _like_input(self, matrix: Floats) -> Matrix:
        """As in scikit-learn, a fit to sparse rows has sparse attributes."""
        if self._sparse:
            return csr(matrix)
        return matrix

    def _set_attributes(
        self, dual: Dual, fit: DualFit, labels: Ints, weights: Floats, used: Ints
    ) -> None:
        """scikit-learn's attributes, with each merged row's multiplier shared out again."""
        merged_weights = dual.merge(weights)
        vector_of_merged = np.full(len(merged_weights), -1)
        vector_of_merged[fit.support] = np.arange(len(fit.support))
        vector_of_row = vector_of_merged[dual.merged]
        support = (vector_of_row >= 0).nonzero()[0]
        support = support[labels[support].argsort(kind="stable")]
        shares = weights[support] / merged_weights[dual.merged[support]]

        self.support_ = used[support]
        self.n_support_ = np.bincount(labels[support], minlength=len(self.classes_))
        self.dual_coef_ = self._like_input(fit.coefficients[:, vector_of_row[support]] * shares)
        self.intercept_ = fit.machine.intercepts
        self.n_iter_ = fit.steps
        self._vector_indices = vector_of_row[support]
        if isinstance(fit.machine, Rbf):
            self._distinct_vectors = fit.machine.vectors
        else:
            self._distinct_vectors = dual.features[fit.support]

    def _fit_temperature(self, dual: Dual, kernel: Kernel, weights: Floats) -> float:
        """On out-of-fold scores. Identical rows share a fold, and a class's only row is in none."""
        labels = dual.problems.labels  # of the merged rows
        shuffled = check_random_state(self.random_state or 0).permutation(len(labels))
        by_class = shuffled[labels[shuffled].argsort(kind="stable")]
        folds = np.empty(len(labels), np.intp)
        folds[by_class] = np.arange(len(labels)) % _FOLDS
        has_company = np.bincount(labels)[labels] > 1

        rows = Rows.of(dual.features)
        scores = np.empty((len(labels), len(self.classes_)))
        _, scores[~has_company] = self._scorer.decide(rows[~has_company])
        for fold in np.unique(folds[has_company]):
            is_held_out = has_company & (folds == fold)
            fold_weights = np.where(is_held_out[dual.merged], 0.0, weights)
            fit = next(dual.path(fold_weights, kernel, [float(self.C)]))
            _, scores[is_held_out] = self._scorer_of(fit.machine).decide(rows[is_held_out])
        return fit_temperature(labels, scores, dual.merge(weights))


def _gamma_by_scale(X: Matrix, weights: Floats) -> float:
    """1 / (columns * X.var()), over merged rows so that a weight equals a repeated row exactly."""
    firsts, merged = distinct_rows(X)
    shares = np.bincount(merged, weights) / weights.sum()
    rows = X[firsts]
    mean = shares @ rows.mean(axis=1)
    if is_dense(rows):
        centred = rows - mean
        variance = float(shares @ (centred * centred).mean(axis=1))
    else:
        variance = float(shares @ (rows * rows).mean(axis=1) - mean**2)
    if variance <= 0:
        return 1.0
    gamma: float = 1 / (X.shape[1] * variance)
    if math.isinf(4 * gamma):
        raise InputError("The values are too small for gamma='scale': scale the columns.")
    return gamma


def _as_plain(machine: Machine) -> dict[str, Any]:
    if isinstance(machine, Linear):
        return {"weights": machine.weights, "intercepts": machine.intercepts}
    return {
        "vectors": machine.vectors,
        "coefficients": machine.coefficients,
        "groups": machine.groups,
        "intercepts": machine.intercepts,
        "gamma": machine.kernel.gamma,
    }


def _from_plain(fields: dict[str, Any]) -> Machine:
    if "weights" in fields:
        return Linear(fields["weights"], fields["intercepts"])
    return Rbf(
        vectors=fields["vectors"],
        coefficients=fields["coefficients"],
        groups=fields["groups"],
        intercepts=fields["intercepts"],
        kernel=RbfKernel(fields["gamma"]),
    )
