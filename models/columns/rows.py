"""Rows as a model reads them. Every interface turns its input into these."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from ...compute.arrays import Array, Bools, Ints, Matrix, Sparse, is_dense, row_range, stack


@dataclass(slots=True, eq=False)
class Rows:
    """Some rows, with one field for each way of storing a column.

    `cells` is (rows, schema.cells), in the schema's order. A number stands as it is, a category as
    its index or UNSEEN, and a blank as NaN. It is float64, unless it is a caller's own array of
    another real type, which is converted a tile at a time.

    `sparse` is (rows, schema.sparse_width), and has no blanks.
    """

    cells: Array
    sparse: Sparse | None = None

    @classmethod
    def from_sparse(cls, features: Sparse) -> "Rows":
        return cls(np.empty((features.shape[0], 0)), features)

    @classmethod
    def of(cls, matrix: "Matrix | Rows") -> "Rows":
        """The rows of a model that reads one matrix, dense or sparse."""
        if isinstance(matrix, Rows):  # TRANSITIONAL
            return matrix
        if is_dense(matrix):
            return cls(matrix)
        return cls.from_sparse(matrix)

    @classmethod
    def concatenate(cls, parts: Sequence["Rows"]) -> "Rows":
        if len(parts) == 1:
            return parts[0]
        cells = np.concatenate([part.cells for part in parts])
        sparse = [part.sparse for part in parts if part.sparse is not None]
        if not sparse:
            return cls(cells)
        return cls(cells, cast(Sparse, stack(sparse)))

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, which: slice | Ints | Bools) -> "Rows":
        cells = self.cells[which]
        if self.sparse is None:
            return Rows(cells)
        if isinstance(which, slice) and which.step is None:
            first, last, _ = which.indices(len(self))
            return Rows(cells, cast(Sparse, row_range(self.sparse, first, max(first, last))))
        return Rows(cells, self.sparse[which])

    @property
    def nbytes(self) -> int:
        if self.sparse is None:
            return self.cells.nbytes
        return int(self.cells.nbytes + self.sparse.data.nbytes + self.sparse.indices.nbytes)

    def all_blank(self) -> Bools:
        """Whether each row says nothing at all. A sparse row of zeros says something."""
        if self.sparse is not None:
            return np.zeros(len(self), dtype=bool)
        return np.asarray(np.isnan(self.cells).all(axis=1))

    @property
    def shape(self) -> tuple[int, ...]:  # TRANSITIONAL
        return self.cells.shape

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:  # TRANSITIONAL
        return self.cells
