"""A fitted estimator as a `Model`, checked against the original."""

from typing import Any

import msgspec
import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsqr

from ...compute.arrays import (
    Array,
    Floats,
    Sparse,
    csr,
    dense,
    narrow_indices,
    squared_lengths,
    stack,
)
from ...errors import InputError
from ...models.columns.category import UNSEEN, Category
from ...models.columns.encoding import Encoding
from ...models.columns.number import Number
from ...models.columns.rows import Rows
from ...models.columns.schema import Schema
from ...models.model import Model
from ...tables.names import unnamed
from .absorbing import absorb
from .probe import Preprocessing
from .steps import Categories, find_kinds, keeps_zeros, refuse
from .svms import check_svm, has_support_vectors, machine_of, rule_of
from .vectorizers import Vectorizer

_WIDEST_DENSE = 4096  # a LinearSVC does not record what it was fitted on, so its width has to tell
_MARGIN_TOLERANCE = 1e-6
_TIE = 1e-9  # rounding may change the label of a row with a smaller margin


class Conversion:
    def __init__(self, steps: list[Any], svm: Any) -> None:
        self.svm = svm
        check_svm(self.svm)
        first = [*steps, self.svm][0]
        takes_bare_texts = not hasattr(first, "n_features_in_")
        width = 1 if takes_bare_texts else first.n_features_in_
        names = None
        if hasattr(first, "feature_names_in_"):
            names = list(first.feature_names_in_)
        categories, texts = find_kinds(steps, width)
        if takes_bare_texts and not texts:
            refuse(first, "it takes no columns")
        self.preprocessing = Preprocessing(
            steps=steps,
            width=width,
            names=names,
            categories=categories,
            texts=texts,
            takes_bare_texts=takes_bare_texts,
        )
        self._may_be_sparse = names is None and not categories and all(map(keeps_zeros, steps))
        self.is_sparse = self._may_be_sparse and getattr(self.svm, "_sparse", width > _WIDEST_DENSE)
        self.used_inputs: list[int] = []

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
            without_features = schema.typical_row()
            without_features.cells[0] = np.where(schema.is_category, UNSEEN, offset)
            origin = dense(self.preprocessing(self._as_objects(schema, without_features)))[0]
        unscaled = Encoding(
            schema=schema,
            offset=offset,
            scale=np.ones(schema.features),
            vocabularies={
                position: [each.vocabulary for each in vectorizers]
                for position, vectorizers in self.vectorizers.items()
            },
        )
        encoding, machine = absorb(machine_of(self.svm), unscaled, responses, origin)
        classes = tuple(self.svm.classes_.tolist())
        return Model(encoding=encoding, machine=machine, classes=classes, rule=rule_of(self.svm))

    @property
    def vectorizers(self) -> dict[int, list[Vectorizer]]:
        """By the position of their column in the model."""
        texts = self.preprocessing.texts
        return {position: texts[at] for position, at in enumerate(self.used_inputs) if at in texts}

    def original_input(self, schema: Schema, rows: Rows) -> Any:
        if rows.sparse is not None:
            return rows.sparse
        return self.preprocessing.as_input(self._as_objects(schema, rows))

    def check(self, model: Model, rows: Rows) -> None:
        """Refuse a model whose margins or labels on `rows` are not the original's."""
        features = self.preprocessing.transform(self.original_input(model.schema, rows))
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
        if self.preprocessing.takes_bare_texts:
            names = names or ["text"]
        names = names or [unnamed(at) for at in range(self.preprocessing.width)]
        found = {}
        for at, name in enumerate(names):
            measured = self.preprocessing.measure(at, name)
            if measured is not None:
                found[at] = measured
        self.used_inputs = list(found)
        responses = csr(stack([measured.responses for measured in found.values()]))

        # With no imputer to say, a blank number takes the value that centres its features.
        central = np.zeros(responses.shape[0])
        if not self.preprocessing.takes_bare_texts:
            central = self._central_features(responses)
        columns = []
        feature = 0
        for column, own_responses in found.values():
            if isinstance(column, Number) and not column.blanks:
                column = msgspec.structs.replace(column, fill=float(central[feature]))
            columns.append(column)
            feature += own_responses.shape[0]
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

    def _as_objects(self, schema: Schema, rows: Rows) -> Array:
        """Our rows as the objects that the original takes."""
        base = self.preprocessing.base
        objects = np.tile(base, (len(rows), 1))
        for position, column in enumerate(schema.columns):
            at = self.used_inputs[position]
            if not isinstance(column, Number | Category):
                objects[:, at] = schema.values_of(rows, position)
                continue
            values = rows.cells[:, position]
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
