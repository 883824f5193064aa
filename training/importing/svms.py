"""The last step of a pipeline, as a machine and the rule that turns its outputs into labels."""

from typing import Any

import numpy as np

from ...compute.arrays import csr, dense, is_dense
from ...models.svm.kernels import RbfKernel
from ...models.svm.machines import Linear, Machine, Rbf
from ...models.svm.multiclass import Rule
from .steps import refuse
from .unpickling import SVMS

# LIBSVM gives a margin of exactly 0 to the second class, and svmserve gives it to the first.
_TIE_BREAKER = 1e-305


def check_svm(svm: Any) -> None:
    if type(svm) not in SVMS and not _is_svmserves(svm):
        refuse(svm, "it is not an SVC, NuSVC or LinearSVC")
    if not hasattr(svm, "classes_"):
        refuse(svm, "it has not been fitted")
    if _is_svmserves(svm):
        return
    kernel = getattr(svm, "kernel", "linear")
    if kernel not in ("linear", "rbf"):
        refuse(svm, f"its kernel is {kernel!r}, not linear or rbf")
    if getattr(svm, "break_ties", False) and len(svm.classes_) > 2:
        refuse(svm, "it has break_ties=True")


def has_support_vectors(svm: Any) -> bool:
    """A LinearSVC keeps none."""
    return hasattr(svm, "support_")


def name_of(svm: Any) -> str:
    if _is_svmserves(svm):
        return "svmserve's SVC"
    return f"scikit-learn's {type(svm).__name__}"


def rule_of(svm: Any) -> Rule:
    if _is_svmserves(svm):
        rule: Rule = svm._scorer.rule
        return rule
    if len(svm.classes_) == 2:
        return "binary"
    if has_support_vectors(svm):
        return "vote"
    return "ovr"


def machine_of(svm: Any) -> Machine:
    if _is_svmserves(svm):
        machine: Machine = svm._scorer.machine
        return machine
    intercepts = np.asarray(svm.intercept_, np.float64)
    if getattr(svm, "kernel", "linear") == "linear":
        weights = dense(svm.coef_).T.astype(np.float64)
        # With fit_intercept=False, the intercept is a single 0.
        return Linear(weights, np.broadcast_to(intercepts, weights.shape[1]).copy())
    groups = svm.n_support_.astype(np.intp)
    if len(groups) == 2:
        groups = groups.sum(keepdims=True)
        intercepts = intercepts + _TIE_BREAKER
    vectors = svm.support_vectors_
    if not is_dense(vectors):
        vectors = csr(vectors)
    return Rbf(
        vectors=vectors,
        coefficients=dense(svm.dual_coef_),
        groups=groups,
        intercepts=intercepts,
        kernel=RbfKernel(float(svm._gamma)),
    )


def _is_svmserves(svm: Any) -> bool:
    """By name, since importing the class would load the solver."""
    return type(svm).__module__ == "svmserve"
