"""Sequential minimal optimisation on one block of the kernel matrix.

Pairs are picked by the second-order rule of Fan, Chen and Lin (JMLR 6, 2005). `solver` states the
problem. The scans use wide vectors, with a penalty of -inf in place of a branch.
"""

import numpy as np

from ....compute.arrays import Array, Floats
from ....compute.compiler import compiled
from ....compute.simd import BYTES, aligned, fma, highest, load, splat, store, where_greater

_RESIDUAL, _CAN_RISE, _CAN_FALL, _DIAGONAL, _INDEX = range(5)


@compiled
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

    `block` is (count, count rounded up to whole vectors), and the other arrays are (count,).
    """
    count, size = block.shape
    lanes = BYTES // block.itemsize
    state = aligned(5 * size, block).reshape(5, size)
    state[:] = 0
    state[_CAN_RISE] = state[_CAN_FALL] = -np.inf
    level, largest = residual[0], 0.0
    for k in range(count):
        # Only differences matter, and float32 holds them best near zero.
        state[_RESIDUAL, k] = residual[k] - level
        state[_CAN_RISE, k] = 0 if beta[k] < upper[k] else -np.inf
        state[_CAN_FALL, k] = 0 if beta[k] > lower[k] else -np.inf
        state[_DIAGONAL, k], state[_INDEX, k] = block[k, k], k
        largest = max(largest, block[k, k])
    flattest = (1e-6 if block.itemsize == 4 else 1e-12) * max(largest, 1e-100)
    zero, two, nothing = splat(0, block), splat(2, block), splat(-np.inf, block)

    i = j = 0
    step = 0.0
    for steps in range(max_steps):
        # Apply the last step to the residuals, and find the multiplier most eager to rise.
        best, where, lowest = nothing, zero, nothing
        for k in range(0, size, lanes):
            change = load(block, j * size + k) - load(block, i * size + k)
            g = fma(splat(step, block), change, load(state, k))
            store(state, k, g)
            rise = g + load(state, _CAN_RISE * size + k)
            fall = load(state, _CAN_FALL * size + k) - g
            where = where_greater(rise, best, load(state, _INDEX * size + k), where)
            best = where_greater(rise, best, rise, best)
            lowest = where_greater(fall, lowest, fall, lowest)
        top = highest(best)
        if not top + highest(lowest) >= tolerance:
            return steps
        i = int(highest(where_greater(splat(top, block), best, zero, where)))

        # Its partner is the one whose exact line search gains most: slope² / curvature.
        best, where, floor = nothing, zero, splat(flattest, block)
        own = splat(state[_DIAGONAL, i], block)
        for k in range(0, size, lanes):
            slope = splat(top, block) - load(state, k) + load(state, _CAN_FALL * size + k)
            bend = own + load(state, _DIAGONAL * size + k) - two * load(block, i * size + k)
            gain = slope * slope / where_greater(bend, floor, bend, floor)
            gain = where_greater(slope, zero, gain, nothing)
            where = where_greater(gain, best, load(state, _INDEX * size + k), where)
            best = where_greater(gain, best, gain, best)
        j = int(highest(where_greater(splat(highest(best), block), best, zero, where)))

        curvature = max(block[i, i] + block[j, j] - 2.0 * block[i, j], flattest)
        room_i, room_j = upper[i] - beta[i], beta[j] - lower[j]
        step = min((top - state[_RESIDUAL, j]) / curvature, room_i, room_j)
        # Land on a bound exactly, or rounding would leave the multiplier free.
        beta[i] = upper[i] if step == room_i else beta[i] + step
        beta[j] = lower[j] if step == room_j else beta[j] - step
        for k in (i, j):
            state[_CAN_RISE, k] = 0 if beta[k] < upper[k] else -np.inf
            state[_CAN_FALL, k] = 0 if beta[k] > lower[k] else -np.inf
    return max_steps
