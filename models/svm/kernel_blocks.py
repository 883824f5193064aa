"""Blocks of the RBF kernel, 2^t in the terms of `space`, for the scorer and the solver."""

import numpy as np

from ...compute.arrays import Array, Floats, Ints, Matrix
from ...compute.compiler import compiled
from ...compute.simd import BYTES, exp2, fma, load, splat, store
from .packing import Coordinates, PackedPoints, ScaledRows, padded

BLOCK_ROWS = 64  # with BLOCK_POINTS, a block that stays in the second-level cache
BLOCK_POINTS = 512
RUN = 96  # float32 sums this many terms at a time, which keeps its error bound small


class KernelTo:
    """The float64 kernel between any rows and one set of vectors: (rows, vectors)."""

    def __init__(self, vectors: Matrix, gamma: float) -> None:
        self.count, width = vectors.shape
        self.space = Coordinates.around(vectors, gamma, np.float64)
        order = padded(np.arange(self.count))
        self.points = self.space.points(self.space.rows(vectors), order, width)

    def __call__(self, matrix: Matrix) -> Floats:
        block = np.empty((matrix.shape[0], len(self.points.halves)))
        which = np.arange(len(block))
        exponents(self.space.rows(matrix), which, self.points, 0, block.shape[1], block)
        exponentiate(block, 0, block.size, 1.0)
        return block[:, : self.count]


@compiled
def exponents(
    rows: ScaledRows, which: Ints, points: PackedPoints, first: int, last: int, out: Array
) -> None:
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
    rows: ScaledRows, which: Ints, points: PackedPoints, first: int, last: int, out: Array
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
