"""Sequential minimal optimisation on one block of the kernel matrix.

Pairs are picked by the second-order rule of Fan, Chen and Lin (JMLR 6, 2005). `decomposition`
states the problem. The scans use wide vectors, so in place of a branch they add a *barrier*, which
is 0 for a multiplier that can move that way and -inf for one that cannot.
"""

import numpy as np

from ....compute.arrays import Array, Floats
from ....compute.compiler import inlined, subroutine
from ....compute.simd import (
    Lanes,
    aligned,
    fma,
    highest,
    lane_count,
    load,
    maximum,
    splat,
    store,
    where_greater,
)

# The lines of the scans' scratch array, which has a column for each multiplier.
_RESIDUAL, _RISE_BARRIER, _FALL_BARRIER, _DIAGONAL, _INDEX = range(5)

# As shares of the largest diagonal entry: a smaller curvature is rounding noise.
_FLATTEST_FLOAT32 = 1e-6
_FLATTEST_FLOAT64 = 1e-12


@subroutine
def optimise(
    block: Array,
    residual: Floats,
    beta: Floats,
    lower: Floats,
    upper: Floats,
    tolerance: float,
    max_steps: int,
) -> int:
    """Improve `beta` in place until its gap is under `tolerance`, and return the steps taken.

    `block` is (count, count rounded up to whole vectors), and the other arrays are (count,). Each
    step raises beta[i] and lowers beta[j] by the same amount.
    """
    count, size = block.shape
    lanes = lane_count(block)
    scratch = aligned(5 * size, block).reshape(5, size)
    scratch[:] = 0
    scratch[_RISE_BARRIER] = scratch[_FALL_BARRIER] = -np.inf
    for k in range(count):
        # Only differences matter, and float32 holds them best near zero.
        scratch[_RESIDUAL, k] = residual[k] - residual[0]
        scratch[_RISE_BARRIER, k] = _barrier(beta[k] < upper[k])
        scratch[_FALL_BARRIER, k] = _barrier(beta[k] > lower[k])
        scratch[_DIAGONAL, k] = block[k, k]
        scratch[_INDEX, k] = k
    flattest = _flattest_curvature(block)
    zero = splat(0, block)
    two = splat(2, block)
    minus_infinity = splat(-np.inf, block)

    i = j = 0
    step = 0.0
    for steps in range(max_steps):
        # Apply the last step to the residuals, and find the multiplier most eager to rise.
        best_rises = best_falls = minus_infinity
        indices = zero
        for k in range(0, size, lanes):
            change = load(block, j * size + k) - load(block, i * size + k)
            residuals = fma(splat(step, block), change, load(scratch, _RESIDUAL * size + k))
            store(scratch, _RESIDUAL * size + k, residuals)
            rises = residuals + load(scratch, _RISE_BARRIER * size + k)
            falls = load(scratch, _FALL_BARRIER * size + k) - residuals
            indices = where_greater(rises, best_rises, load(scratch, _INDEX * size + k), indices)
            best_rises = maximum(rises, best_rises)
            best_falls = maximum(falls, best_falls)
        top = highest(best_rises)
        gap = top + highest(best_falls)
        if not gap >= tolerance:
            return steps
        i = _index_of(splat(top, block), best_rises, indices, zero)

        # Its partner is the one whose exact line search gains most: slope² / curvature.
        best_gains = minus_infinity
        indices = zero
        own_diagonal = splat(scratch[_DIAGONAL, i], block)
        for k in range(0, size, lanes):
            slopes = splat(top, block) - load(scratch, _RESIDUAL * size + k)
            slopes = slopes + load(scratch, _FALL_BARRIER * size + k)
            diagonals = own_diagonal + load(scratch, _DIAGONAL * size + k)
            curvatures = diagonals - two * load(block, i * size + k)
            gains = slopes * slopes / maximum(curvatures, splat(flattest, block))
            gains = where_greater(slopes, zero, gains, minus_infinity)
            indices = where_greater(gains, best_gains, load(scratch, _INDEX * size + k), indices)
            best_gains = maximum(gains, best_gains)
        j = _index_of(splat(highest(best_gains), block), best_gains, indices, zero)

        curvature = max(block[i, i] + block[j, j] - 2.0 * block[i, j], flattest)
        room_to_rise = upper[i] - beta[i]
        room_to_fall = beta[j] - lower[j]
        step = min((top - scratch[_RESIDUAL, j]) / curvature, room_to_rise, room_to_fall)
        beta[i] += step
        beta[j] -= step
        # Land on a bound exactly, or rounding would leave the multiplier free.
        if step == room_to_rise:
            beta[i] = upper[i]
        if step == room_to_fall:
            beta[j] = lower[j]
        for k in (i, j):
            scratch[_RISE_BARRIER, k] = _barrier(beta[k] < upper[k])
            scratch[_FALL_BARRIER, k] = _barrier(beta[k] > lower[k])
    return max_steps


@inlined
def _barrier(can_move: bool) -> float:
    if can_move:
        return 0.0
    return -np.inf


@inlined
def _index_of(largest: Lanes, values: Lanes, indices: Lanes, zero: Lanes) -> int:
    """The index in a lane where `values` reaches `largest`."""
    return int(highest(where_greater(largest, values, zero, indices)))


@inlined
def _flattest_curvature(block: Array) -> float:
    largest = 1e-100  # never zero, since it divides
    for k in range(len(block)):
        largest = max(largest, block[k, k])
    if block.itemsize == 4:
        return _FLATTEST_FLOAT32 * largest
    return _FLATTEST_FLOAT64 * largest
