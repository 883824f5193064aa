"""basis @ weights for splines, with the numbers and categories beside them, in one compiled pass.

The basis is never built. Each cell adds rows of a table to its row's sums: a plain number one row
times its value, a category one row, and a spline the rows of the two knots around its value.
Indices are cast to unsigned, which spares numba a check for negative ones.
"""

import math

import numpy as np

from ...compute.arrays import Array, Floats
from ...compute.compiler import compiled, inlined
from ...compute.simd import BYTES, aligned, fma, load, splat, store, total, where_greater
from .blocks import DenseBlock, Product
from .category import BLANK, CategoryBlock
from .number import NumberBlock
from .rows import Rows
from .splines import SplineBlock

_NUMBER = 0
_CATEGORY = 1
_SPLINE = 2

_LANES = BYTES // 8  # float64 numbers in a vector
_MOST_TERMS = 3  # that one cell adds: two knots and the flag of a blank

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

    def __init__(self, weights: Floats, intercepts: Floats) -> None:
        self._weights = weights
        self._steps: list[Array] = []
        self._tables: list[Floats] = [intercepts[None]]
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

    def fold(self) -> Product:
        steps = np.concatenate(self._steps)
        knots = np.concatenate(self._knots)
        table = _in_whole_lanes(np.concatenate(self._tables, dtype=np.float64), 0)
        outputs = self._weights.shape[1]

        def product(rows: Rows) -> Floats:
            # One type of array, so that no caller waits for another compilation.
            cells = rows.cells
            if cells.dtype != np.float64 or not cells.flags.carray:
                cells = np.array(cells, dtype=np.float64, order="C")
            sums = np.empty((len(cells), outputs))
            _add_up(cells, steps, knots, table, sums)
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
        self._knots = [_in_whole_lanes(knots[None], np.inf)[0] for knots in block.knots]
        sizes = [len(knots) for knots in self._knots]
        steps["first_knot"] = np.cumsum(sizes) - sizes

    def _new_steps(self, kind: int, cells: Array, table: Floats, entries: Array) -> Array:
        steps = np.zeros(len(cells), _STEP)
        steps["kind"] = kind
        steps["cell"] = cells
        steps["entry"] = entries + sum(len(earlier) for earlier in self._tables)
        self._steps.append(steps)
        self._tables.append(table)
        return steps


def _in_whole_lanes(table: Floats, padding: float) -> Floats:
    """With each row padded to a whole number of the processor's vectors."""
    rows, columns = table.shape
    width = math.ceil(columns / _LANES) * _LANES
    padded = aligned(rows * width, np.empty(0)).reshape(rows, width)
    padded[:] = padding
    padded[:, :columns] = table
    return padded


@compiled
def _add_up(cells: Floats, steps: Array, knots: Floats, table: Floats, sums: Floats) -> None:
    """Fill `sums` (rows, outputs). Every row is summed alone and in the same order."""
    width = table.shape[1]
    entries = np.empty(_MOST_TERMS * len(steps), np.uintp)
    factors = np.empty(_MOST_TERMS * len(steps))
    padded_sums = np.empty(width)
    for row in range(len(cells)):
        count = _list_terms(cells, row, steps, knots, entries, factors)
        for first in range(0, width, _LANES):
            lanes = load(table, first)  # the intercepts
            for term in range(count):
                added = load(table, entries[term] * np.uintp(width) + np.uintp(first))
                lanes = fma(splat(factors[term], table), added, lanes)
            store(padded_sums, first, lanes)
        for output in range(sums.shape[1]):
            sums[row, output] = padded_sums[output]


@inlined
def _list_terms(
    cells: Floats, row: int, steps: Array, knots: Floats, entries: Array, factors: Floats
) -> int:
    """List the table's rows that one row adds, each with its factor, and give their count."""
    count = 0
    for step in steps:
        value = cells[row, np.uintp(step.cell)]
        if np.isnan(value):
            value = step.fill
            if step.has_flag:
                count = _append(entries, factors, count, step.entry + step.knots, 1.0)
        if step.kind == _NUMBER:
            count = _append(entries, factors, count, step.entry, value - step.offset)
        elif step.kind == _CATEGORY:
            count = _append(entries, factors, count, step.entry + int(value), 1.0)
        elif np.isinf(value):  # an overflow, as it is in any other model
            count = _append(entries, factors, count, step.entry, np.nan)
        elif step.knots == 1:
            count = _append(entries, factors, count, step.entry, 1.0)
        else:
            left, share = _interval(knots, step.first_knot, step.knots, value)
            count = _append(entries, factors, count, step.entry + left, 1 - share)
            count = _append(entries, factors, count, step.entry + left + 1, share)
    return count


@inlined
def _append(entries: Array, factors: Floats, count: int, entry: int, factor: float) -> int:
    entries[np.uintp(count)] = entry
    factors[np.uintp(count)] = factor
    return count + 1


@inlined
def _interval(knots: Floats, first: int, count: int, value: float) -> tuple[int, float]:
    """Which interval of a column's knots holds the value, and how far along it the value is."""
    # Counting in vectors has no branch to mispredict, so it beats a binary search.
    values = splat(value, knots)
    zeros = splat(0, knots)
    ones = splat(1, knots)
    passed = zeros
    for vector in range((count + _LANES - 1) // _LANES):
        passed = passed + where_greater(values, load(knots, first + vector * _LANES), ones, zeros)
    left = int(min(max(total(passed) - 1, 0.0), count - 2.0))
    low = knots[np.uintp(first + left)]
    high = knots[np.uintp(first + left + 1)]
    share = (value - low) / (high - low)
    return left, min(max(share, 0.0), 1.0)
