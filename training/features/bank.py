"""Every feature that a learned model may draw on. None of them depends on the labels.

A column of numbers gives a line and ramps (see `splines`), and a flag if it had blanks. Any other
column gives its plain features. The whitened principal components of the lines come last: they
bring out a small difference between similar columns, or a ratio if the lines are logarithms.

All are linear in the basis of one `Encoding`, so any mix of them is stored as its projection.
"""

from dataclasses import replace
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ...compute.arrays import Array, Floats, Ints, Sparse, csr, dense, nonzeros
from ...models.columns.encoding import Encoding
from ...models.columns.number import Number
from ...models.columns.rows import Rows
from .splines import fit_spline

# The time to learn the features' weights grows with their number, so columns share these totals.
_RAMPS_IN_ALL = 400
_FLAGS_IN_ALL = 600

_RAMPS = 12  # for one column, in a table of up to _USUAL_ROWS
_USUAL_ROWS = 5000
_MOST_RAMPS = 48  # more rows can place more thresholds
_FEWEST_RAMPS = 3
_FEWEST_FLAGS = 32
_LEAST_FLAGGED_ROWS = 2
_MOST_WHITENED_LINES = 128
_WHITENING_FLOOR = 1e-4  # added to each variance, so that rounding noise is not blown up
_NO_VARIANCE = 1e-6
_TILE_ROWS = 4096


class Shape(IntEnum):
    PLAIN = 0
    LINE = 1
    RAMP = 2
    COMPONENT = 3


class _ColumnFeatures(NamedTuple):
    mixing: Array  # (the column's basis features, its features here)
    shapes: list[Shape]


class FeatureBank:
    """`shapes` and `owners` give each feature's shape and column. A component is its own column."""

    def __init__(self, plain: Encoding, rows: Rows) -> None:
        schema = plain.schema
        numbers = sum(isinstance(column, Number) for column in schema.columns)
        ramps = _ramps_of_a_column(len(rows), numbers)
        flags = max(_FEWEST_FLAGS, _FLAGS_IN_ALL // max(1, len(schema.columns) - numbers))
        uses = nonzeros(plain.encode(rows), axis=0)

        knots = {}
        parts = []
        for at, column in enumerate(schema.columns):
            if isinstance(column, Number):
                knots[at], part = _of_numbers(column, rows.cells[:, schema.cell_starts[at]], ramps)
            else:
                own_uses = uses[schema.starts[at] : schema.starts[at + 1]]
                part = _of_plain_features(own_uses, max(flags, column.cells))
            parts.append(part)
        if rows.sparse is not None:
            parts += _of_sparse_features(rows.sparse)
        self._encoding = replace(plain, knots=knots)
        self._mixing = csr(sparse.block_diag([csr(part.mixing) for part in parts]))

        shapes = np.array([shape for part in parts for shape in part.shapes], np.intp)
        owners = np.arange(len(parts)).repeat([len(part.shapes) for part in parts])
        self._lines = np.flatnonzero(shapes == Shape.LINE)
        self._whitening = self._fit_whitening(rows)
        components = self._whitening.shape[1]
        self.shapes: Ints = np.append(shapes, np.full(components, Shape.COMPONENT))
        self.owners: Ints = np.append(owners, len(parts) + np.arange(components))

    def features(self, rows: Rows) -> Array:
        """(rows, features), in float32."""
        features = np.empty((len(rows), len(self.shapes)), np.float32)
        for top in range(0, len(rows), _TILE_ROWS):
            tile = slice(top, top + _TILE_ROWS)
            of_columns = self._of_columns(rows[tile])
            features[tile] = np.hstack([of_columns, of_columns[:, self._lines] @ self._whitening])
        return features

    def encoding(self, axes: Floats) -> Encoding:
        """The encoding that gives `features(rows) @ axes`."""
        of_columns, of_components = np.split(axes.copy(), [self._mixing.shape[1]])
        of_columns[self._lines] += self._whitening @ of_components
        return replace(self._encoding, projection=self._mixing @ of_columns)

    def _of_columns(self, rows: Rows) -> Floats:
        return dense(csr(self._encoding.basis(rows)) @ self._mixing)

    def _fit_whitening(self, rows: Rows) -> Floats:
        """(lines, components)."""
        if not 2 <= len(self._lines) <= _MOST_WHITENED_LINES:
            return np.empty((len(self._lines), 0))
        lines = self._encoding.basis(rows) @ self._mixing[:, self._lines]
        variances, axes = np.linalg.eigh(np.cov(dense(lines).T, bias=True))
        is_real = variances > _NO_VARIANCE
        whitening: Floats = axes[:, is_real] / np.sqrt(variances[is_real] + _WHITENING_FLOOR)
        return whitening


def _ramps_of_a_column(rows: int, columns: int) -> int:
    growth = max(1, rows / _USUAL_ROWS) ** 0.75
    ramps = int(min(_RAMPS * growth, _MOST_RAMPS, _RAMPS_IN_ALL / max(1, columns)))
    if ramps < _FEWEST_RAMPS:
        return 0
    return ramps


def _of_numbers(column: Number, cells: Floats, ramps: int) -> tuple[Floats, _ColumnFeatures]:
    """The column's knots, and its features."""
    values = np.where(np.isnan(cells), column.fill, cells).astype(np.float64)
    if values.min() == values.max():
        knots = values[:1]
        mixing = np.zeros((1, 1))
        shapes = [Shape.PLAIN]
    else:
        spline = fit_spline(values, ramps)
        knots = spline.knots
        mixing = np.column_stack([spline.line, spline.ramps])
        shapes = [Shape.LINE, *[Shape.RAMP] * spline.ramps.shape[1]]
        if np.isin(values, knots[[0, -1]]).all():
            # Two values make a flag. Standardised, the rarer one would be an outlier.
            mixing = np.array([[0.0], [1.0]])
            shapes = [Shape.PLAIN]
    if column.blanks:
        mixing = sparse.block_diag([mixing, [[1.0]]]).toarray()
        shapes.append(Shape.PLAIN)
    return knots, _ColumnFeatures(mixing, shapes)


def _of_plain_features(uses: Ints, most: int) -> _ColumnFeatures:
    """Those of a column's features that are nonzero in the most rows."""
    commonest = np.argsort(-uses, kind="stable")[:most]
    kept = commonest[: max(1, np.count_nonzero(uses[commonest] >= _LEAST_FLAGGED_ROWS))]
    mixing = np.zeros((len(uses), len(kept)))
    mixing[kept, np.arange(len(kept))] = 1
    return _ColumnFeatures(mixing, [Shape.PLAIN] * len(kept))


def _of_sparse_features(features: Sparse) -> list[_ColumnFeatures]:
    """Each is a column of its own, scaled to at most 1."""
    largest = abs(features).max(axis=0).toarray().ravel()
    scales = 1 / np.where(largest > 0, largest, 1)
    return [_ColumnFeatures(np.array([[scale]]), [Shape.PLAIN]) for scale in scales]
