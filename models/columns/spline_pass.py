"""basis @ weights for splines, with the numbers and categories beside them, in one compiled pass.

The basis is never built. Each cell adds rows of a table to its row's sums: a plain number one row
times its value, a category one row, and a spline the rows of the two knots around its value.
"""

import numpy as np

from ...compute.arrays import Array, Floats
from ...compute.compiler import compiled, inlined
from .blocks import DenseBlock, Product
from .category import BLANK, CategoryBlock
from .number import NumberBlock
from .rows import Rows
from .splines import SplineBlock

_NUMBER = 0
_CATEGORY = 1
_SPLINE = 2

# What the pass does with one cell of each row.
_STEP = np.dtype(
    [
        ("kind", np.intp),
        ("cell", np.intp),
        ("entry", np.intp),  # the table's row for the number, the first value or the first knot
        ("fill", np.float64),
        ("offset", np.float64),  # of a plain number
        ("first_knot", np.intp),  # of a spline, in the list of all knots
        ("knots", np.intp),
        ("has_flag", np.intp),
    ]
)


class SplinePass:
    """Collects blocks, and then folds them all into one product."""

    def __init__(self, weights: Floats) -> None:
        self._weights = weights
        self._steps: list[Array] = []
        self._tables: list[Floats] = []
        self._knots: list[Floats] = []

    def add(self, block: DenseBlock) -> bool:
        """Take the block into the pass, or say False if it is of a kind that the pass lacks."""
        if isinstance(block, NumberBlock):
            self._add_numbers(block)
        elif isinstance(block, CategoryBlock):
            self._add_categories(block)
        elif isinstance(block, SplineBlock):
            self._add_splines(block)
        else:
            return False
        return True

    def fold(self, intercepts: Floats) -> Product:
        steps = np.concatenate(self._steps)
        knots = np.concatenate(self._knots, dtype=np.float64)
        table = np.ascontiguousarray(np.concatenate(self._tables, dtype=np.float64))
        intercepts = np.array(intercepts, dtype=np.float64)

        def product(rows: Rows) -> Floats:
            # One type of array, so that no caller waits for another compilation.
            cells = rows.cells
            if cells.dtype != np.float64 or not cells.flags.carray:
                cells = np.array(cells, dtype=np.float64, order="C")
            sums = np.empty((len(cells), len(intercepts)))
            _add_up(cells, steps, knots, table, intercepts, sums)
            return sums

        return product

    def _add_numbers(self, block: NumberBlock) -> None:
        table = self._weights[block.features] * block.scale[:, None]
        steps = self._new_steps(_NUMBER, block.cells, table, np.arange(len(table)))
        steps["fill"] = block.fills
        steps["offset"] = block.offset

    def _add_categories(self, block: CategoryBlock) -> None:
        table = block.table(self._weights)
        steps = self._new_steps(_CATEGORY, block.cells, table, block.zero_slots)
        steps["fill"] = BLANK

    def _add_splines(self, block: SplineBlock) -> None:
        table = self._weights[block.features]
        entries = np.searchsorted(block.features, block.first_hats)
        steps = self._new_steps(_SPLINE, block.cells, table, entries)
        steps["fill"] = block.fills
        steps["has_flag"] = block.has_flag
        steps["knots"] = [len(knots) for knots in block.knots]
        steps["first_knot"] = np.cumsum(steps["knots"]) - steps["knots"]
        self._knots = list(block.knots)

    def _new_steps(self, kind: int, cells: Array, table: Floats, entries: Array) -> Array:
        steps = np.zeros(len(cells), _STEP)
        steps["kind"] = kind
        steps["cell"] = cells
        steps["entry"] = entries + sum(len(earlier) for earlier in self._tables)
        self._steps.append(steps)
        self._tables.append(table)
        return steps


@compiled
def _add_up(
    cells: Floats, steps: Array, knots: Floats, table: Floats, intercepts: Floats, sums: Floats
) -> None:
    """Fill `sums` (rows, outputs). Every row is summed alone and in the same order."""
    for row in range(len(cells)):
        for output in range(len(intercepts)):
            sums[row, output] = intercepts[output]
        for step in steps:
            value = cells[row, step.cell]
            if np.isnan(value):
                value = step.fill
                if step.has_flag:
                    _add(sums, row, table, step.entry + step.knots, 1.0)
            if step.kind == _NUMBER:
                _add(sums, row, table, step.entry, value - step.offset)
            elif step.kind == _CATEGORY:
                _add(sums, row, table, step.entry + int(value), 1.0)
            elif np.isinf(value):
                sums[row, 0] = np.nan  # an overflow, as it is in any other model
            elif step.knots == 1:
                _add(sums, row, table, step.entry, 1.0)
            else:
                left, share = _interval(knots, step.first_knot, step.knots, value)
                _add_between(sums, row, table, step.entry + left, share)


@inlined
def _interval(knots: Floats, first: int, count: int, value: float) -> tuple[int, float]:
    """Which interval of a column's knots holds the value, and how far along it the value is."""
    last = first + count - 1
    value = min(max(value, knots[first]), knots[last])
    left = first
    # Counting has no branch to mispredict, so on a few knots it beats a binary search.
    for inner in range(np.uintp(first + 1), np.uintp(last)):
        left += int(knots[inner] <= value)
    return left - first, (value - knots[left]) / (knots[left + 1] - knots[left])


@inlined
def _add(sums: Floats, row: int, table: Floats, entry: int, factor: float) -> None:
    for output in range(table.shape[1]):
        sums[row, output] += factor * table[entry, output]


@inlined
def _add_between(sums: Floats, row: int, table: Floats, entry: int, share: float) -> None:
    for output in range(table.shape[1]):
        sums[row, output] += (1 - share) * table[entry, output] + share * table[entry + 1, output]
