"""Rows and points, laid out so that the RBF kernel between them is one matrix product.

Both are first centred, and scaled by sqrt(2 gamma / ln 2). Then

    exp(-gamma |x - y|²) = 2^t,   t = x·y - |x|²/2 - |y|²/2,

and t is called the *exponent*. The centre is the median, which turns a column's commonest value
into a zero that the product can skip.

The *rows* x come and go, and are kept in CSR form. The *points* y, such as support vectors, are
packed once into *panels*, so that one vector load fetches one feature of many points. With vectors
of 4 lanes, 3 features, and two groups of 5 and 3 points:

    position       0   1   2   3     4   5   6   7     8   9  10  11
    order          0   1   2   3     4   4   4   4     5   6   7   7    the point at each position
                   '------ group 0 ----' padding       '- group 1 ' padding
                 +----------------+-----------------+-----------------+
    feature 0    | y0  y1  y2  y3 | y4  y4  y4  y4  | y5  y6  y7  y7  |  <- each is one load
    feature 1    | y0  y1  y2  y3 | y4  y4  y4  y4  | y5  y6  y7  y7  |
    feature 2    | y0  y1  y2  y3 | y4  y4  y4  y4  | y5  y6  y7  y7  |
                 +--- panel 0 ----+---- panel 1 ----+---- panel 2 ----+  each is contiguous

    exponents      t(x, y) for one row x on each line, with a column for each position

A group, such as one class, starts on a panel, so no loop needs a remainder. Padding repeats a point
and is given no weight. Wide sparse points would make panels of zeros, so they are listed *by
feature* (CSC) instead. All of this depends on the processor's vector width, and is never stored.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike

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
from ...compute.simd import BYTES, aligned, fma, lane_count, load, splat, total
from .quantised import is_worth_quantising, quantise

PANEL = BYTES // 4  # groups are padded to a multiple of this, which suits both precisions

_SKIP_ZEROS_BELOW = 0.4  # the share of nonzeros under which skipping beats the blocked product
_CENTRE_SAMPLE = 128  # rows enough for a rough median
_NO_INDICES: Ints = np.empty(0, np.intp)


class ScaledRows(NamedTuple):
    """Centred and scaled rows, in CSR form."""

    starts: Ints
    features: Array
    values: Array
    half_norms: Array  # |x|²/2


class PackedPoints(NamedTuple):
    """Centred and scaled points. numba wants one type, so it has the fields of both layouts."""

    half_norms: Array  # |y|²/2 at each position
    is_by_feature: bool
    needs_differences: bool  # t = -|x - y|²/2, since the product would cancel too many digits
    is_quantised: bool  # the features are the words of `quantised`, and so are those of the rows
    panels: Array  # (panel, feature, lane), unless by feature
    starts: Ints  # these three are the CSC form, if by feature
    positions: Ints
    values: Array


@dataclass(frozen=True, kw_only=True)
class Coordinates:
    """The centre and the scale of one set of points, in one precision."""

    is_by_feature: bool
    centre: Floats  # of no features if by feature, since centring would fill in the zeros
    scale: float
    like: Array  # carries the precision, since numba takes an array more quickly than a dtype
    needs_differences: bool = False
    is_quantised: bool = False  # for the precision int16, whose sums are float32

    @classmethod
    def around(cls, points: Matrix, gamma: float, dtype: DTypeLike) -> Self:
        is_by_feature = _is_by_feature(points)
        if is_by_feature:
            centre = np.zeros(0)
        else:
            centre = _median(_sample(points))
        scale = math.sqrt(2 * gamma / math.log(2))
        return cls(
            is_by_feature=is_by_feature,
            centre=centre,
            scale=scale,
            like=np.empty(0, np.promote_types(dtype, np.float32)),
            is_quantised=dtype == np.int16,
        )

    def rows(self, matrix: Matrix) -> ScaledRows:
        if self.is_quantised:
            quantised = quantise(np.ascontiguousarray(dense(matrix)), self.centre, self.scale)
            return as_rows(quantised.words, quantised.half_norms)
        if not self.is_by_feature:
            values = np.ascontiguousarray(dense(matrix))
            return scale_rows(values, self.centre, self.scale, self.needs_differences, self.like)
        sparse = csr(matrix)
        half_norms = squared_lengths(sparse) * self.scale**2 / 2
        return ScaledRows(
            starts=sparse.indptr.astype(np.intp),
            features=sparse.indices.astype(np.uint32),
            values=(sparse.data * self.scale).astype(self.like.dtype),
            half_norms=half_norms.astype(self.like.dtype),
        )

    def points(self, rows: ScaledRows, order: Ints, width: int) -> PackedPoints:
        """Pack the rows named in `order`, whose length is a multiple of PANEL."""
        if self.is_quantised:
            width = int(rows.starts[1])
        if not self.is_by_feature:
            return PackedPoints(
                half_norms=rows.half_norms[order],
                is_by_feature=False,
                needs_differences=self.needs_differences,
                is_quantised=self.is_quantised,
                panels=pack(rows, order, width),
                starts=_NO_INDICES,
                positions=_NO_INDICES,
                values=self.like,
            )
        shape = (len(rows.half_norms), width)
        by_row = csr((rows.values, rows.features, rows.starts), shape=shape)
        by_feature = by_row[order].tocsc()
        return PackedPoints(
            half_norms=rows.half_norms[order],
            is_by_feature=True,
            needs_differences=False,
            is_quantised=False,
            panels=self.like.reshape(0, 0, 0),
            starts=by_feature.indptr.astype(np.intp),
            positions=by_feature.indices.astype(np.intp),
            values=by_feature.data,
        )


def suits_int16(points: Matrix) -> bool:
    """Whether the points are wide, with too few zeros to gain more by skipping those."""
    if _is_by_feature(points) or not is_worth_quantising(points.shape[1]):
        return False
    sample = _sample(points)
    return bool(np.mean(sample != _median(sample)) > _SKIP_ZEROS_BELOW)


def _is_by_feature(points: Matrix) -> bool:
    return not is_dense(points) and points.shape[1] > WIDE


def _median(sample: Floats) -> Floats:
    """One of each column's own values."""
    middle = len(sample) // 2
    median: Floats = np.partition(sample, middle, axis=0)[middle]
    return median


def _sample(points: Matrix) -> Floats:
    return dense(points[:: points.shape[0] // _CENTRE_SAMPLE + 1])


def as_rows(matrix: Array, half_norms: Array) -> ScaledRows:
    """A matrix that is already scaled, as rows that list every entry."""
    count, width = matrix.shape
    return ScaledRows(
        starts=np.arange(count + 1) * width,
        features=np.tile(np.arange(width, dtype=np.uint32), count),
        values=matrix.ravel(),
        half_norms=half_norms,
    )


def padded_order(group_sizes: Ints) -> tuple[Ints, Ints]:
    """The point at each position, and the position where each group starts, then the end."""
    order = []
    group_starts = [0]
    first = 0
    for size in group_sizes.tolist():
        padded_size = math.ceil(size / PANEL) * PANEL
        last = first + size - 1
        order.append(np.minimum(np.arange(first, first + padded_size), last))
        group_starts.append(group_starts[-1] + padded_size)
        first += size
    return np.concatenate(order), np.array(group_starts)


@inlined
def lists_every_entry(rows: ScaledRows, width: int) -> bool:
    """Whether no zero is skipped, so that feature j of row r is values[r * width + j]."""
    return bool(rows.starts[-1] == len(rows.half_norms) * width)


@compiled
def scale_rows(
    matrix: Floats, centre: Floats, scale: float, keep_zeros: bool, like: Array
) -> ScaledRows:
    """(matrix - centre) * scale, in the precision of `like`. Zeros are skipped if they are many."""
    count, width = matrix.shape
    nonzeros = 0
    for row in range(count):
        for j in range(width):
            if matrix[row, j] != centre[j]:
                nonzeros += 1
    keep_zeros = keep_zeros or nonzeros > _SKIP_ZEROS_BELOW * matrix.size

    size = matrix.size
    if not keep_zeros:
        size = nonzeros + 1  # room for a zero that is written after the last nonzero
    starts = np.zeros(count + 1, np.intp)
    features = np.empty(size, np.uint32)
    values = np.empty(size, like.dtype)
    half_norms = np.empty(count, like.dtype)
    end = np.uintp(0)  # unsigned indices spare numba its test for negative ones
    for row in range(count):
        half_norms[row] = _squared_distance(matrix, row, centre) * scale * scale / 2
        if keep_zeros:
            for j in range(np.uintp(width)):
                features[end + j] = j
                values[end + j] = (matrix[row, j] - centre[j]) * scale
            end += np.uintp(width)
        else:
            for j in range(width):
                features[end] = j
                values[end] = (matrix[row, j] - centre[j]) * scale
                # A zero is written too, and then written over: that is quicker than a branch.
                if matrix[row, j] != centre[j]:
                    end += np.uintp(1)
        starts[row + 1] = end
    return ScaledRows(starts=starts, features=features, values=values, half_norms=half_norms)


@inlined
def _squared_distance(matrix: Floats, row: int, centre: Floats) -> float:
    width = len(centre)
    lanes = lane_count(centre)
    in_vectors = width // lanes * lanes
    distance = 0.0
    if in_vectors > 0:
        sums = splat(0, centre)
        for j in range(0, in_vectors, lanes):
            difference = load(matrix, row * width + j) - load(centre, j)
            sums = fma(difference, difference, sums)
        distance = total(sums)
    for j in range(in_vectors, width):
        distance += (matrix[row, j] - centre[j]) ** 2
    return distance


@compiled
def pack(rows: ScaledRows, order: Ints, width: int) -> Array:
    """The rows named in `order` as panels: (panel, feature, lane)."""
    lanes = lane_count(rows.values)
    panels = aligned(len(order) * width, rows.values)
    panels[:] = 0
    for position, row in enumerate(order):
        panel = position // lanes
        lane = position % lanes
        start = np.uintp(panel * width * lanes + lane)
        for entry in range(np.uintp(rows.starts[row]), np.uintp(rows.starts[row + 1])):
            panels[start + rows.features[entry] * np.uintp(lanes)] = rows.values[entry]
    return panels.reshape(len(order) // lanes, width, lanes)
