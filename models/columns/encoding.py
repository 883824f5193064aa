"""From rows to the features that a machine reads: impute, one-hot, scale, project."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ...compute.arrays import WIDE, Floats, Matrix, canonical, csr, is_dense, scale_columns
from ..svm.machines import Linear
from .schema import Number, Schema


@dataclass(frozen=True, eq=False)
class Encoding:
    """features = (one_hot(imputed rows - offset) * scale) @ projection.

    Only dense number columns have an offset: an SVM is unmoved by a shift, so zeros stay zeros.
    An unseen category is zero in all of its column's features.
    """

    schema: Schema
    offset: Floats  # (columns,)
    scale: Floats  # (one-hot features,)
    projection: Floats | None = None  # (one-hot features, components)

    @classmethod
    def identity(cls, width: int, sparse: bool = False) -> Self:
        if sparse:
            return cls(Schema(sparse_width=width), np.empty(0), np.ones(width))
        schema = Schema(tuple(Number(str(at), 0.0) for at in range(width)))
        return cls(schema, np.zeros(width), np.ones(width))

    @property
    def features(self) -> int:
        return len(self.scale) if self.projection is None else self.projection.shape[1]

    @cached_property
    def _is_unscaled(self) -> bool:
        return not self.offset.any() and bool((self.scale == 1).all())

    def centre(self, rows: Floats) -> Floats:
        return self._fill(rows) - self.offset

    def _fill(self, rows: Floats) -> Floats:
        blank = np.isnan(rows)
        if np.count_nonzero(blank):  # for one row, several times quicker than `any`
            return np.where(blank, self.schema.fills, rows)
        return rows

    def encode(self, rows: Matrix) -> Matrix:
        """The result may be `rows` itself."""
        if self.schema.sparse_width:
            features = scale_columns(canonical(rows), self.scale)
        elif self.schema.categories:
            features = self._one_hot(self.centre(rows))
        elif self._is_unscaled and rows.dtype == np.float64 and rows.flags.carray:
            features = self._fill(rows)
        else:
            features = self.centre(rows)
            features *= self.scale
        return features if self.projection is None else features @ self.projection

    def _one_hot(self, centred: Floats) -> Matrix:
        is_category, shape = self.schema.is_category, (len(centred), len(self.scale))
        positions = self.schema.starts[:-1] + np.where(is_category, centred, 0).clip(0).astype(int)
        values = np.where(is_category, centred >= 0, centred) * self.scale[positions]
        if len(self.scale) > max(WIDE, 4 * len(is_category)):
            starts = np.arange(len(centred) + 1) * len(is_category)
            return csr((values.ravel(), positions.ravel(), starts), shape=shape)
        features = np.zeros(shape)
        features[np.arange(len(centred))[:, None], positions] = values
        return features


class FoldedLinear:
    """A linear machine with the encoding folded in: one product, plus a look-up per category."""

    def __init__(self, encoding: Encoding, machine: Linear) -> None:
        schema, weights = encoding.schema, machine.weights
        if encoding.projection is not None:
            weights = encoding.projection @ weights
        weights = np.ascontiguousarray(weights * encoding.scale[:, None])
        self.encoding, self.intercepts = encoding, machine.intercepts
        self.categories = np.flatnonzero(schema.is_category)
        if len(self.categories):
            # A row of zeros before each category's weights is where UNSEEN lands.
            starts = schema.starts[self.categories]
            self.table = np.insert(weights, starts, 0, axis=0)
            self.bases = starts + np.arange(1.0, len(starts) + 1)
            weights = np.where(schema.is_category[:, None], 0, weights[schema.starts[:-1]])
        self.weights, self.direct = weights, None
        # The offsets move into the intercepts too, unless they are so large that digits would go.
        if schema.sparse_width:
            self.direct = self.intercepts
        elif not schema.categories and (np.abs(encoding.offset) @ np.abs(weights)).max() < 1e4:
            self.direct = self.intercepts - encoding.offset @ weights

    def margins(self, rows: Matrix) -> Floats:
        if self.direct is not None:
            margins = self._affine(rows, self.direct)
            # A blank shows as NaN here, which spares the usual rows a search for blanks.
            if not is_dense(rows) or not np.count_nonzero(np.isnan(margins)):
                return margins
        rows = self.encoding.centre(rows)
        margins = self._affine(rows, self.intercepts)
        if len(self.categories):
            entries = (rows.take(self.categories, axis=1) + self.bases).astype(np.intp)
            margins += np.add.reduce(self.table.take(entries.T, axis=0))
        return margins

    def _affine(self, rows: Matrix, intercepts: Floats) -> Floats:
        margins: Floats = rows @ self.weights
        margins += intercepts
        return margins
