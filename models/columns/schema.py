"""What a model expects of a row: its columns, and how its files were written."""

from collections.abc import Callable, Collection, Sequence
from functools import cached_property, partial
from typing import Literal, TypeAlias

import numpy as np
from msgspec import Struct, structs

from ...compute.arrays import Array, Bools, Floats, Ints, csr
from .category import Category
from .date import Date
from .number import Number
from .rows import Rows
from .text import Text
from .vector import Vector

Column: TypeAlias = Number | Category | Text | Date | Vector  # every kind of column
# Takes a column's name and some rows' positions, and gives those values as they came in.
Originals: TypeAlias = Callable[[str, Ints], Sequence[object]]


class Schema(Struct, frozen=True, dict=True, forbid_unknown_fields=True):
    columns: tuple[Column, ...] = ()
    target: str = "label"
    # Every column of the training table in its order, the target and unused ones included.
    # A file with no header is read by this, and a request may carry any of these names.
    layout: tuple[str, ...] = ()
    sparse_width: int | None = None  # features that go by index, after any columns
    first_index: int = 0  # what LIBSVM files call the first of them
    decimal: Literal[".", ","] | None = None  # the decimal mark of files, if training settled it
    missing: tuple[str, ...] = ()  # further words that mean a blank in files

    @property
    def width(self) -> int:
        """The number of inputs: the columns, then the sparse features."""
        return len(self.columns) + (self.sparse_width or 0)

    @cached_property
    def cells(self) -> int:
        """The width of `Rows.cells`."""
        return int(self.cell_starts[-1])

    @property
    def features(self) -> int:
        """The number of plain features."""
        return int(self.starts[-1]) + (self.sparse_width or 0)

    @cached_property
    def cell_starts(self) -> Ints:
        """Each column's first cell, then the end of the last."""
        return np.cumsum([0, *(column.cells for column in self.columns)])

    @cached_property
    def starts(self) -> Ints:
        """Each column's first plain feature, then the end of the last."""
        return np.cumsum([0, *(column.width for column in self.columns)])

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    def name_of(self, position: int) -> str:
        """The name of an input. A sparse feature goes by its index."""
        if position < len(self.columns):
            return self.names[position]
        return str(position - len(self.columns))

    @cached_property
    def optional(self) -> tuple[str, ...]:
        """The columns that a row may leave out."""
        return tuple(column.name for column in self.columns if column.is_optional)

    @cached_property
    def unused(self) -> tuple[str, ...]:
        """The training table's columns that the model does not read."""
        used = set(self.names)
        return tuple(name for name in self.layout if name not in used)

    @cached_property
    def is_numeric(self) -> bool:
        """Whether every column is one number."""
        return all(isinstance(column, Number) for column in self.columns)

    @cached_property
    def is_matrix(self) -> bool:
        """Whether a matrix of numbers can stand for rows as it is."""
        return all(isinstance(column, Number | Vector) for column in self.columns)

    @cached_property
    def text_slots(self) -> dict[int, int]:
        """Each text's column in `Rows.texts`, by position."""
        positions = [at for at, column in enumerate(self.columns) if isinstance(column, Text)]
        return {position: slot for slot, position in enumerate(positions)}

    @cached_property
    def categories(self) -> dict[int, Category]:
        """The category columns by position."""
        columns = enumerate(self.columns)
        return {at: column for at, column in columns if isinstance(column, Category)}

    @cached_property
    def is_category(self) -> Bools:
        return np.array([isinstance(column, Category) for column in self.columns], dtype=bool)

    @cached_property
    def fills(self) -> Floats:
        """What stands in for each blank cell."""
        fills = [getattr(column, "fill", 0) for column in self.columns]
        return np.hstack([np.empty(0), *fills])

    def cells_of(self, rows: Rows, position: int) -> Array:
        """(rows, that column's cells)."""
        return rows.cells[:, self.cell_starts[position] : self.cell_starts[position + 1]]

    def values_of(self, rows: Rows, position: int) -> Array:
        """One column, as `Rows.from_columns` takes it."""
        if rows.texts is not None and position in self.text_slots:
            return rows.texts[:, self.text_slots[position]]
        return self.cells_of(rows, position)

    def narrowed(self, names: Collection[str]) -> "Schema":
        """With only these columns. The others are still accepted, and ignored."""
        return structs.replace(self, columns=tuple(c for c in self.columns if c.name in names))

    def rows_for(self, narrowed: "Schema", rows: Rows) -> Rows:
        """This schema's `rows`, with only the columns of another."""
        if narrowed.names == self.names:
            return rows
        positions = map(self.names.index, narrowed.names)
        return Rows.from_columns([self.values_of(rows, position) for position in positions])

    def gauges(self, rows: Rows) -> Array:
        """(rows, columns): each cell, or a vector's length, and NaN for a blank."""
        if not self._vectors:
            return rows.cells
        gauges = rows.cells.take(self.cell_starts[:-1], axis=1).astype(np.float64, copy=False)
        for at in self._vectors:
            gauges[:, at] = self.columns[at].gauge(self.cells_of(rows, at))
        return gauges

    @cached_property
    def _vectors(self) -> list[int]:
        return [at for at, column in enumerate(self.columns) if isinstance(column, Vector)]

    def decode(self, rows: Rows, originals: Originals) -> dict[str, Array]:
        """Each column's values as a client could send them again, by name."""
        rows = Rows(np.asarray(rows.cells, dtype=np.float64), texts=rows.texts)
        values = {}
        for at, column in enumerate(self.columns):
            own = self.values_of(rows, at)
            values[column.name] = column.decode(own, partial(originals, column.name))
        return values

    def typical_row(self) -> Rows:
        """One row of medians and commonest categories, with no words and no sparse features."""
        row = Rows(np.hstack([np.empty(0), *(column.typical for column in self.columns)])[None])
        if self.sparse_width:
            row.sparse = csr((1, self.sparse_width))
        if self.text_slots:
            row.texts = np.full((1, len(self.text_slots)), "", dtype=object)
        return row
