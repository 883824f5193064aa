"""The scikit-learn steps that can be converted: they impute, one-hot encode, or are affine."""

from typing import Any, NamedTuple, NoReturn

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA, FastICA
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    MinMaxScaler,
    OneHotEncoder,
    RobustScaler,
    StandardScaler,
)
from sklearn.svm import SVC, LinearSVC, NuSVC

from ...errors import InputError
from ...models.columns.schema import is_blank

_SCALERS = (StandardScaler, MinMaxScaler, MaxAbsScaler, RobustScaler)

# For each column at some point of a pipeline, the input column that it still is, or else None.
Origins = list[int | None]


def split(estimator: Any) -> tuple[list[Any], Any]:
    """The steps before the SVM, and the SVM."""
    estimator = getattr(estimator, "best_estimator_", estimator)
    if type(estimator) is Pipeline:
        *before, last = (step for _, step in estimator.steps)
        more, svm = split(last)
        return [step for step in before if step not in (None, "passthrough")] + more, svm
    if type(estimator) not in (SVC, NuSVC, LinearSVC):
        _refuse(estimator, "it is not an SVC, NuSVC or LinearSVC")
    if not hasattr(estimator, "classes_"):
        _refuse(estimator, "it has not been fitted")
    if (kernel := getattr(estimator, "kernel", "linear")) not in ("linear", "rbf"):
        _refuse(estimator, f"its kernel is {kernel!r}, not linear or rbf")
    if getattr(estimator, "break_ties", False) and len(estimator.classes_) > 2:
        _refuse(estimator, "it has break_ties=True")
    return [], estimator


class Categories(NamedTuple):
    values: list[Any]
    # scikit-learn tells None from NaN, and this is the one that it was fitted on.
    blank: Any = np.nan


def find_categories(steps: list[Any], width: int) -> dict[int, Categories]:
    """Each input column that is one-hot encoded.

    Each encoder is also set to accept unknown values, as every model here does.
    """
    found: dict[int, Categories] = {}
    imputes_none: set[int | None] = set()

    def follow(step: Any, origins: Origins) -> Origins:
        kind = type(step)
        if step in (None, "passthrough") or (kind is FunctionTransformer and step.func is None):
            return origins
        if kind is Pipeline:
            for _, inner in step.steps:
                origins = follow(inner, origins)
            return origins
        if kind is ColumnTransformer:
            inputs = step._transformer_to_input_indices
            used = [(name, part) for name, part, _ in step.transformers_ if part != "drop"]
            parts = [
                follow(part, [origins[at] for at in inputs[n]]) for n, part in used if inputs[n]
            ]
            return [origin for part in parts for origin in part]
        if kind is SimpleImputer:
            if step.add_indicator or not is_blank(step.missing_values):
                _refuse(step, "it adds indicators, or takes a value other than NaN as missing")
            imputes_none.update(origins if step.missing_values is None else ())
            return [o for o, fill in zip(origins, step.statistics_, strict=True) if fill == fill]
        if kind is OneHotEncoder:
            for origin, values in zip(origins, step.categories_, strict=True):
                if origin is None:
                    _refuse(step, "it reads a column that an earlier step has changed")
                blanks = [value for value in values if is_blank(value)]
                if len(blanks) > 1 or len(blanks) == len(values):
                    _refuse(step, "a column has only blanks, or has both None and NaN")
                # A float32 stays one, so that 0.1 is spelt 0.1.
                known = list(values) if values.dtype.kind == "f" else values.tolist()
                blank = None if origin in imputes_none else blanks[0] if blanks else np.nan
                found[origin] = Categories([v for v in known if not is_blank(v)], blank)
            step.handle_unknown = step.handle_unknown.replace("error", "ignore")
            return [None] * len(step.get_feature_names_out())
        if getattr(step, "clip", False):
            _refuse(step, "it has clip=True")
        if kind not in (*_SCALERS, PCA, FastICA):
            _refuse(step, "it is not an imputer, scaler, OneHotEncoder, PCA or FastICA")
        return [None] * (len(origins) if kind in _SCALERS else len(step.components_))

    origins: Origins = list(range(width))
    for step in steps:
        origins = follow(step, origins)
    return found


def keeps_zeros(step: Any) -> bool:
    """Whether a step only rescales, so that sparse rows stay sparse."""
    centres = getattr(step, "with_mean", False) or getattr(step, "with_centering", False)
    return type(step) in (StandardScaler, MaxAbsScaler, RobustScaler) and not centres


def _refuse(step: Any, reason: str) -> NoReturn:
    raise InputError(f"{type(step).__name__} cannot be converted: {reason}.")
