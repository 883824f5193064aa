"""Margins of an RBF machine, f(x) = sum_i c_i k(x, y_i) + b, exactly or with a bound.

The bound on a float32 margin, with u = 2^-24 and m roundings in the sum x·y: an exponent is off by
at most D = (m + 8) u (|x|² + |y|²) / 2 in the coordinates of `packing` (Higham, *Accuracy and
Stability of Numerical Algorithms*, section 3.1, plus the roundings of its inputs). While D <= 1/2,
that changes a kernel value by a share of less than D. The exponential, the coefficient and the
sum over one block add less than 64 u. So the margin is off by at most sum_i |c_i| k_i (D_i + 64 u).
"""

from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ...compute.arrays import Array, Floats, Ints, Matrix, dense
from ...compute.compiler import compiled, inlined
from ...compute.simd import aligned, exp2, fma, lane_count, load, splat, store, total
from .kernel_blocks import BLOCK_POINTS, BLOCK_ROWS, FLOAT32_TERMS, ZERO, exponents
from .machines import Rbf
from .multiclass import Rule
from .packing import Coordinates, PackedPoints, ScaledRows, padded_order, scale_rows
from .pairs import worst_margins

IN_DOUBT = -1  # the label of a row that float32 cannot settle
FLOAT32_ROUNDOFF = 2.0**-24

_FLOAT64_ROUNDOFF = 2.0**-53
_PROMISED_ERROR = 1e-6  # how near a float64 margin is to the true one
_TYPICAL_ROUNDINGS = 100  # not the worst case: differences are slower, and for badly scaled data


class _PackedMachine(NamedTuple):
    points: PackedPoints
    blocks: Ints  # (first position, last position, group) of each block
    coefficients: Array  # (coefficient rows, positions)
    targets: Ints  # the sum that each coefficient row feeds: (groups, coefficient rows)
    intercepts: Floats
    largest_half_norm: float


class Expansion:
    """An RBF machine, packed for one precision and this processor."""

    def __init__(self, machine: Rbf, dtype: DTypeLike) -> None:
        self.machine = machine
        coordinates = Coordinates.around(machine.vectors, machine.kernel.gamma, dtype)
        rows = coordinates.rows(machine.vectors)
        self.half_norms = rows.half_norms
        largest_half_norm = float(rows.half_norms.max())
        heaviest = np.abs(machine.coefficients).max(axis=0)

        coefficients = machine.coefficients
        targets = machine.targets
        if dtype == np.float32:
            # After the outputs come two more sums for each group, which give the error bound.
            coefficients = np.vstack([coefficients, heaviest, heaviest * rows.half_norms])
            bound_sums = len(machine.intercepts) + np.arange(2 * len(machine.groups))
            targets = np.hstack([targets, bound_sums.reshape(-1, 2)])
        else:
            error = _TYPICAL_ROUNDINGS * _FLOAT64_ROUNDOFF * largest_half_norm * heaviest.max()
            if error > _PROMISED_ERROR / 100:
                coordinates = replace(coordinates, needs_differences=True)

        order, group_starts = padded_order(machine.groups)
        self._coordinates = coordinates
        self._packed = _PackedMachine(
            points=coordinates.points(rows, order, machine.vectors.shape[1]),
            blocks=_blocks(group_starts),
            coefficients=_by_position(coefficients, order, coordinates.like),
            targets=targets,
            intercepts=machine.intercepts.copy(),  # a read-only array would be compiled for anew
            largest_half_norm=largest_half_norm,
        )

    def evaluate(self, features: Matrix) -> tuple[Floats, Floats]:
        """Margins (rows, outputs), and in float32 a bound on each row's error (rows,)."""
        return _evaluate(self._coordinates.rows(features), self._packed)

    def certain_labels(self, features: Matrix, rule: Rule, classes: int) -> Ints:
        """Each row's class, or IN_DOUBT where rounding could have changed it."""
        coordinates = self._coordinates
        by_vote = rule == "vote"
        by_pairs = by_vote or rule == "ovo"
        if coordinates.is_by_feature:
            rows = coordinates.rows(features)
            return _certain_labels(rows, self._packed, classes, by_pairs, by_vote)
        matrix = np.ascontiguousarray(dense(features))
        return _certain_labels_of_dense(
            matrix, coordinates.centre, coordinates.scale, self._packed, classes, by_pairs, by_vote
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """Another processor packs the machine for itself."""
        return Expansion, (self.machine, self._coordinates.like.dtype)


def _blocks(group_starts: Ints) -> Ints:
    """Runs of up to BLOCK_POINTS positions that stay within one group."""
    blocks = []
    for group, (start, end) in enumerate(pairwise(group_starts.tolist())):
        for first in range(start, end, BLOCK_POINTS):
            last = min(first + BLOCK_POINTS, end)
            blocks.append((first, last, group))
    return np.array(blocks)


def _by_position(coefficients: Floats, order: Ints, like: Array) -> Array:
    """A column for each position, which is zero for padding."""
    padded = aligned(len(coefficients) * len(order), like).reshape(-1, len(order))
    padded[:] = 0
    is_point = np.diff(order, prepend=-1) != 0
    padded[:, is_point] = coefficients
    return padded


@compiled
def _evaluate(rows: ScaledRows, machine: _PackedMachine) -> tuple[Floats, Floats]:
    points, blocks, coefficients, targets, intercepts, largest_half_norm = machine
    count = len(rows.half_norms)
    outputs = len(intercepts)
    positions = len(points.half_norms)
    height = BLOCK_ROWS
    stride = BLOCK_POINTS
    if points.is_by_feature:  # one row at a time meets all the points at once
        height = 1
        stride = positions
    tile = aligned(min(count, height) * stride, coefficients).reshape(-1, stride)
    sums = np.empty((len(tile), outputs + 2 * len(targets)))
    margins = np.empty((count, outputs))
    errors = np.empty(count)

    for top in range(0, count, height):
        which = np.arange(top, min(top + height, count))
        sums[:] = 0
        if points.is_by_feature:
            exponents(rows, which, points, ZERO, positions, tile)
        for block in range(len(blocks)):
            first = blocks[block, 0]
            last = blocks[block, 1]
            group = blocks[block, 2]
            column = first
            if not points.is_by_feature:
                exponents(rows, which, points, first, last, tile)
                column = 0
            for r in range(len(which)):
                start = r * stride + column
                for at in range(start, start + last - first, lane_count(tile)):
                    store(tile, at, exp2(load(tile, at)))
                for j in range(targets.shape[1]):
                    dot = _dot(tile, start, coefficients, j * positions + first, last - first)
                    sums[r, targets[group, j]] += dot

        for r, row in enumerate(which):
            half_norm = rows.half_norms[row]
            zero_or_nan = 0 * half_norm  # a row whose length overflows has no margins
            for j in range(outputs):
                margins[row, j] = sums[r, j] + intercepts[j] + zero_or_nan
            terms = rows.starts[row + 1] - rows.starts[row]
            roundoff = (_roundings(terms, points.is_by_feature) + 8) * FLOAT32_ROUNDOFF
            if roundoff * (half_norm + largest_half_norm) <= 0.5:
                errors[row] = _error_bound(sums, r, outputs, half_norm, roundoff)
            else:
                errors[row] = np.inf
    return margins, errors


@inlined
def _dot(a: Array, a_start: int, b: Array, b_start: int, size: int) -> float:
    sums = splat(0, a)
    for at in range(0, size, lane_count(a)):
        sums = fma(load(a, a_start + at), load(b, b_start + at), sums)
    dot: float = total(sums)
    return dot


@inlined
def _roundings(terms: int, is_by_feature: bool) -> int:
    """m. Adding to the exponent itself counts twice, since it can be twice as large as x·y."""
    if is_by_feature:
        return 2 * terms
    return min(terms, FLOAT32_TERMS) + 2 * (terms // FLOAT32_TERMS)


@inlined
def _error_bound(sums: Floats, r: int, outputs: int, half_norm: float, roundoff: float) -> float:
    """After its outputs, sums[r] holds sum |c| k and sum |c| k |y|²/2 for each group."""
    per_weight = roundoff * half_norm + 64 * FLOAT32_ROUNDOFF
    worst = 0.0
    for j in range(outputs, sums.shape[1], 2):
        worst = max(worst, per_weight * sums[r, j] + roundoff * sums[r, j + 1])
    groups = (sums.shape[1] - outputs) // 2
    groups_in_a_margin = min(groups, 2)
    return worst * groups_in_a_margin + _PROMISED_ERROR


@compiled
def _certain_labels(
    rows: ScaledRows, machine: _PackedMachine, classes: int, by_pairs: bool, by_vote: bool
) -> Ints:
    scores, errors = _evaluate(rows, machine)
    if by_pairs:
        scores = worst_margins(scores, classes)
    is_binary = scores.shape[1] == 1
    labels = np.empty(len(scores), np.intp)
    for row in range(len(scores)):
        if is_binary:
            winner, best, second = _sign(scores[row, 0])
        else:
            winner, best, second = _best_two(scores, row)
        is_certain = best - second > 2 * errors[row]
        if by_vote:  # only a class that beats every other is sure to win
            is_certain = is_certain and best > errors[row]
        if not is_certain:
            winner = IN_DOUBT
        labels[row] = winner
    return labels


@inlined
def _sign(margin: float) -> tuple[int, float, float]:
    """As `_best_two`, for the scores -margin and margin."""
    return int(margin > 0), abs(margin), -abs(margin)


@inlined
def _best_two(scores: Floats, row: int) -> tuple[int, float, float]:
    """The class with the largest score, that score, and the second largest."""
    winner = 0
    best = second = -np.inf
    for column in range(scores.shape[1]):
        score = scores[row, column]
        second = max(second, min(best, score))
        if score > best:
            winner = column
        best = max(best, score)
    return winner, best, second


@compiled
def _certain_labels_of_dense(
    matrix: Floats,
    centre: Floats,
    scale: float,
    machine: _PackedMachine,
    classes: int,
    by_pairs: bool,
    by_vote: bool,
) -> Ints:
    """In one call, since for a few rows each call costs more than its work."""
    like = machine.points.half_norms
    rows = scale_rows(matrix, centre, scale, machine.points.needs_differences, like)
    return _certain_labels(rows, machine, classes, by_pairs, by_vote)
