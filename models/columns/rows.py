"""Rows as a model reads them. Every interface turns its input into these."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from ...compute.arrays import Array, Bools, Ints, Matrix, Sparse, is_dense, row_range, stack


@dataclass(slots=True, eq=False)
class Rows:
    """Some rows, with one field for each way of storing a column.

    `cells` is (rows, schema.cells), in the schema's order. A number stands as it is, a category as
    its index or UNSEEN, a date as seconds, a vector as its numbers, a text as its length, and a
    blank as NaN. It is float64, unless it is a caller's own array of another real type, which is
    converted a tile at a time.

    `texts` is (rows, text columns) of Python strings, which are empty for a blank.

    `sparse` is (rows, schema.sparse_width), and has no blanks.
    """

    cells: Array
    sparse: Sparse | None = None
    texts: Array | None = None

    @classmethod
    def from_columns(cls, columns: Sequence[Array]) -> "Rows":
        """Each is (rows,) of cells, (rows, size) of a vector's cells, or (rows,) of strings."""
        cells = [_cells_of(column) for column in columns]
        texts = [column for column in columns if column.dtype == object]
        if all(column.ndim == 1 for column in cells):
            rows = cls(np.array(cells, dtype=np.float64).T)  # no column is written with a stride
        else:
            rows = cls(np.column_stack(cells).astype(np.float64, copy=False))
        if texts:
            rows.texts = np.array(texts).T
        return rows

    @classmethod
    def from_sparse(cls, features: Sparse) -> "Rows":
        return cls(np.empty((features.shape[0], 0)), features)

    @classmethod
    def of(cls, matrix: Matrix) -> "Rows":
        """The rows of a model that reads one matrix, dense or sparse."""
        if is_dense(matrix):
            return cls(matrix)
        return cls.from_sparse(matrix)

    @classmethod
    def concatenate(cls, parts: Sequence["Rows"]) -> "Rows":
        if len(parts) == 1:
            return parts[0]
        rows = cls(np.concatenate([part.cells for part in parts]))
        if parts[0].sparse is not None:
            rows.sparse = cast(Sparse, stack([part.sparse for part in parts]))
        if parts[0].texts is not None:
            rows.texts = cast(Array, stack([part.texts for part in parts]))
        return rows

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, which: slice | Ints | Bools) -> "Rows":
        rows = Rows(self.cells[which])
        if self.texts is not None:
            rows.texts = self.texts[which]
        if self.sparse is None:
            return rows
        if isinstance(which, slice) and which.step is None:
            first, last, _ = which.indices(len(self))
            rows.sparse = cast(Sparse, row_range(self.sparse, first, max(first, last)))
        else:
            rows.sparse = self.sparse[which]
        return rows

    def texts_in(self, slot: int) -> list[str]:
        assert self.texts is not None
        texts: list[str] = self.texts[:, slot].tolist()
        return texts

    @property
    def nbytes(self) -> int:
        size = self.cells.nbytes
        if self.sparse is not None:
            size += self.sparse.data.nbytes + self.sparse.indices.nbytes
        if self.texts is not None:
            size += sum(map(sys.getsizeof, self.texts.flat))
        return size

    def all_blank(self) -> Bools:
        """Whether each row says nothing at all. A sparse row of zeros says something."""
        if self.sparse is not None:
            return np.zeros(len(self), dtype=bool)
        return np.asarray(np.isnan(self.cells).all(axis=1))


def _cells_of(column: Array) -> Array:
    if column.dtype != object:
        return column
    return np.array([len(text) or math.nan for text in column.tolist()], dtype=np.float64)
