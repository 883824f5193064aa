"""Cells that a model answers for, but that its training did not prepare it for.

The sentences about them stand here and in each kind of column, so every interface gives the same.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ...compute.arrays import Bools, Ints, take_columns
from ..columns.rows import Rows
from ..columns.schema import Schema

BLANK = "blank"
_BLANK_MESSAGE = "it is blank, which it never was in training, and was filled in"
_MAX_WARNINGS = 20


class UnusualCells(NamedTuple):
    kind: str  # BLANK, or the column's `unusual_kind`: unseen or out_of_range
    column: int
    first_row: int
    rows: int


class CellWarning(NamedTuple):
    row: int  # the first that it is true of
    column: str
    message: str

    def __str__(self) -> str:
        return f"Row {self.row}, column {self.column!r}: {self.message}."


class Inspector:
    def __init__(self, schema: Schema) -> None:
        self._columns = schema.columns
        self._gauges = schema.gauges
        ranges = np.array([column.usual_range for column in schema.columns], dtype=np.float64)
        ranges = ranges.reshape(-1, 2)
        self._low = ranges[:, 0].copy()
        self._high = ranges[:, 1].copy()

    def inspect(self, rows: Rows) -> list[UnusualCells]:
        """Every column's blanks, and then every column's other unusual cells."""
        if not self._columns:
            return []
        cells = self._gauges(rows)
        is_usual = (cells >= self._low) & (cells <= self._high)
        if np.count_nonzero(is_usual) == is_usual.size:
            return []
        suspects = np.flatnonzero(~is_usual.all(axis=0))
        is_blank = np.isnan(take_columns(cells, suspects))
        is_outside = ~(take_columns(is_usual, suspects) | is_blank)

        found = [UnusualCells(BLANK, *tally) for tally in _tallies(suspects, is_blank)]
        for column, first_row, count in _tallies(suspects, is_outside):
            found.append(UnusualCells(self._columns[column].unusual_kind, column, first_row, count))
        return found

    def warnings(
        self, found: Iterable[UnusualCells], limit: int = _MAX_WARNINGS
    ) -> list[CellWarning]:
        """What to tell the caller. A blank in a column that may be left out is no news."""
        warnings: list[CellWarning] = []
        for kind, position, first_row, count in found:
            column = self._columns[position]
            if kind != BLANK:
                message = column.unusual_message
            elif column.is_optional:
                continue
            else:
                message = _BLANK_MESSAGE
            if count > 1:
                message += f" ({count} rows in all)"
            warnings.append(CellWarning(first_row, column.name, message))
            if len(warnings) == limit:
                break
        return warnings


def _tallies(columns: Ints, is_marked: Bools) -> list[tuple[int, int, int]]:
    """The column, the first marked row and the count of them, for each column that has any."""
    first_rows = is_marked.argmax(axis=0).tolist()
    counts = is_marked.sum(axis=0).tolist()
    tallies = zip(columns.tolist(), first_rows, counts, strict=True)
    return [(column, first_row, count) for column, first_row, count in tallies if count]
