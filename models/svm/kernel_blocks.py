"""Blocks of the RBF kernel, for the scorer and the solver. `packing` draws the layout."""

from typing import Any

import numpy as np

from ...compute.arrays import Array, Floats, Ints, Matrix
from ...compute.compiler import compiled, inlined, subroutine
from ...compute.simd import BYTES, exp2, fma, lane_count, load, splat, store
from .packing import Coordinates, PackedPoints, ScaledRows, lists_every_entry, padded_order
from .quantised import add_products

BLOCK_ROWS = 64  # with BLOCK_POINTS, a block that stays in the second-level cache
BLOCK_POINTS = 512
FLOAT32_TERMS = 96  # float32 sums this many terms at a time, which keeps its error bound small

# A lone row sums this many panels side by side, since a sum must wait for its last addition.
_PANELS_AT_ONCE = 256 // BYTES


class KernelTo:
    """The float64 kernel between any rows and one set of vectors: (rows, vectors)."""

    def __init__(self, vectors: Matrix, gamma: float) -> None:
        self.vectors = vectors
        self.gamma = gamma
        count, width = vectors.shape
        order, _ = padded_order(np.array([count]))
        self._coordinates = Coordinates.around(vectors, gamma, np.float64)
        self._points = self._coordinates.points(self._coordinates.rows(vectors), order, width)

    def __call__(self, matrix: Matrix) -> Floats:
        count = matrix.shape[0]
        positions = len(self._points.half_norms)
        rows = self._coordinates.rows(matrix)
        block = np.empty((count, positions))
        _fill_with_kernel(rows, self._points, block)
        return block[:, : self.vectors.shape[0]]

    def __reduce__(self) -> tuple[Any, ...]:
        """Another processor packs the vectors for itself."""
        return KernelTo, (self.vectors, self.gamma)


@compiled
def _fill_with_kernel(rows: ScaledRows, points: PackedPoints, block: Array) -> None:
    exponents(rows, np.arange(len(block)), points, 0, block.shape[1], block)
    exponentiate(block, 1.0)


@subroutine
def exponents(
    rows: ScaledRows, which: Ints, points: PackedPoints, first: int, last: int, out: Array
) -> None:
    """Set out[r, p - first] = t(rows[which[r]], points[p]) for first <= p < last.

    `first` and `last` are multiples of PANEL. In float64, four rows at a time sum in the same order
    as one does, so a row's result does not depend on its neighbours.
    """
    if points.is_by_feature:
        _by_feature(rows, which, points, first, last, out)
    elif points.is_quantised:
        _set_to_norms(rows, which, points, first, last, out)
        add_products(rows.values, which, points.panels, first, last, out)
    elif points.needs_differences:
        _by_differences(rows, which, points, first, last, out)
    else:
        in_fours = 0
        if lists_every_entry(rows, points.panels.shape[1]):
            in_fours = len(which) // 4 * 4
        if in_fours > 0:
            _four_rows_at_a_time(rows, which[:in_fours], points, first, last, out)
        if in_fours < len(which):
            _one_row_at_a_time(rows, which[in_fours:], points, first, last, out[in_fours:])


@subroutine
def exponentiate(block: Array, factor: float) -> None:
    """Replace each t by 2^(factor t)."""
    for at in range(0, block.size, lane_count(block)):
        store(block, at, exp2(load(block, at) * splat(factor, block)))


@inlined
def _terms_per_sum(out: Array, width: int) -> int:
    if out.itemsize == 4:
        return FLOAT32_TERMS
    return width


@subroutine
def _four_rows_at_a_time(
    rows: ScaledRows, which: Ints, points: PackedPoints, first: int, last: int, out: Array
) -> None:
    """Four rows share each load of a panel, which keeps the multipliers busy."""
    _, _, values, half_norms = rows
    panels = points.panels
    _, width, lanes = panels.shape
    stride = out.shape[1]
    terms = _terms_per_sum(out, width)
    for p in range(first, last, lanes):
        panel = p * width
        point_norms = load(points.half_norms, p)
        for top in range(0, len(which), 4):
            a = which[top] * width
            b = which[top + 1] * width
            c = which[top + 2] * width
            d = which[top + 3] * width
            for start in range(0, width, terms):
                sum_a = sum_b = sum_c = sum_d = splat(0, out)
                for j in range(start, min(start + terms, width)):
                    y = load(panels, panel + j * lanes)
                    sum_a = fma(splat(values[np.uintp(a + j)], out), y, sum_a)
                    sum_b = fma(splat(values[np.uintp(b + j)], out), y, sum_b)
                    sum_c = fma(splat(values[np.uintp(c + j)], out), y, sum_c)
                    sum_d = fma(splat(values[np.uintp(d + j)], out), y, sum_d)
                sums = (sum_a, sum_b, sum_c, sum_d)
                for k in range(4):
                    at = (top + k) * stride + p - first
                    if start == 0:
                        row_norm = splat(half_norms[np.uintp(which[top + k])], out)
                        store(out, at, sums[k] - (point_norms + row_norm))
                    else:
                        store(out, at, sums[k] + load(out, at))


@subroutine
def _one_row_at_a_time(
    rows: ScaledRows, which: Ints, points: PackedPoints, first: int, last: int, out: Array
) -> None:
    """Visits only the entries that a row lists. The last panel stands in for any that are missing.

    Of the four sums, LLVM drops those past _PANELS_AT_ONCE, which are never stored.
    """
    starts, features, values, half_norms = rows
    panels = points.panels
    _, width, lanes = panels.shape
    terms = np.uintp(_terms_per_sum(out, width))
    for left in range(first, last, _PANELS_AT_ONCE * lanes):
        a = left * width
        b = min(left + lanes, last - lanes) * width
        c = min(left + 2 * lanes, last - lanes) * width
        d = min(left + 3 * lanes, last - lanes) * width
        for r in range(len(which)):
            row = np.uintp(which[r])
            start = np.uintp(starts[row])
            end = np.uintp(starts[row + np.uintp(1)])
            is_first = True
            while is_first or start < end:
                stop = min(start + terms, end)
                sum_a = sum_b = sum_c = sum_d = splat(0, out)
                for entry in range(start, stop):
                    x = splat(values[entry], out)
                    line = features[entry] * lanes
                    sum_a = fma(x, load(panels, a + line), sum_a)
                    sum_b = fma(x, load(panels, b + line), sum_b)
                    sum_c = fma(x, load(panels, c + line), sum_c)
                    sum_d = fma(x, load(panels, d + line), sum_d)
                sums = (sum_a, sum_b, sum_c, sum_d)
                for k in range(_PANELS_AT_ONCE):
                    p = left + k * lanes
                    at = r * out.shape[1] + p - first
                    if p < last and is_first:
                        norms = load(points.half_norms, p) + splat(half_norms[row], out)
                        store(out, at, sums[k] - norms)
                    elif p < last:
                        store(out, at, sums[k] + load(out, at))
                is_first = False
                start = stop


@subroutine
def _set_to_norms(
    rows: ScaledRows, which: Ints, points: PackedPoints, first: int, last: int, out: Array
) -> None:
    """t = -|x|²/2 - |y|²/2, for the products to be added to."""
    for r, row in enumerate(which):
        row_term = splat(-rows.half_norms[row], out)
        for p in range(first, last, lane_count(out)):
            store(out, r * out.shape[1] + p - first, row_term - load(points.half_norms, p))


@subroutine
def _by_differences(
    rows: ScaledRows, which: Ints, points: PackedPoints, first: int, last: int, out: Array
) -> None:
    """t = -|x - y|²/2, for rows that list every entry."""
    starts, features, values, _ = rows
    panels = points.panels
    _, width, lanes = panels.shape
    for p in range(first, last, lanes):
        panel = p * width
        for r in range(len(which)):
            row = which[r]
            squares = splat(0, out)
            for entry in range(np.uintp(starts[row]), np.uintp(starts[row + 1])):
                y = load(panels, panel + features[entry] * lanes)
                difference = splat(values[entry], out) - y
                squares = fma(difference, difference, squares)
            store(out, r * out.shape[1] + p - first, squares * splat(-0.5, out))


@subroutine
def _by_feature(
    rows: ScaledRows, which: Ints, points: PackedPoints, first: int, last: int, out: Array
) -> None:
    """Visits only the points that share a feature with the row."""
    positions = points.positions
    _set_to_norms(rows, which, points, first, last, out)
    for r, row in enumerate(which):
        for entry in range(rows.starts[row], rows.starts[row + 1]):
            feature = rows.features[entry]
            at = points.starts[feature]
            end = points.starts[feature + 1]
            if first > 0:
                at = _bisect(positions, first, at, end)
            while at < end and positions[at] < last:
                out[r, positions[at] - first] += rows.values[entry] * points.values[at]
                at += 1


@inlined
def _bisect(ascending: Ints, value: int, low: int, high: int) -> int:
    """As `bisect_left`. numba's searchsorted would import scipy in every process."""
    while low < high:
        middle = (low + high) // 2
        if ascending[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low
