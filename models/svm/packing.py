"""*ScaledRows* and packed *points*, in the space where the RBF kernel between them is cheapest.

Both are first centred and stretched by sqrt(2 gamma / ln 2). Then

    exp(-gamma |x - y|²) = 2^t,   t = x·y - |x|²/2 - |y|²/2,

so a block of exponents is one matrix product. The centre is the median, which turns a column's
commonest value into a zero that the product can skip.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from ...compute.arrays import (
    WIDE,
    Array,
    Floats,
    Ints,
    Matrix,
    csr,
    dense,
    is_dense,
    squared_lengths,
)
from ...compute.compiler import compiled, inlined
from ...compute.simd import BYTES, aligned, fma, load, splat, total

PANEL = BYTES // 4  # points are padded to a multiple of this, which suits both precisions
_SKIP_ZEROS_BELOW = 0.4  # the share of nonzeros under which skipping beats the blocked product


class ScaledRows(NamedTuple):
    """Stretched rows in CSR form. Dense rows list every entry."""

    starts: Ints
    features: Array
    values: Array
    halves: Array  # |x|²/2


class PackedPoints(NamedTuple):
    """Stretched points: dense ones in panels, wide sparse ones by feature in CSC form."""

    panels: Array  # (panel, feature, lane)
    halves: Array  # |y|²/2
    starts: Ints
    members: Ints
    values: Array
    subtract: bool  # take differences, since the product would cancel too many digits


@dataclass(frozen=True)
class Coordinates:
    """The stretched space of one set of points, in one precision."""

    centre: Floats | None  # None for wide sparse points
    stretch: float
    like: Array  # an empty array of the precision
    subtract: bool = False

    @classmethod
    def around(cls, points: Matrix, gamma: float, dtype: Any) -> Self:
        stretch = math.sqrt(2 * gamma / math.log(2))
        if not is_dense(points) and points.shape[1] > WIDE:
            return cls(None, stretch, np.empty(0, dtype))
        sample = dense(points[:: points.shape[0] // 128 + 1])
        centre = np.partition(sample, len(sample) // 2, axis=0)[len(sample) // 2]
        return cls(centre, stretch, np.empty(0, dtype))

    def rows(self, matrix: Matrix) -> ScaledRows:
        if self.centre is not None:
            matrix = np.ascontiguousarray(dense(matrix))
            return stretched(matrix, self.centre, self.stretch, self.subtract, self.like)
        matrix = csr(matrix)
        values, starts = matrix.data * self.stretch, matrix.indptr.astype(np.intp)
        squares = squared_lengths(matrix) * self.stretch**2
        features, dtype = matrix.indices.astype(np.uint32), self.like.dtype
        return ScaledRows(starts, features, values.astype(dtype), (squares / 2).astype(dtype))

    def points(self, rows: ScaledRows, order: Ints, width: int) -> PackedPoints:
        """Pack the rows named in `order`, whose length is a multiple of PANEL."""
        halves, nothing = rows.halves[order], np.empty(0, np.intp)
        if self.centre is not None:
            panels = pack(rows, order, width)
            return PackedPoints(panels, halves, nothing, nothing, self.like, self.subtract)
        shape = (len(rows.halves), width)
        columns = csr((rows.values, rows.features, rows.starts), shape=shape)[order].tocsc()
        starts, members = columns.indptr.astype(np.intp), columns.indices.astype(np.intp)
        return PackedPoints(
            self.like.reshape(0, 0, 0), halves, starts, members, columns.data, False
        )


def padded(order: Ints) -> Ints:
    """`order` with its last entry repeated up to a multiple of PANEL."""
    return np.concatenate([order, order[-1:].repeat(-len(order) % PANEL)])


@compiled
def stretched(
    matrix: Floats, centre: Floats, stretch: float, keep_zeros: bool, like: Array
) -> ScaledRows:
    count, width = matrix.shape
    nonzeros = 0
    for row in range(count):
        for j in range(width):
            nonzeros += matrix[row, j] != centre[j]
    keep_zeros |= nonzeros > _SKIP_ZEROS_BELOW * matrix.size
    size = matrix.size if keep_zeros else nonzeros + 1
    features, values = np.empty(size, np.uint32), np.empty(size, like.dtype)
    starts, halves = np.zeros(count + 1, np.intp), np.empty(count, like.dtype)
    end = np.uintp(0)
    for row in range(count):
        halves[row] = _squared_distance(matrix, row, centre) * stretch * stretch / 2
        if keep_zeros:
            for j in range(np.uintp(width)):
                features[end + j], values[end + j] = j, (matrix[row, j] - centre[j]) * stretch
            end += np.uintp(width)
        else:
            for j in range(width):
                features[end], values[end] = j, (matrix[row, j] - centre[j]) * stretch
                end += np.uintp(matrix[row, j] != centre[j])
        starts[row + 1] = end
    return ScaledRows(starts, features, values, halves)


@inlined
def _squared_distance(matrix: Floats, row: int, centre: Floats) -> float:
    width, lanes = len(centre), BYTES // centre.itemsize
    in_lanes, sums = width // lanes * lanes, splat(0, centre)
    for j in range(0, in_lanes, lanes):
        gap = load(matrix, row * width + j) - load(centre, j)
        sums = fma(gap, gap, sums)
    found: float = total(sums) if in_lanes else 0.0
    for j in range(in_lanes, width):
        found += (matrix[row, j] - centre[j]) ** 2
    return found


@compiled
def pack(rows: ScaledRows, order: Ints, width: int) -> Array:
    """The rows named in `order` as panels: (panel, feature, lane)."""
    lanes = BYTES // rows.values.itemsize
    flat = aligned(len(order) * width, rows.values)
    flat[:] = 0
    for at, row in enumerate(order):
        lane = np.uintp(at // lanes * width * lanes + at % lanes)
        for entry in range(np.uintp(rows.starts[row]), np.uintp(rows.starts[row + 1])):
            flat[lane + rows.features[entry] * np.uintp(lanes)] = rows.values[entry]
    return flat.reshape(len(order) // lanes, width, lanes)
