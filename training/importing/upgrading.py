"""Making an unpickled step ready to run, whichever scikit-learn from 1.2 on fitted it.

A pickle holds a step's attributes but not its code, and later releases read attributes that earlier
ones did not set. tests/fixtures/scikit-learn holds pipelines from each release.
"""

import inspect
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import TfidfTransformer, TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.svm import SVC, NuSVC


def upgrade(step: Any) -> None:
    """Change `step`, and the steps inside it, in place."""
    if not isinstance(step, BaseEstimator):
        return
    attributes = vars(step)
    for name, parameter in inspect.signature(type(step)).parameters.items():
        attributes.setdefault(name, parameter.default)

    if isinstance(step, Pipeline):
        for _, inner in step.steps:
            upgrade(inner)
    elif isinstance(step, FeatureUnion):
        step.n_jobs = None
        for _, inner in step.transformer_list:
            upgrade(inner)
    elif isinstance(step, CalibratedClassifierCV):
        for member in attributes.get("calibrated_classifiers_", ()):
            if type(member.estimator).__name__ == "FrozenEstimator":
                member.estimator = member.estimator.estimator
            member.estimator = getattr(member.estimator, "best_estimator_", member.estimator)
    elif isinstance(step, TfidfVectorizer):
        upgrade(attributes.get("_tfidf"))
    elif isinstance(step, TfidfTransformer) and "_idf_diag" in attributes:
        step.idf_ = step._idf_diag.diagonal()
    elif isinstance(step, ColumnTransformer) and "transformers_" in attributes:
        _upgrade_column_transformer(step)
    elif isinstance(step, SimpleImputer) and "statistics_" in attributes:
        attributes.setdefault("_fill_dtype", step.statistics_.dtype)
    elif isinstance(step, OneHotEncoder):
        attributes.setdefault("_drop_idx_after_grouping", attributes.get("drop_idx_"))
        step.feature_name_combiner = "concat"  # a function of the user's own is not unpickled
    elif isinstance(step, SVC | NuSVC):
        attributes.setdefault("_effective_probability", step.probability is True)


def _upgrade_column_transformer(step: ColumnTransformer) -> None:
    step.n_jobs = None
    parts = []
    for name, part, columns in step.transformers_:
        indices = list(step._transformer_to_input_indices[name])
        # Columns may be given by objects that are not unpickled, such as a pandas Index.
        if not np.isscalar(columns):
            columns = indices
        if part == "passthrough":
            part = FunctionTransformer(accept_sparse=True, feature_names_out="one-to-one")
            part.n_features_in_ = len(indices)
            if hasattr(step, "feature_names_in_"):
                part.feature_names_in_ = step.feature_names_in_[indices]
        upgrade(part)
        parts.append((name, part, columns))
    step.transformers_ = parts
