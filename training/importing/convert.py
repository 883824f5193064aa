"""A fitted estimator as a `Model`, checked against the original."""

import dataclasses
from typing import Any

import msgspec
import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsqr

from ...compute.arrays import (
    Array,
    Floats,
    Matrix,
    Sparse,
    csr,
    dense,
    is_dense,
    narrow_indices,
    squared_lengths,
    stack,
)
from ...errors import InputError
from ...models.columns.category import UNSEEN
from ...models.columns.encoding import Encoding
from ...models.columns.number import Number
from ...models.columns.rows import Rows
from ...models.columns.schema import Schema
from ...models.model import Model
from ...models.svm.machines import Linear, Machine
from ...tables.names import unnamed
from .probe import Preprocessing
from .steps import Categories, find_categories, keeps_zeros, refuse, split
from .svms import check_svm, has_support_vectors, machine_of, rule_of

_WIDEST_DENSE = 4096  # a LinearSVC does not record what it was fitted on, so its width has to tell
_MARGIN_TOLERANCE = 1e-6
_TIE = 1e-9  # rounding may change the label of a row with a smaller margin


class Conversion:
    def __init__(self, estimator: Any) -> None:
        steps, self.svm = split(estimator)
        check_svm(self.svm)
        first = [*steps, self.svm][0]
        if not hasattr(first, "n_features_in_"):
            refuse(first, "it takes no columns")
        width = first.n_features_in_
        names = None
        if hasattr(first, "feature_names_in_"):
            names = list(first.feature_names_in_)
        categories = find_categories(steps, width)
        self.preprocessing = Preprocessing(
            steps=steps, width=width, names=names, categories=categories
        )
        self._may_be_sparse = names is None and not categories and all(map(keeps_zeros, steps))
        self.is_sparse = self._may_be_sparse and getattr(self.svm, "_sparse", width > _WIDEST_DENSE)
        self._used_inputs: list[int] = []

    def adapt_to_data(self, *, is_sparse: bool, boolean_inputs: list[int]) -> None:
        """Take from a file of rows what the estimator does not record."""
        self.is_sparse = self._may_be_sparse and is_sparse
        for at in boolean_inputs:
            self.preprocessing.categories.setdefault(at, Categories([False, True]))

    def model(self, names: list[str] | None, target: str) -> Model:
        """`names` are for an estimator that was fitted on an array."""
        if self.is_sparse:
            schema, responses = self._measure_sparse(target)
            offset = np.zeros(0)
            origin = np.zeros(responses.shape[1])
        else:
            schema, responses = self._measure_dense(self.preprocessing.names or names, target)
            offset = np.where(schema.is_category, 0, schema.fills)
            without_features = np.where(schema.is_category, UNSEEN, offset)[None]
            origin = dense(self.preprocessing(self._as_objects(schema, without_features)))[0]
        encoding, machine = _absorb(machine_of(self.svm), schema, offset, responses, origin)
        classes = tuple(self.svm.classes_.tolist())
        return Model(encoding=encoding, machine=machine, classes=classes, rule=rule_of(self.svm))

    def check(self, model: Model, rows: Rows) -> None:
        """Refuse a model whose margins or labels on `rows` are not the original's."""
        if rows.sparse is not None:
            features = self.preprocessing.transform(rows.sparse)
        else:
            features = self.preprocessing(self._as_objects(model.schema, rows.cells))
        if getattr(self.svm, "_sparse", True):
            features = narrow_indices(features)
        else:
            features = dense(features)
        self.svm.decision_function_shape = "ovo"
        self.svm.break_ties = False  # it has no effect on what is converted, and forbids "ovo"
        margins = self.svm.decision_function(features).reshape(len(rows), -1)
        labels = self.svm.predict(features)

        has_same_margins = np.allclose(
            model.scorer.margins(rows), margins, rtol=_MARGIN_TOLERANCE, atol=_MARGIN_TOLERANCE
        )
        has_same_label = self.svm.classes_[model.scorer.labels(rows)] == labels
        is_tied = np.abs(margins).min(axis=1) <= _TIE
        if not (has_same_margins and (has_same_label | is_tied).all()):
            raise InputError("The converted model does not answer as the original does.")

    def _measure_sparse(self, target: str) -> tuple[Schema, Sparse]:
        width = self.preprocessing.width
        responses = self.preprocessing.transform(sparse.eye_array(width, format="csr"))
        schema = Schema(target=target, layout=(target,), sparse_width=width, first_index=1)
        return schema, csr(responses)

    def _measure_dense(self, names: list[str] | None, target: str) -> tuple[Schema, Sparse]:
        names = names or [unnamed(at) for at in range(self.preprocessing.width)]
        found = {}
        for at, name in enumerate(names):
            measured = self.preprocessing.measure(at, name)
            if measured is not None:
                found[at] = measured
        self._used_inputs = list(found)
        responses = csr(stack([measured.responses for measured in found.values()]))

        # With no imputer to say, a blank number takes the value that centres its features.
        central = self._central_features(responses)
        columns = []
        feature = 0
        for column, _ in found.values():
            if isinstance(column, Number) and not column.blanks:
                column = msgspec.structs.replace(column, fill=float(central[feature]))
            columns.append(column)
            feature += column.width
        return Schema(columns=tuple(columns), target=target, layout=(*names, target)), responses

    def _central_features(self, responses: Sparse) -> Floats:
        """The features that come nearest to the mean support vector, or else to zero."""
        base_output = dense(self.preprocessing(self.preprocessing.base[None]))[0]
        wanted = -base_output
        if has_support_vectors(self.svm):
            wanted += np.ravel(self.svm.support_vectors_.mean(axis=0))
        lengths = np.sqrt(squared_lengths(responses)).clip(min=1e-300)
        directions = responses / lengths[:, None]
        amounts, *_ = lsqr(directions.T, wanted, atol=1e-12, btol=1e-12)
        features: Floats = amounts / lengths
        return features

    def _as_objects(self, schema: Schema, cells: Floats) -> Array:
        """Our rows as the objects that the original takes."""
        base = self.preprocessing.base
        objects = np.tile(base, (len(cells), 1))
        for column, at, values in zip(schema.columns, self._used_inputs, cells.T, strict=True):
            if not column.blanks:
                values = np.nan_to_num(values, nan=column.fill)
            if isinstance(column, Number):
                objects[:, at] = values
                continue
            categories = self.preprocessing.categories[at]
            # The unknown value is last, where UNSEEN, which is -1, finds it.
            by_index = np.array([*categories.values, categories.blank, base[at]], object)
            indices = np.nan_to_num(values, nan=len(categories.values)).astype(int)
            objects[:, at] = by_index[indices]
        return objects


def _absorb(
    machine: Machine, schema: Schema, offset: Floats, responses: Sparse, origin: Floats
) -> tuple[Encoding, Machine]:
    """For an SVM whose input is `features @ responses + origin`. The origin moves into it."""
    machine = _shifted(machine, origin)
    if not _only_scales_and_reorders(responses):
        scale = np.ones(schema.features)
        projection = responses.toarray()
        return Encoding(schema=schema, offset=offset, scale=scale, projection=projection), machine

    encoding = Encoding(schema=schema, offset=offset, scale=responses.sum(axis=1))
    permutation = responses.astype(bool)  # (features, the SVM's inputs)
    if isinstance(machine, Linear):
        return encoding, Linear(permutation @ machine.weights, machine.intercepts)
    vectors = _row_major(machine.vectors @ permutation.T)
    return encoding, dataclasses.replace(machine, vectors=vectors)


def _shifted(machine: Machine, origin: Floats) -> Machine:
    """The machine that answers for x as `machine` does for x + origin."""
    if isinstance(machine, Linear):
        return Linear(machine.weights, machine.intercepts + origin @ machine.weights)
    vectors = machine.vectors
    if origin.any():
        vectors = dense(vectors) - origin
    return dataclasses.replace(machine, vectors=_row_major(vectors))


def _only_scales_and_reorders(responses: Sparse) -> bool:
    outputs_of_each_feature = np.diff(responses.indptr)
    features_of_each_output = np.diff(responses.tocsc().indptr)
    return bool(outputs_of_each_feature.max() <= 1 and (features_of_each_output == 1).all())


def _row_major(matrix: Matrix) -> Matrix:
    if is_dense(matrix):
        return np.ascontiguousarray(matrix)
    return csr(matrix)
