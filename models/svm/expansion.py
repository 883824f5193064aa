"""Margins of an RBF machine, f(x) = sum_i c_i k(x, y_i) + b, exactly or with a bound.

The bound on a float32 margin, with u = 2^-24 and m roundings in the sum x·y: an exponent is
off by at most D = (m + 8) u (|x|² + |y|²) / 2 in the stretched space (Higham, *Accuracy and
Stability of Numerical Algorithms*, section 3.1, plus the roundings of its inputs). While D <= 1/2,
that changes a kernel value by a share of less than D. The exponential, the coefficient and the
sum over one block add less than 64 u. So the margin is off by at most sum_i |c_i| k_i (D_i + 64 u).
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...compute.arrays import Array, Floats, Ints, Matrix, dense
from ...compute.compiler import compiled, inlined
from ...compute.simd import BYTES, aligned, exp2, fma, load, splat, store, total
from .kernel_blocks import BLOCK_POINTS, BLOCK_ROWS, RUN, exponents
from .machines import Rbf
from .multiclass import Rule
from .packing import Coordinates, PackedPoints, ScaledRows, padded, stretched
from .pairs import worst_margins

_UNIT_32, _UNIT_64 = 2.0**-24, 2.0**-53
_EXACT = 1e-6  # how near a float64 margin is promised to be to the true one


class Layout(NamedTuple):
    points: PackedPoints
    blocks: Ints
    coefficients: Array  # (coefficient rows, points), flat
    targets: Ints
    intercepts: Floats
    reach: float  # the largest |y|² / 2


class Expansion:
    """An RBF machine laid out for one precision."""

    def __init__(self, machine: Rbf, dtype: Any) -> None:
        vectors, outputs = machine.vectors, len(machine.intercepts)
        self.space = Coordinates.around(vectors, machine.gamma, dtype)
        rows = self.space.rows(vectors)
        self.halves, reach = rows.halves, float(rows.halves.max())
        heaviest = np.abs(machine.coefficients).max(axis=0)
        # Typical rounding, not the worst case: the slower path is for badly scaled data alone.
        if dtype == np.float64 and 100 * _UNIT_64 * reach * heaviest.max() > _EXACT / 100:
            self.space = replace(self.space, subtract=True)

        groups = np.split(np.arange(vectors.shape[0]), np.cumsum(machine.groups)[:-1])
        order = np.concatenate([padded(group) for group in groups])
        points = self.space.points(rows, order, vectors.shape[1])
        blocks = _blocks([len(padded(group)) for group in groups])

        coefficients, targets = machine.coefficients, machine.targets
        if dtype == np.float32:
            # Two more sums for each group give the error bound.
            coefficients = np.vstack([coefficients, heaviest, heaviest * rows.halves])
            targets = np.hstack([targets, outputs + np.arange(2 * len(groups)).reshape(-1, 2)])
        flat = aligned(len(coefficients) * len(order), self.space.like)
        is_padding = np.diff(order, prepend=-1) == 0
        flat[:] = np.where(is_padding, 0, coefficients[:, order]).ravel()
        self._layout = Layout(points, blocks, flat, targets, machine.intercepts, reach)

    def evaluate(self, features: Matrix) -> tuple[Floats, Floats]:
        """Margins (rows, outputs), and in float32 a bound on each row's error (rows,)."""
        return _expand(self.space.rows(features), self._layout)

    def certain_labels(self, features: Matrix, rule: Rule, classes: int) -> Ints:
        """Each row's class, or -1 where rounding leaves it in doubt."""
        paired_classes = classes if rule in ("ovo", "vote") else 0
        space, how = self.space, (self._layout, paired_classes, rule == "vote")
        if space.centre is None:
            return _certain_labels(space.rows(features), *how)
        matrix = np.ascontiguousarray(dense(features))
        return _certain_of_dense(matrix, space.centre, space.stretch, *how)


def _blocks(sizes: list[int]) -> Ints:
    """(first, last, group) for runs of points that stay within one group."""
    ends = np.cumsum(sizes)
    return np.array(
        [
            (first, min(first + BLOCK_POINTS, end), group)
            for group, (size, end) in enumerate(zip(sizes, ends, strict=True))
            for first in range(end - size, end, BLOCK_POINTS)
        ]
    )


@compiled
def _expand(rows: ScaledRows, layout: Layout) -> tuple[Floats, Floats]:
    points, blocks, coefficients, targets, intercepts, _ = layout
    count, outputs, size = len(rows.halves), len(intercepts), len(points.halves)
    # A wide sparse row meets all the points at once, since they are listed by feature.
    is_wide = len(points.starts) > 0
    height, stride = (1, size) if is_wide else (BLOCK_ROWS, BLOCK_POINTS)
    block = aligned(min(count, height) * stride, coefficients).reshape(-1, stride)
    sums = np.empty((len(block), outputs + 2 * len(targets)))
    margins, errors = np.empty((count, outputs)), np.empty(count)
    for top in range(0, count, height):
        which = np.arange(top, min(top + height, count))
        sums[:] = 0
        for b in range(len(blocks)):
            first, last, group = blocks[b, 0], blocks[b, 1], blocks[b, 2]
            if not (is_wide and b):
                exponents(rows, which, points, first, size if is_wide else last, block)
            for r in range(len(which)):
                start = r * stride + (first if is_wide else 0)
                for at in range(start, start + last - first, BYTES // block.itemsize):
                    store(block, at, exp2(load(block, at)))
                for j in range(targets.shape[1]):
                    dot = _dot(block, start, coefficients, j * size + first, last - first)
                    sums[r, targets[group, j]] += dot
        for r, row in enumerate(which):
            overflow = 0.0 if np.isfinite(rows.halves[row]) else np.nan
            for j in range(outputs):
                margins[row, j] = sums[r, j] + intercepts[j] + overflow
            terms = rows.starts[row + 1] - rows.starts[row]
            errors[row] = _error_bound(
                sums, r, outputs, rows.halves[row], terms, is_wide, layout.reach
            )
    return margins, errors


@inlined
def _dot(a: Array, a_start: int, b: Array, b_start: int, size: int) -> float:
    sums = splat(0, a)
    for at in range(0, size, BYTES // a.itemsize):
        sums = fma(load(a, a_start + at), load(b, b_start + at), sums)
    found: float = total(sums)
    return found


@inlined
def _error_bound(
    sums: Floats, r: int, outputs: int, half: float, terms: int, is_wide: bool, reach: float
) -> float:
    """After its outputs, sums[r] holds sum |c| k and sum |c| k |y|²/2 for each group."""
    # Adding to the exponent itself counts twice, since it can be twice as large as x·y.
    roundings = 2 * terms if is_wide else min(terms, RUN) + 2 * (terms // RUN)
    rounding, worst = (roundings + 8) * _UNIT_32, 0.0
    for j in range(outputs, sums.shape[1], 2):
        per_weight = rounding * half + 64 * _UNIT_32
        worst = max(worst, per_weight * sums[r, j] + rounding * sums[r, j + 1])
    groups = min((sums.shape[1] - outputs) // 2, 2)  # a pair's margin draws on two
    return worst * groups + _EXACT if rounding * (half + reach) <= 0.5 else np.inf


@compiled
def _certain_labels(rows: ScaledRows, layout: Layout, paired_classes: int, by_vote: bool) -> Ints:
    """`paired_classes` is 0 unless the outputs are pair margins."""
    margins, errors = _expand(rows, layout)
    scores = worst_margins(margins, paired_classes) if paired_classes else margins
    labels = np.empty(len(scores), np.intp)
    first = 1 if scores.shape[1] == 1 else 0  # a lone output f is class 1's score, and -f class 0's
    for row in range(len(scores)):
        winner, best, second = 0, -scores[row, 0] if first else -np.inf, -np.inf
        for column in range(scores.shape[1]):
            score = scores[row, column]
            second = max(second, min(best, score))
            winner = first + column if score > best else winner
            best = max(best, score)
        # Only a class that beats every other is sure to win a vote.
        is_clear = best - second > 2 * errors[row] and (best > errors[row] or not by_vote)
        labels[row] = winner if is_clear else -1
    return labels


@compiled
def _certain_of_dense(
    matrix: Floats, centre: Floats, stretch: float, layout: Layout, paired: int, by_vote: bool
) -> Ints:
    """In one call, since for a few rows each call costs more than its work."""
    rows = stretched(matrix, centre, stretch, layout.points.subtract, layout.coefficients)
    return _certain_labels(rows, layout, paired, by_vote)
