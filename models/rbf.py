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

from .arrays import Array, Floats, Ints, Matrix
from .compiler import compiled
from .kernel import (
    BLOCK_POINTS,
    BLOCK_ROWS,
    RUN,
    Points,
    Rows,
    Space,
    exponentiate,
    exponents,
    padded,
)
from .machines import Rbf
from .scores import Rule, class_scores
from .simd import BYTES, aligned, fma, load, splat, total

_UNIT_32, _UNIT_64 = 2.0**-24, 2.0**-53
_EXACT = 1e-6  # how near a float64 margin is promised to be to the true one


class Layout(NamedTuple):
    points: Points
    blocks: Ints
    coefficients: Array  # (coefficient rows, points), flat
    targets: Ints
    intercepts: Floats
    reach: float  # the largest |y|² / 2


class Expansion:
    """An RBF machine laid out for one precision."""

    def __init__(self, machine: Rbf, dtype: Any) -> None:
        vectors, outputs = machine.vectors, len(machine.intercepts)
        self.space = Space.around(vectors, machine.gamma, dtype)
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
        margins, errors = _expand(self.space.rows(features), self._layout)
        # Only a class that beats every other is sure to win a vote.
        return _clear_winners(class_scores(margins, rule, classes), errors, rule == "vote")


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
def _expand(rows: Rows, layout: Layout) -> tuple[Floats, Floats]:
    points, blocks, coefficients, targets, intercepts, reach = layout
    count, outputs, size = len(rows.halves), len(intercepts), len(points.halves)
    lanes = BYTES // coefficients.itemsize
    block = aligned(min(count, BLOCK_ROWS) * BLOCK_POINTS, coefficients).reshape(-1, BLOCK_POINTS)
    sums = np.empty((len(block), outputs + 2 * len(targets)))
    margins, errors = np.empty((count, outputs)), np.empty(count)
    for top in range(0, count, BLOCK_ROWS):
        which = np.arange(top, min(top + BLOCK_ROWS, count))
        sums[:] = 0
        for b in range(len(blocks)):
            first, last, group = blocks[b, 0], blocks[b, 1], blocks[b, 2]
            exponents(rows, which, points, first, last, block)
            for r in range(len(which)):
                exponentiate(block, r * BLOCK_POINTS, last - first, 1.0)
                for j in range(targets.shape[1]):
                    dot = splat(0, block)
                    for p in range(first, last, lanes):
                        kernel = load(block, r * BLOCK_POINTS + p - first)
                        dot = fma(kernel, load(coefficients, j * size + p), dot)
                    sums[r, targets[group, j]] += total(dot)
        for r, row in enumerate(which):
            half = rows.halves[row]
            overflow = 0.0 if np.isfinite(half) else np.nan
            for j in range(outputs):
                margins[row, j] = sums[r, j] + intercepts[j] + overflow
            terms = rows.starts[row + 1] - rows.starts[row]
            # Adding to the exponent itself counts twice, since it can be twice as large as x·y.
            roundings = 2 * terms if len(points.starts) else min(terms, RUN) + 2 * (terms // RUN)
            rounding = (roundings + 8) * _UNIT_32
            worst = 0.0
            for j in range(outputs, sums.shape[1], 2):
                per_weight = rounding * half + 64 * _UNIT_32
                worst = max(worst, per_weight * sums[r, j] + rounding * sums[r, j + 1])
            # A pair's margin draws on two groups.
            bound = worst * min(len(targets), 2) + _EXACT
            errors[row] = bound if rounding * (half + reach) <= 0.5 else np.inf
    return margins, errors


@compiled
def _clear_winners(scores: Floats, errors: Floats, must_be_positive: bool) -> Ints:
    """The column of each row's largest score, or -1 where its error leaves that in doubt."""
    winners = np.empty(len(scores), np.intp)
    for row in range(len(scores)):
        winner, best, second = 0, -np.inf, -np.inf
        for column in range(scores.shape[1]):
            score = scores[row, column]
            second = max(second, min(best, score))
            winner = column if score > best else winner
            best = max(best, score)
        is_clear = best - second > 2 * errors[row] and (best > errors[row] or not must_be_positive)
        winners[row] = winner if is_clear else -1
    return winners
