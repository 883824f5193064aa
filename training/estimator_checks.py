"""Checks of `SVC`'s parameters and inputs. scikit-learn's own would cost more than a small fit."""

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError

UNSET = "deprecated"  # what scikit-learn 1.9 has for probability=False

_SMALL_CELLS = 100_000  # past this, scikit-learn's check is no noticeable share of a fit


class _Allowed(NamedTuple):
    description: str
    words: tuple[str, ...] = ()
    accepts_other: Callable[[Any], bool] = lambda _: False


def _is_positive(value: Any) -> bool:
    return isinstance(value, Real) and float(value) > 0


def _is_positive_and_finite(value: Any) -> bool:
    return _is_positive(value) and math.isfinite(value)


def _is_step_limit(value: Any) -> bool:
    return isinstance(value, Integral) and int(value) >= -1


def _is_flag(value: Any) -> bool:
    return isinstance(value, bool | np.bool_)


def _is_dict_or_none(value: Any) -> bool:
    return value is None or isinstance(value, dict)


_PARAMETERS = {
    "C": _Allowed("a positive number", accepts_other=_is_positive),
    "kernel": _Allowed("'rbf' or 'linear'", ("rbf", "linear")),
    "gamma": _Allowed(
        "'scale' or 'auto' or a positive number", ("scale", "auto"), _is_positive_and_finite
    ),
    "probability": _Allowed("True or False", (UNSET,), _is_flag),
    "tol": _Allowed("a positive number", accepts_other=_is_positive_and_finite),
    "cache_size": _Allowed("a positive number", accepts_other=_is_positive_and_finite),
    "class_weight": _Allowed("'balanced' or a dict", ("balanced",), _is_dict_or_none),
    "max_iter": _Allowed("a whole number, or -1 for no limit", accepts_other=_is_step_limit),
    "decision_function_shape": _Allowed("'ovr' or 'ovo'", ("ovr", "ovo")),
    "break_ties": _Allowed("True or False", accepts_other=_is_flag),
    "multiclass": _Allowed("'ovo' or 'ovr'", ("ovo", "ovr")),
}


def check_parameters(estimator: Any) -> None:
    for name, allowed in _PARAMETERS.items():
        value = getattr(estimator, name)
        if isinstance(value, str):
            is_valid = value in allowed.words
        else:
            is_valid = allowed.accepts_other(value)
        if not is_valid:
            raise InputError(f"{name} must be {allowed.description}, not {value!r}.")


def is_clean_matrix(X: Any) -> bool:
    """Whether X is small, and `check_array` would return it as it is."""
    if type(X) is not np.ndarray or not 0 < X.size < _SMALL_CELLS:
        return False
    is_matrix = X.ndim == 2 and X.dtype == np.float64 and X.flags.carray
    return bool(is_matrix and np.count_nonzero(np.isfinite(X)) == X.size)


def are_plainly_classes(y: Any) -> bool:
    """Whether y is a vector of booleans, integers or strings."""
    return type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "biuU"
