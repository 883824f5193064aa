"""Blocks of the RBF kernel between *rows* and packed *points*, for the scorer and the solver.

Both are first centred and stretched by sqrt(2 gamma / ln 2). Then

    exp(-gamma |x - y|²) = 2^t,   t = x·y - |x|²/2 - |y|²/2,

so a block of exponents is one matrix product. The centre is the median, which turns a column's
commonest value into a zero that the product can skip.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from .arrays import WIDE, Array, Floats, Ints, Matrix, csr, dense, is_dense, squared_lengths
from .compiler import compiled, inlined
from .simd import BYTES, aligned, exp2, fma, load, splat, store, total

PANEL = BYTES // 4  # points are padded to a multiple of this, which suits both precisions
BLOCK_ROWS = 64  # with BLOCK_POINTS, a block that stays in the second-level cache
BLOCK_POINTS = 512
RUN = 96  # float32 sums this many terms at a time, which keeps its error bound small
_SKIP_ZEROS_BELOW = 0.4  # the share of nonzeros under which skipping beats the blocked product


class Rows(NamedTuple):
    """Stretched rows in CSR form. Dense rows list every entry."""

    starts: Ints
    features: Array
    values: Array
    halves: Array  # |x|²/2


class Points(NamedTuple):
    """Stretched points: dense ones in panels, wide sparse ones by feature in CSC form."""

    panels: Array  # (panel, feature, lane)
    halves: Array  # |y|²/2
    starts: Ints
    members: Ints
    values: Array
    subtract: bool  # take differences, since the product would cancel too many digits


@dataclass(frozen=True)
class Space:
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

    def rows(self, matrix: Matrix) -> Rows:
        if self.centre is not None:
            matrix = np.ascontiguousarray(dense(matrix))
            return Rows(*_stretch(matrix, self.centre, self.stretch, self.subtract, self.like))
        matrix = csr(matrix)
        values, starts = matrix.data * self.stretch, matrix.indptr.astype(np.intp)
        squares = squared_lengths(matrix) * self.stretch**2
        features, dtype = matrix.indices.astype(np.uint32), self.like.dtype
        return Rows(starts, features, values.astype(dtype), (squares / 2).astype(dtype))

    def points(self, rows: Rows, order: Ints, width: int) -> Points:
        """Pack the rows named in `order`, whose length is a multiple of PANEL."""
        halves, nothing = rows.halves[order], np.empty(0, np.intp)
        if self.centre is not None:
            panels = pack(rows, order, width)
            return Points(panels, halves, nothing, nothing, self.like, self.subtract)
        shape = (len(rows.halves), width)
        columns = csr((rows.values, rows.features, rows.starts), shape=shape)[order].tocsc()
        starts, members = columns.indptr.astype(np.intp), columns.indices.astype(np.intp)
        return Points(self.like.reshape(0, 0, 0), halves, starts, members, columns.data, False)


def padded(order: Ints) -> Ints:
    """`order` with its last entry repeated up to a multiple of PANEL."""
    return np.concatenate([order, order[-1:].repeat(-len(order) % PANEL)])


class KernelTo:
    """The float64 kernel between any rows and one set of vectors: (rows, vectors)."""

    def __init__(self, vectors: Matrix, gamma: float) -> None:
        self.count, width = vectors.shape
        self.space = Space.around(vectors, gamma, np.float64)
        order = padded(np.arange(self.count))
        self.points = self.space.points(self.space.rows(vectors), order, width)

    def __call__(self, matrix: Matrix) -> Floats:
        block = np.empty((matrix.shape[0], len(self.points.halves)))
        which = np.arange(len(block))
        exponents(self.space.rows(matrix), which, self.points, 0, block.shape[1], block)
        exponentiate(block, 0, block.size, 1.0)
        return block[:, : self.count]


@compiled
def _stretch(
    matrix: Floats, centre: Floats, stretch: float, keep_zeros: bool, like: Array
) -> tuple[Ints, Array, Array, Array]:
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
    return starts, features, values, halves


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
def pack(rows: Rows, order: Ints, width: int) -> Array:
    """The rows named in `order` as panels: (panel, feature, lane)."""
    lanes = BYTES // rows.values.itemsize
    flat = aligned(len(order) * width, rows.values)
    flat[:] = 0
    for at, row in enumerate(order):
        lane = np.uintp(at // lanes * width * lanes + at % lanes)
        for entry in range(np.uintp(rows.starts[row]), np.uintp(rows.starts[row + 1])):
            flat[lane + rows.features[entry] * np.uintp(lanes)] = rows.values[entry]
    return flat.reshape(len(order) // lanes, width, lanes)


@compiled
def exponents(rows: Rows, which: Ints, points: Points, first: int, last: int, out: Array) -> None:
    """Set out[r, p - first] = t(rows[which[r]], points[p]) for first <= p < last.

    `first` and `last` are multiples of PANEL. In float64, every path sums in the same order, so a
    row's result does not depend on its neighbours.
    """
    if len(points.starts):
        _wide_exponents(rows, which, points, first, last, out)
        return
    starts, features, values, halves = rows
    panels = points.panels
    _, width, lanes = panels.shape
    is_full = starts[-1] == len(halves) * width and not points.subtract
    in_fours = len(which) // 4 * 4 if is_full else 0
    stride, zero = out.shape[1], splat(0, out)
    run = RUN if out.itemsize == 4 else width
    for p in range(first, last, lanes):
        panel, point_halves = p * width, load(points.halves, p)
        # Four rows share each load of the panel, which keeps the multipliers busy.
        for r in range(0, in_fours, 4):
            a, b, c, d = which[r], which[r + 1], which[r + 2], which[r + 3]
            at = r * stride + p - first
            store(out, at, zero - (point_halves + splat(halves[a], out)))
            store(out, at + stride, zero - (point_halves + splat(halves[b], out)))
            store(out, at + 2 * stride, zero - (point_halves + splat(halves[c], out)))
            store(out, at + 3 * stride, zero - (point_halves + splat(halves[d], out)))
            for start in range(0, width, run):
                sum_a = sum_b = sum_c = sum_d = zero
                for j in range(start, min(start + run, width)):
                    y = load(panels, panel + j * lanes)
                    sum_a = fma(splat(values[np.uintp(a * width + j)], out), y, sum_a)
                    sum_b = fma(splat(values[np.uintp(b * width + j)], out), y, sum_b)
                    sum_c = fma(splat(values[np.uintp(c * width + j)], out), y, sum_c)
                    sum_d = fma(splat(values[np.uintp(d * width + j)], out), y, sum_d)
                store(out, at, load(out, at) + sum_a)
                store(out, at + stride, load(out, at + stride) + sum_b)
                store(out, at + 2 * stride, load(out, at + 2 * stride) + sum_c)
                store(out, at + 3 * stride, load(out, at + 3 * stride) + sum_d)
        for r in range(in_fours, len(which)):
            row, t = which[r], zero
            begin, end = np.uintp(starts[row]), np.uintp(starts[row + 1])
            if points.subtract:
                for entry in range(begin, end):
                    gap = splat(values[entry], out) - load(panels, panel + features[entry] * lanes)
                    t = fma(gap, gap, t)
                t = t * splat(-0.5, out)
            else:
                t = zero - (point_halves + splat(halves[row], out))
                while begin < end:
                    part, stop = zero, min(begin + np.uintp(run), end)
                    for entry in range(begin, stop):
                        y = load(panels, panel + features[entry] * lanes)
                        part = fma(splat(values[entry], out), y, part)
                    t, begin = t + part, stop
            store(out, r * stride + p - first, t)


@compiled
def _wide_exponents(
    rows: Rows, which: Ints, points: Points, first: int, last: int, out: Array
) -> None:
    """As `exponents`, visiting only the points that share a feature with the row."""
    members = points.members
    for r, row in enumerate(which):
        own = splat(-rows.halves[row], out)
        for p in range(first, last, BYTES // out.itemsize):
            store(out, r * out.shape[1] + p - first, own - load(points.halves, p))
        for entry in range(rows.starts[row], rows.starts[row + 1]):
            feature = rows.features[entry]
            at, end = points.starts[feature], points.starts[feature + 1]
            past = end if first else at
            while at < past:  # numba's searchsorted would import scipy in every process
                middle = (at + past) // 2
                at, past = (middle + 1, past) if members[middle] < first else (at, middle)
            while at < end and members[at] < last:
                out[r, members[at] - first] += rows.values[entry] * points.values[at]
                at += 1


@compiled
def exponentiate(block: Array, start: int, size: int, factor: float) -> None:
    """Replace t by 2^(factor t) at `size` flat positions from `start`."""
    for at in range(start, start + size, BYTES // block.itemsize):
        store(block, at, exp2(load(block, at) * splat(factor, block)))
