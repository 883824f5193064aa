"""The problem of `linear`, by dual coordinate descent with shrinking (Hsieh et al., ICML 2008).

    minimise  |w|² / 2 + sum_i (alpha_i² / (4 C c_i) - alpha_i),  alpha >= 0,

where w = sum_i alpha_i y_i [x_i, 1]. A step costs one row's nonzeros, whatever the width.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ....compute.arrays import Array, Floats, Ints, Matrix, csr, squared_lengths
from ....compute.compiler import compiled
from ....compute.threads import checkpoint
from .newton import Solution, newton_path

_TOLERANCE = 1e-3  # of the projected gradient's range, as in LIBLINEAR
_MAX_PASSES = 300  # counted in passes over all the rows
_ENTRIES_PER_CALL = 50_000_000  # between returns to Python, where Ctrl-C is felt


class _Rows(NamedTuple):
    starts: Ints
    indices: Array
    values: Floats
    lengths: Floats  # |[x, 1]|²


class Descent:
    def __init__(self, features: Matrix) -> None:
        self.features = features = csr(features)
        starts = features.indptr.astype(np.intp)
        indices = features.indices.astype(np.int32, copy=False).view(np.uint32)
        self.rows = _Rows(starts, indices, features.data, squared_lengths(features) + 1)

    def path(self, signs: Floats, weights: Floats, costs: Sequence[float]) -> Iterator[Solution]:
        """A solution for each C of `costs`, each starting from the one before."""
        order = np.flatnonzero(weights)
        alpha, w = np.zeros(len(signs)), np.zeros(self.features.shape[1] + 1)
        passes = min(_MAX_PASSES, _ENTRIES_PER_CALL // (self.features.nnz + 1) + 1)
        for at, cost in enumerate(costs):
            for _ in range(0, _MAX_PASSES, passes):
                checkpoint()
                if _descend(self.rows, signs, cost * weights, order, alpha, w, passes):
                    break
            else:
                # Many rows and a large C make the dual ill-conditioned, and a larger C is worse.
                yield from newton_path(self.features, signs, weights, costs[at:], w)
                return
            yield Solution(w.copy(), np.flatnonzero(alpha))


@compiled
def _descend(
    rows: _Rows, signs: Floats, costs: Floats, order: Ints, alpha: Floats, w: Floats, passes: int
) -> bool:
    """Improve `alpha` and `w` in place, over the rows in `order`. Return whether they are optimal.

    A row that clears the margin by far is moved past `active`, until the rest are solved.
    """
    starts, indices, values, lengths = rows
    active, ceiling, visits = len(order), np.inf, passes * len(order)
    while visits > 0:
        visits -= active
        _shuffle(order[:active], visits)
        top, bottom, at = -np.inf, np.inf, 0
        while at < active:
            row = order[at]
            first, last = np.uintp(starts[row]), np.uintp(starts[row + 1])
            output = w[-1]
            for entry in range(first, last):
                output += w[indices[entry]] * values[entry]
            slope = signs[row] * output - 1 + alpha[row] / (2 * costs[row])
            if alpha[row] == 0 and slope > ceiling:
                active -= 1
                order[at], order[active] = order[active], row
                continue
            at += 1
            projected = min(slope, 0.0) if alpha[row] == 0 else slope
            top, bottom = max(top, projected), min(bottom, projected)
            if abs(projected) > _TOLERANCE / 4:
                step = max(-alpha[row], -slope / (lengths[row] + 0.5 / costs[row]))
                alpha[row] += step
                step *= signs[row]
                w[-1] += step
                for entry in range(first, last):
                    w[indices[entry]] += step * values[entry]
        if max(top, 0.0) - min(bottom, 0.0) > _TOLERANCE:
            ceiling = top if top > 0 else np.inf
        elif active == len(order):
            return True
        else:
            active, ceiling = len(order), np.inf
    return False


@compiled
def _shuffle(order: Ints, seed: int) -> None:
    """Fisher-Yates on Knuth's linear congruential generator, whose state no thread shares."""
    state = np.uint64(seed)
    for at in range(1, len(order)):
        state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        other = (state >> np.uint64(32)) * np.uint64(at + 1) >> np.uint64(32)
        order[at], order[other] = order[other], order[at]
