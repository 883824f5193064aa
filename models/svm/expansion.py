"""Margins of an RBF machine, f(x) = sum_i c_i k(x, y_i) + b, exactly or with a bound.

The bound on a float32 margin, with u = 2^-24 and m roundings in the sum x·y: an exponent is off by
at most D = (m + 8) u (|x|² + |y|²) / 2 in the coordinates of `packing` (Higham, *Accuracy and
Stability of Numerical Algorithms*, section 3.1, plus the roundings of its inputs). Quantised rows
add their two losses to the factor (m + 8) u. While D <= 1/2, that changes a kernel value by a share
of less than s = D (1 + D) ln 2. The exponential, the coefficient and the sum over one block add
less than 64 u. So the margin is off by at most sum_i |c_i| k_i (s_i + 64 u).
"""

import math
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ...compute.arrays import Array, Floats, Ints, Matrix, dense
from ...compute.compiler import compiled, inlined, subroutine
from ...compute.simd import aligned, exp2, fma, lane_count, load, splat, store, total
from .formula import PROMISED_ERROR, needs_differences
from .kernel_blocks import BLOCK_POINTS, BLOCK_ROWS, FLOAT32_TERMS, exponents
from .machines import Rbf
from .multiclass import Rule
from .packing import Coordinates, PackedPoints, ScaledRows, padded_order, scale_rows
from .pairs import worst_margins
from .quantised import LOSS_WORD

IN_DOUBT = -1  # the label of a row that a low precision cannot settle
FLOAT32_ROUNDOFF = 2.0**-24

_LN_2 = math.log(2)


class _PackedMachine(NamedTuple):
    points: PackedPoints
    blocks: Ints  # (first position, last position, group) of each block
    coefficients: Array  # (coefficient rows, positions)
    targets: Ints  # the sum that each coefficient row feeds: (groups, coefficient rows)
    intercepts: Floats
    largest_half_norm: float
    largest_loss: float  # of a quantised point


class Expansion:
    """An RBF machine, packed for this processor and one precision: float64, float32 or int16."""

    def __init__(self, machine: Rbf, dtype: DTypeLike) -> None:
        self.machine = machine
        self.dtype = dtype
        coordinates = Coordinates.around(machine.vectors, machine.kernel.gamma, dtype)
        rows = coordinates.rows(machine.vectors)
        self.half_norms = rows.half_norms
        largest_half_norm = float(rows.half_norms.max())

        coefficients = machine.coefficients
        targets = machine.targets
        if dtype != np.float64:
            # After the outputs come two more sums for each group, which give the error bound.
            heaviest = np.abs(coefficients).max(axis=0)
            coefficients = np.vstack([coefficients, heaviest, heaviest * rows.half_norms])
            bound_sums = len(machine.intercepts) + np.arange(2 * len(machine.groups))
            targets = np.hstack([targets, bound_sums.reshape(-1, 2)])
        elif needs_differences(machine, largest_half_norm):
            coordinates = replace(coordinates, needs_differences=True)

        largest_loss = 0.0
        if coordinates.is_quantised:
            largest_loss = float(rows.values[rows.starts[1:] + LOSS_WORD].max())

        order, group_starts = padded_order(machine.groups)
        self._coordinates = coordinates
        self._packed = _PackedMachine(
            points=coordinates.points(rows, order, machine.vectors.shape[1]),
            blocks=_blocks(group_starts),
            coefficients=_by_position(coefficients, order, coordinates.like),
            targets=targets,
            intercepts=machine.intercepts.copy(),  # a read-only array would be compiled for anew
            largest_half_norm=largest_half_norm,
            largest_loss=largest_loss,
        )

    def evaluate(self, features: Matrix) -> tuple[Floats, Floats]:
        """Margins (rows, outputs), and unless in float64 a bound on each row's error (rows,)."""
        return _evaluate(self._coordinates.rows(features), self._packed)

    def certain_labels(self, features: Matrix, rule: Rule, classes: int) -> Ints:
        """Each row's class, or IN_DOUBT where rounding could have changed it."""
        coordinates = self._coordinates
        by_vote = rule == "vote"
        by_pairs = by_vote or rule == "ovo"
        if coordinates.is_by_feature or coordinates.is_quantised:
            rows = coordinates.rows(features)
            return _certain_labels(rows, self._packed, classes, by_pairs, by_vote)
        matrix = np.ascontiguousarray(dense(features))
        return _certain_labels_of_dense(
            matrix, coordinates.centre, coordinates.scale, self._packed, classes, by_pairs, by_vote
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """Another processor packs the machine for itself."""
        return Expansion, (self.machine, self.dtype)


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
    points, blocks, coefficients, targets, intercepts, largest_half_norm, largest_loss = machine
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
            exponents(rows, which, points, 0, positions, tile)
        for block in range(len(blocks)):
            first = blocks[block, 0]
            last = blocks[block, 1]
            group = blocks[block, 2]
            column = first
            if not points.is_by_feature:
                exponents(rows, which, points, first, last, tile)
                column = 0
            _add_block(tile, len(which), column, coefficients, first, last, targets[group], sums)

        for r, row in enumerate(which):
            half_norm = rows.half_norms[row]
            zero_or_nan = 0 * half_norm  # a row whose length overflows has no margins
            for j in range(outputs):
                margins[row, j] = sums[r, j] + intercepts[j] + zero_or_nan
            terms = rows.starts[row + 1] - rows.starts[row]
            roundoff = (_roundings(terms, points.is_by_feature) + 8) * FLOAT32_ROUNDOFF
            if points.is_quantised:
                roundoff += rows.values[rows.starts[row + 1] + LOSS_WORD] + largest_loss
            worst_exponent = roundoff * (half_norm + largest_half_norm)
            if worst_exponent <= 0.5:
                share = roundoff * (1 + worst_exponent) * _LN_2
                errors[row] = _error_bound(sums, r, outputs, half_norm, share)
            else:
                errors[row] = np.inf
    return margins, errors


@subroutine
def _add_block(
    tile: Array,
    height: int,
    column: int,
    coefficients: Array,
    first: int,
    last: int,
    targets: Ints,
    sums: Floats,
) -> None:
    """sums[r, targets[j]] += 2^tile[r, column:] · coefficients[j, first:last], for r < height.

    Four rows share each load of the coefficients, and sum in the same order as a lone row does.
    """
    stride = tile.shape[1]
    size = last - first
    lanes = lane_count(tile)
    for top in range(0, height, 4):
        bottom = min(top + 4, height)
        for r in range(top, bottom):
            for at in range(r * stride + column, r * stride + column + size, lanes):
                store(tile, at, exp2(load(tile, at)))
        start = top * stride + column
        for j in range(len(targets)):
            line = j * coefficients.shape[1] + first
            target = np.uintp(targets[j])
            if bottom - top == 4:
                dots = _four_dots(tile, start, coefficients, line, size)
                for k in range(4):
                    sums[np.uintp(top + k), target] += dots[k]
            else:
                for r in range(top, bottom):
                    sums[r, target] += _dot(tile, r * stride + column, coefficients, line, size)


@inlined
def _dot(a: Array, a_start: int, b: Array, b_start: int, size: int) -> float:
    sums = splat(0, a)
    for at in range(0, size, lane_count(a)):
        sums = fma(load(a, a_start + at), load(b, b_start + at), sums)
    dot: float = total(sums)
    return dot


@inlined
def _four_dots(
    tile: Array, start: int, b: Array, b_start: int, size: int
) -> tuple[float, float, float, float]:
    """As `_dot`, for four rows of `tile` in a row."""
    stride = tile.shape[1]
    sum_0 = sum_1 = sum_2 = sum_3 = splat(0, tile)
    for at in range(0, size, lane_count(tile)):
        shared = load(b, b_start + at)
        sum_0 = fma(load(tile, start + at), shared, sum_0)
        sum_1 = fma(load(tile, start + stride + at), shared, sum_1)
        sum_2 = fma(load(tile, start + 2 * stride + at), shared, sum_2)
        sum_3 = fma(load(tile, start + 3 * stride + at), shared, sum_3)
    return total(sum_0), total(sum_1), total(sum_2), total(sum_3)


@inlined
def _roundings(terms: int, is_by_feature: bool) -> int:
    """m. Adding to the exponent itself counts twice, since it can be twice as large as x·y."""
    if is_by_feature:
        return 2 * terms
    return min(terms, FLOAT32_TERMS) + 2 * (terms // FLOAT32_TERMS)


@inlined
def _error_bound(sums: Floats, r: int, outputs: int, half_norm: float, share: float) -> float:
    """After its outputs, sums[r] holds sum |c| k and sum |c| k |y|²/2 for each group.

    A kernel value is off by `share` of itself for each unit of (|x|² + |y|²) / 2.
    """
    per_weight = share * half_norm + 64 * FLOAT32_ROUNDOFF
    worst = 0.0
    for j in range(outputs, sums.shape[1], 2):
        worst = max(worst, per_weight * sums[r, j] + share * sums[r, j + 1])
    groups = (sums.shape[1] - outputs) // 2
    groups_in_a_margin = min(groups, 2)
    return worst * groups_in_a_margin + PROMISED_ERROR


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
