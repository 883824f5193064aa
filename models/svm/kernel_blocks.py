"""Blocks of the RBF kernel, for the scorer and the solver. `packing` draws the layout."""

from typing import Any

import numpy as np

from ...compute.arrays import Array, Floats, Ints, Matrix
from ...compute.compiler import compiled, inlined
from ...compute.simd import exp2, fma, lane_count, load, splat, store
from .packing import Coordinates, PackedPoints, ScaledRows, lists_every_entry, padded_order

BLOCK_ROWS = 64  # with BLOCK_POINTS, a block that stays in the second-level cache
BLOCK_POINTS = 512
FLOAT32_TERMS = 96  # float32 sums this many terms at a time, which keeps its error bound small
ZERO: Any = np.intp(0)  # as an argument: for a literal 0, numba would compile the callee once more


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
        exponents(rows, np.arange(count), self._points, 0, positions, block)
        exponentiate(block, 1.0)
        return block[:, : self.vectors.shape[0]]

    def __reduce__(self) -> tuple[Any, ...]:
        """Another processor packs the vectors for itself."""
        return KernelTo, (self.vectors, self.gamma)


@compiled
def exponents(
    rows: ScaledRows, which: Ints, points: PackedPoints, first: int, last: int, out: Array
) -> None:
    """Set out[r, p - first] = t(rows[which[r]], points[p]) for first <= p < last.

    `first` and `last` are multiples of PANEL. In float64, four rows at a time sum in the same order
    as one does, so a row's result does not depend on its neighbours.
    """
    if points.is_by_feature:
        _by_feature(rows, which, points, first, last, out)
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


@compiled
def exponentiate(block: Array, factor: float) -> None:
    """Replace each t by 2^(factor t)."""
    for at in range(0, block.size, lane_count(block)):
        store(block, at, exp2(load(block, at) * splat(factor, block)))


@inlined
def _terms_per_sum(out: Array, width: int) -> int:
    if out.itemsize == 4:
        return FLOAT32_TERMS
    return width


@compiled
def _four_rows_at_a_time(
    rows: ScaledRows, which: Ints, points: PackedPoints, first: int, last: int, out: Array
) -> None:
    """Four rows share each load of a panel, which keeps the multipliers busy."""
    _, _, values, half_norms = rows
    panels = points.panels
    _, width, lanes = panels.shape
    stride = out.shape[1]
    terms = _terms_per_sum(out, width)
    zero = splat(0, out)
    for p in range(first, last, lanes):
        panel = p * width
        point_norms = load(points.half_norms, p)
        for r in range(0, len(which), 4):
            a = which[r]
            b = which[r + 1]
            c = which[r + 2]
            d = which[r + 3]
            at = r * stride + p - first
            store(out, at, zero - (point_norms + splat(half_norms[a], out)))
            store(out, at + stride, zero - (point_norms + splat(half_norms[b], out)))
            store(out, at + 2 * stride, zero - (point_norms + splat(half_norms[c], out)))
            store(out, at + 3 * stride, zero - (point_norms + splat(half_norms[d], out)))
            for start in range(0, width, terms):
                sum_a = sum_b = sum_c = sum_d = zero
                for j in range(start, min(start + terms, width)):
                    y = load(panels, panel + j * lanes)
                    sum_a = fma(splat(values[np.uintp(a * width + j)], out), y, sum_a)
                    sum_b = fma(splat(values[np.uintp(b * width + j)], out), y, sum_b)
                    sum_c = fma(splat(values[np.uintp(c * width + j)], out), y, sum_c)
                    sum_d = fma(splat(values[np.uintp(d * width + j)], out), y, sum_d)
                store(out, at, load(out, at) + sum_a)
                store(out, at + stride, load(out, at + stride) + sum_b)
                store(out, at + 2 * stride, load(out, at + 2 * stride) + sum_c)
                store(out, at + 3 * stride, load(out, at + 3 * stride) + sum_d)


@compiled
def _one_row_at_a_time(
    rows: ScaledRows, which: Ints, points: PackedPoints, first: int, last: int, out: Array
) -> None:
    """Visits only the entries that a row lists."""
    starts, features, values, half_norms = rows
    panels = points.panels
    _, width, lanes = panels.shape
    terms = np.uintp(_terms_per_sum(out, width))
    zero = splat(0, out)
    for p in range(first, last, lanes):
        panel = p * width
        point_norms = load(points.half_norms, p)
        for r in range(len(which)):
            row = which[r]
            t = zero - (point_norms + splat(half_norms[row], out))
            start = np.uintp(starts[row])
            end = np.uintp(starts[row + 1])
            while start < end:
                stop = min(start + terms, end)
                products = zero
                for entry in range(start, stop):
                    y = load(panels, panel + features[entry] * lanes)
                    products = fma(splat(values[entry], out), y, products)
                t = t + products
                start = stop
            store(out, r * out.shape[1] + p - first, t)


@compiled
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


@compiled
def _by_feature(
    rows: ScaledRows, which: Ints, points: PackedPoints, first: int, last: int, out: Array
) -> None:
    """Visits only the points that share a feature with the row."""
    positions = points.positions
    for r, row in enumerate(which):
        row_term = splat(-rows.half_norms[row], out)
        for p in range(first, last, lane_count(out)):
            store(out, r * out.shape[1] + p - first, row_term - load(points.half_norms, p))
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
