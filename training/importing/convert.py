"""A fitted estimator as a `Model`, checked against the original."""

import dataclasses
import warnings
from typing import Any

import numpy as np
from msgspec.structs import replace
from scipy import sparse
from scipy.sparse.linalg import lsqr

from ...compute.arrays import Array, Floats, Matrix, csr, dense, is_dense, narrow_indices, stack
from ...errors import InputError
from ...models.columns.encoding import Encoding
from ...models.columns.schema import Number, Schema
from ...models.model import Model
from ...models.svm.machines import Linear, Machine, Rbf
from ...models.svm.multiclass import Rule
from ...tables.formats.header import unnamed
from .probe import Preprocessing
from .steps import Categories, find_categories, keeps_zeros, split

_CHECK_ROWS = 300
_WIDEST_DENSE = 4096


class Conversion:
    def __init__(self, estimator: Any) -> None:
        steps, self.svm = split(estimator)
        first = [*steps, self.svm][0]
        if not hasattr(first, "n_features_in_"):
            raise InputError(f"{type(first).__name__} cannot be converted: it takes no columns.")
        width, names = first.n_features_in_, getattr(first, "feature_names_in_", None)
        categories = find_categories(steps, width)
        self.before = Preprocessing(
            steps, width, None if names is None else list(names), categories
        )
        # LinearSVC does not record what it was fitted on, so its width has to tell.
        could_be = names is None and not categories and all(map(keeps_zeros, steps))
        self.is_sparse = could_be and getattr(self.svm, "_sparse", width > _WIDEST_DENSE)
        self._could_be_sparse = could_be
        self.used: list[int] = []

    def fit_to(self, is_sparse: bool, booleans: list[int]) -> None:
        """Take from a file of rows what the estimator does not record."""
        self.is_sparse = self._could_be_sparse and is_sparse
        for at in booleans:
            self.before.categories.setdefault(at, Categories([False, True]))

    def model(self, names: list[str] | None, target: str) -> Model:
        """`names` are for an estimator that was fitted on an array."""
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of the unknown categories that it is probed with
            if self.is_sparse:
                schema, responses = self._measure_sparse(target)
            else:
                schema, responses = self._measure_dense(self.before.names or names, target)
            offset = np.where(schema.is_category, 0, schema.fills)
            origin = np.zeros(responses.shape[1])
            if not self.is_sparse:
                at_origin = np.where(schema.is_category, -1, offset)[None]
                origin = dense(self.before(self._cells(schema, at_origin)))[0]
        encoding, machine = _absorb(self._machine(), schema, offset, responses, origin)
        classes = tuple(self.svm.classes_.tolist())
        rule: Rule = "vote" if hasattr(self.svm, "support_") else "ovr"
        return Model(encoding, machine, classes, "binary" if len(classes) == 2 else rule)

    def check(self, model: Model, rows: Matrix | None = None) -> None:
        """The same margins and labels, on the given rows or on rows near the support vectors."""
        rows = _nearby_rows(model) if rows is None else rows[:5000]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            features = rows
            if self.is_sparse:
                for step in self.before.steps:
                    features = step.transform(features)
            else:
                features = self.before(self._cells(model.schema, rows))
            takes_sparse = getattr(self.svm, "_sparse", True) and not is_dense(features)
            features = narrow_indices(features) if takes_sparse else dense(features)
            self.svm.decision_function_shape = "ovo"
            expected = self.svm.decision_function(features).reshape(rows.shape[0], -1)
            labels = self.svm.predict(features)
        same_margins = np.allclose(model.scorer.margins(rows), expected, rtol=1e-6, atol=1e-6)
        is_same = self.svm.classes_[model.scorer.labels(rows)] == labels
        if not (same_margins and is_same[np.abs(expected).min(axis=1) > 1e-9].all()):
            raise InputError("The converted model does not answer as the original does.")

    def _measure_dense(self, names: list[str] | None, target: str) -> tuple[Schema, Matrix]:
        names = names or [unnamed(at) for at in range(self.before.width)]
        found = {at: self.before.measure(at, name) for at, name in enumerate(names)}
        measured = {at: each for at, each in found.items() if each}
        self.used = list(measured)
        columns = [column for column, _ in measured.values()]
        responses = stack([response for _, response in measured.values()])
        schema = Schema(tuple(columns), target, (*names, target))
        # With no imputer to say, a blank number takes the value that centres its features.
        centre = self.svm.support_vectors_.mean(axis=0) if hasattr(self.svm, "support_") else 0
        gap = np.ravel(centre) - dense(self.before(self.before.base[None]))[0]
        sizes = np.sqrt(responses.multiply(responses).sum(axis=1)).clip(min=1e-300)
        typical = lsqr((responses / sizes[:, None]).T, gap, atol=1e-12, btol=1e-12)[0] / sizes
        for at, column in enumerate(columns):
            if isinstance(column, Number) and not column.blanks:
                columns[at] = replace(column, fill=float(typical[schema.starts[at]]))
        return Schema(tuple(columns), target, schema.layout), responses

    def _measure_sparse(self, target: str) -> tuple[Schema, Matrix]:
        responses = sparse.eye_array(self.before.width, format="csr")
        for step in self.before.steps:
            responses = step.transform(responses)
        return Schema((), target, (target,), self.before.width, first_index=1), csr(responses)

    def _cells(self, schema: Schema, rows: Floats) -> Array:
        """Our rows as the objects that the original takes."""
        cells = np.tile(self.before.base, (len(rows), 1))
        for column, at, values in zip(schema.columns, self.used, rows.T, strict=True):
            if isinstance(column, Number):
                cells[:, at] = values if column.blanks else np.nan_to_num(values, nan=column.fill)
            else:
                categories = self.before.categories[at]
                known = [*categories.values, categories.blank, self.before.base[at]]
                blank = len(known) - 2 if column.blanks else column.fill
                cells[:, at] = np.array(known, object)[np.nan_to_num(values, nan=blank).astype(int)]
        return cells

    def _machine(self) -> Machine:
        svm = self.svm
        intercepts = np.asarray(svm.intercept_, np.float64)
        if getattr(svm, "kernel", "linear") == "linear":
            weights = dense(svm.coef_).T.astype(np.float64)
            return Linear(weights, intercepts + np.zeros(weights.shape[1]))
        groups = svm.n_support_.astype(np.intp)
        if len(groups) == 2:
            # LIBSVM gives a margin of exactly 0 to the second class, and we to the first.
            groups, intercepts = groups.sum(keepdims=True), intercepts + 1e-305
        vectors = svm.support_vectors_
        vectors = vectors if is_dense(vectors) else csr(vectors)
        return Rbf(vectors, dense(svm.dual_coef_), groups, intercepts, float(svm._gamma))


def _absorb(
    machine: Machine, schema: Schema, offset: Floats, responses: Matrix, origin: Floats
) -> tuple[Encoding, Machine]:
    """For features `one_hot @ responses + origin`. The origin moves into the machine."""
    encoding, back = Encoding(schema, offset, np.ones(schema.features)), None
    per_feature, per_output = np.diff(responses.indptr), np.diff(responses.tocsc().indptr)
    if per_feature.max() <= 1 and (per_output == 1).all():  # it only scales and reorders
        encoding, back = Encoding(schema, offset, responses.sum(axis=1)), (responses != 0).T
    else:
        encoding = Encoding(schema, offset, encoding.scale, responses.toarray())
    if isinstance(machine, Linear):
        weights = machine.weights if back is None else back.T @ machine.weights
        return encoding, Linear(weights, machine.intercepts + origin @ machine.weights)
    vectors = dense(machine.vectors) - origin if origin.any() else machine.vectors
    vectors = vectors if back is None else vectors @ back
    vectors = np.ascontiguousarray(vectors) if is_dense(vectors) else csr(vectors)
    return encoding, dataclasses.replace(machine, vectors=vectors)


def _nearby_rows(model: Model) -> Matrix:
    rng, encoding, machine = np.random.default_rng(0), model.encoding, model.machine
    if model.schema.sparse_width:
        density = min(1, 50 / model.schema.width)
        shape = (_CHECK_ROWS, model.schema.width)
        return sparse.random_array(shape, density=density, format="csr", rng=rng)
    features = rng.normal(size=(_CHECK_ROWS, encoding.features))
    if isinstance(machine, Rbf):
        vectors = dense(machine.vectors[rng.integers(machine.vectors.shape[0], size=_CHECK_ROWS)])
        features = vectors + features / np.sqrt(4 * machine.gamma * encoding.features)
    if encoding.projection is not None:
        features = features @ np.linalg.pinv(encoding.projection)
    starts = model.schema.starts[:-1]
    rows = encoding.offset + (features / np.where(encoding.scale, encoding.scale, 1))[:, starts]
    for at, category in model.schema.categories.items():
        rows[:, at] = rng.integers(-1, len(category.values), _CHECK_ROWS)
    has_blanks = np.array([column.blanks for column in model.schema.columns])
    return np.where(has_blanks & (rng.random(rows.shape) < 0.1), np.nan, rows)
