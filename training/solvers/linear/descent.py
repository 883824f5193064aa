"""The problem of `squared_hinge`, by dual coordinate descent (Hsieh et al., ICML 2008).

    minimise  |w|² / 2 + sum_i (alpha_i² / (4 C c_i) - alpha_i),  alpha >= 0,

where w = sum_i alpha_i y_i [x_i, 1]. A step costs one row's nonzeros, whatever the width.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from ....compute.arrays import Floats, Ints, Matrix, csr
from ....compute.compiler import compiled
from ....compute.threads import checkpoint
from .augmented import AugmentedRows, augment, shuffle
from .newton import Solution, newton_path

_TOLERANCE = 1e-3  # of the projected gradient's range, as in LIBLINEAR
_MAX_PASSES = 300  # counted in passes over all the rows
_ENTRIES_PER_CALL = 50_000_000  # between returns to Python, where Ctrl-C is felt


class Descent:
    def __init__(self, features: Matrix, tolerance: float | None = None) -> None:
        self.tolerance = tolerance or _TOLERANCE
        self.features = csr(features)
        self.rows = augment(self.features)

    def path(self, signs: Floats, weights: Floats, costs: Sequence[float]) -> Iterator[Solution]:
        """A solution for each C of `costs`, each starting from the one before."""
        order = np.flatnonzero(weights)
        alpha = np.zeros(len(signs))
        w = np.zeros(self.features.shape[1] + 1)
        for at, cost in enumerate(costs):
            if not self._solve(signs, cost * weights, order, alpha, w):
                # Many rows and a large C make the dual ill-conditioned, and a larger C is worse.
                yield from newton_path(self.features, signs, weights, costs[at:], w)
                return
            yield Solution(w.copy(), np.flatnonzero(alpha))

    def _solve(self, signs: Floats, costs: Floats, order: Ints, alpha: Floats, w: Floats) -> bool:
        passes_per_call = min(_MAX_PASSES, _ENTRIES_PER_CALL // (self.features.nnz + 1) + 1)
        for _ in range(0, _MAX_PASSES, passes_per_call):
            checkpoint()
            if _descend(self.rows, signs, costs, order, alpha, w, passes_per_call, self.tolerance):
                return True
        return False


@compiled
def _descend(
    rows: AugmentedRows,
    signs: Floats,
    costs: Floats,
    order: Ints,
    alpha: Floats,
    w: Floats,
    passes: int,
    tolerance: float,
) -> bool:
    """Improve `alpha` and `w` in place, over the rows in `order`. Return whether they are optimal.

    A row that clears the margin by far is *shrunk*: moved past `active` until the rest are solved.
    """
    starts, features, values, squared_norms = rows
    active = len(order)
    shrink_above = np.inf
    visits_left = passes * len(order)
    while visits_left > 0:
        visits_left -= active
        shuffle(order[:active], visits_left)
        top = bottom = 0.0  # of the projected gradient
        at = 0
        while at < active:
            row = order[at]
            first = np.uintp(starts[row])
            last = np.uintp(starts[row + 1])
            output = w[-1]
            for entry in range(first, last):
                output += w[features[entry]] * values[entry]
            slope = signs[row] * output - 1 + alpha[row] / (2 * costs[row])
            is_at_bound = alpha[row] == 0
            if is_at_bound and slope > shrink_above:
                active -= 1
                order[at] = order[active]
                order[active] = row
                continue
            at += 1
            projected = slope
            if is_at_bound:
                projected = min(slope, 0.0)
            top = max(top, projected)
            bottom = min(bottom, projected)
            if abs(projected) > tolerance / 4:
                curvature = squared_norms[row] + 0.5 / costs[row]
                step = max(-alpha[row], -slope / curvature)
                alpha[row] += step
                signed_step = step * signs[row]
                w[-1] += signed_step
                for entry in range(first, last):
                    w[features[entry]] += signed_step * values[entry]

        shrink_above = np.inf
        if top - bottom <= tolerance:
            if active == len(order):
                return True
            active = len(order)
        elif top > 0:
            shrink_above = top
    return False
