"""What a model expects of a row: its columns, and how its files were written."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Literal, TypeAlias

import numpy as np
from msgspec import Struct

from ...compute.arrays import Array, Bools, Floats, Ints, csr
from .category import UNSEEN as UNSEEN  # TRANSITIONAL
from .category import Category as Category
from .number import Number as Number
from .rows import Rows
from .spelling import Label as Label  # TRANSITIONAL
from .spelling import Spellings as Spellings
from .spelling import cell_text as cell_text
from .spelling import is_blank as is_blank
from .spelling import loose_spelling as loose_spelling
from .spelling import normal_spelling as normal_spelling

Column: TypeAlias = Number | Category  # every kind of column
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
        """Whether a matrix of numbers can stand for rows as it is."""
        return all(isinstance(column, Number) for column in self.columns)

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
        return np.array([column.fill for column in self.columns], dtype=np.float64)

    def decode(self, rows: Rows, originals: Originals) -> dict[str, Array]:
        """Each column's values as a client could send them again, by name."""
        cells = np.asarray(rows.cells, dtype=np.float64)
        values = {}
        for column, first in zip(self.columns, self.cell_starts.tolist(), strict=False):
            own_cells = cells[:, first : first + column.cells]
            values[column.name] = column.decode(own_cells, partial(originals, column.name))
        return values

    def typical_row(self) -> Rows:
        """One row of medians and commonest categories, with zeros for any sparse features."""
        typical = np.array([column.typical for column in self.columns], dtype=np.float64)
        cells = typical.repeat(np.diff(self.cell_starts))[None]
        if self.sparse_width:
            return Rows(cells, csr((1, self.sparse_width)))
        return Rows(cells)
