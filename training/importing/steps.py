"""The scikit-learn steps that can be converted: imputers, encoders, vectorizers, affine maps."""

from typing import Any, NamedTuple, NoReturn, TypeAlias

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    OneHotEncoder,
    RobustScaler,
    StandardScaler,
)

from ...errors import InputError
from ...models.columns.spelling import is_blank
from .unpickling import PROJECTIONS, SCALERS, VECTORIZERS, Placeholder
from .upgrading import upgrade
from .vectorizers import Vectorizer, why_not_convertible

# For each column at some point of a pipeline, the input column that it still is, or else None.
Origins: TypeAlias = list[int | None]


class Categories(NamedTuple):
    values: list[Any]
    blank: Any = np.nan  # scikit-learn tells None from NaN, and this is the one it was fitted on


def split(estimator: Any) -> tuple[list[Any], Any]:
    """The steps before the last, and the last. Of a search, the best estimator is taken."""
    estimator = getattr(estimator, "best_estimator_", estimator)
    upgrade(estimator)
    if type(estimator) is not Pipeline:
        return [], estimator
    *before, last = (step for _, step in estimator.steps)
    steps = [step for step in before if step not in (None, "passthrough")]
    inner_steps, svm = split(last)
    return steps + inner_steps, svm


def find_kinds(
    steps: list[Any], width: int
) -> tuple[dict[int, Categories], dict[int, list[Vectorizer]]]:
    """The input columns that are categories and texts. A step that cannot be converted is refused.

    Each encoder is also set to accept unknown values, as every model here does.
    """
    tracer = _Tracer()
    tracer.follow_all(steps, list(range(width)))
    return tracer.categories, tracer.texts


def keeps_zeros(step: Any) -> bool:
    """Whether a step only rescales, so that sparse rows stay sparse."""
    centres = getattr(step, "with_mean", False) or getattr(step, "with_centering", False)
    return type(step) in (StandardScaler, MaxAbsScaler, RobustScaler) and not centres


def refuse(step: Any, reason: str) -> NoReturn:
    raise InputError(f"{type(step).__name__} cannot be converted: {reason}.")


class _Tracer:
    """Follows the input columns through the steps. Each method returns its step's `Origins`."""

    def __init__(self) -> None:
        self.categories: dict[int, Categories] = {}
        self.texts: dict[int, list[Vectorizer]] = {}
        self._last_counts: tuple[Vectorizer, Origins] | None = None  # and its outputs
        self._blank_as_none: set[int | None] = set()

    def follow_all(self, steps: list[Any], origins: Origins) -> Origins:
        for step in steps:
            origins = self._follow(step, origins)
        return origins

    def _follow(self, step: Any, origins: Origins) -> Origins:
        kind = type(step)
        if step in (None, "passthrough") or (kind is FunctionTransformer and step.func is None):
            return origins
        if kind is Pipeline:
            return self.follow_all([inner for _, inner in step.steps], origins)
        if kind is ColumnTransformer:
            return self._follow_parts(step, origins)
        if kind is FeatureUnion:
            parts = [part for _, part in step.transformer_list if part != "drop"]
            return [origin for part in parts for origin in self._follow(part, origins)]
        if kind in VECTORIZERS:
            return self._follow_vectorizer(step, origins)
        if kind is TfidfTransformer:
            return self._follow_weigher(step, origins)
        if kind is SimpleImputer:
            return self._follow_imputer(step, origins)
        if kind is OneHotEncoder:
            return self._follow_encoder(step, origins)
        if kind in PROJECTIONS:
            return [None] * len(step.components_)
        if kind not in SCALERS:
            refuse(step, "it is not an imputer, scaler, OneHotEncoder, vectorizer or projection")
        if getattr(step, "clip", False):
            refuse(step, "it has clip=True")
        return [None] * len(origins)

    def _follow_parts(self, step: Any, origins: Origins) -> Origins:
        outputs = []
        for name, part, _ in step.transformers_:
            inputs = [origins[at] for at in step._transformer_to_input_indices[name]]
            if part != "drop" and inputs:
                outputs += self._follow(part, inputs)
        return outputs

    def _follow_vectorizer(self, step: Any, origins: Origins) -> Origins:
        reason = why_not_convertible(step)
        if reason:
            refuse(step, reason)
        if len(origins) != 1 or origins[0] is None:
            refuse(step, "it reads something other than one column as it came")
        vectorizer = Vectorizer(step, getattr(step, "_tfidf", None))
        self.texts.setdefault(origins[0], []).append(vectorizer)
        outputs: Origins = [None] * len(vectorizer.terms)
        self._last_counts = (vectorizer, outputs)
        return outputs

    def _follow_weigher(self, step: Any, origins: Origins) -> Origins:
        vectorizer, counts = self._last_counts or (None, None)
        if vectorizer is None or counts is not origins or vectorizer.weigher is not None:
            refuse(step, "it does not directly follow a CountVectorizer")
        vectorizer.weigher = step
        return origins

    def _follow_imputer(self, step: Any, origins: Origins) -> Origins:
        if step.add_indicator or not is_blank(step.missing_values):
            refuse(step, "it adds indicators, or takes a value other than NaN as missing")
        if step.missing_values is None:
            self._blank_as_none.update(origins)
        outputs = []
        for origin, fill in zip(origins, step.statistics_, strict=True):
            is_dropped = fill != fill  # NaN, for a column that was all blank
            if not is_dropped:
                outputs.append(origin)
        return outputs

    def _follow_encoder(self, step: Any, origins: Origins) -> Origins:
        for origin, values in zip(origins, step.categories_, strict=True):
            if origin is None:
                refuse(step, "it reads a column that an earlier step has changed")
            categories = _categories_of(step, values)
            if origin in self._blank_as_none:
                categories = categories._replace(blank=None)
            self.categories[origin] = categories
        if step.handle_unknown == "error":
            step.handle_unknown = "ignore"
        return [None] * len(step.get_feature_names_out())


def _categories_of(encoder: Any, values: Any) -> Categories:
    if any(isinstance(value, Placeholder) for value in values):
        refuse(encoder, "it has categories that are not text, numbers or booleans")
    blanks = [value for value in values if is_blank(value)]
    if len(blanks) > 1 or len(blanks) == len(values):
        refuse(encoder, "a column has only blanks, or has both None and NaN")
    if values.dtype.kind != "f":  # a float32 stays one, so that 0.1 is spelt 0.1
        values = values.tolist()
    known = [value for value in values if not is_blank(value)]
    if blanks:
        return Categories(known, blank=blanks[0])
    return Categories(known)
