"""The problem of `squared_hinge`, by the finite Newton method (Keerthi and DeCoste, JMLR 6, 2005).

Each step solves it as ridge regression on the *active* rows, those inside the margin, and the
method ends when they stop changing. A row's *slack* is 1 - y w·[x, 1], and its *gain* is how much
of that a whole step removes.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ....compute.arrays import WIDE, Floats, Ints, Matrix
from ....compute.threads import checkpoint
from ..learner import not_converged
from .ridge import ExactRidge, IterativeRidge, outputs

_FEW_STEPS = 15  # a good start needs no more
_MAX_STEPS = 500
_DETOUR_RATIO = 8  # between one C and the smaller one that leads to it
_MAX_DETOURS = 12
_LINE_SEARCH_STEPS = 30
_LINE_SEARCH_TOLERANCE = 1e-3  # as a share of the step


class Solution(NamedTuple):
    w: Floats  # with the intercept last
    support: Ints  # the rows inside the margin


def newton_path(
    features: Matrix, signs: Floats, weights: Floats, costs: Sequence[float], start: Floats | None
) -> Iterator[Solution]:
    """A solution for each C of `costs`, each starting from the one before."""
    if start is None:
        start = np.zeros(features.shape[1] + 1)
    newton = _Newton(features, signs, weights, start)
    for cost in costs:
        # Where few rows are active at a large C, each step finds few more. A smaller C leads there.
        detours = [cost]
        while not newton.improve(detours[-1], _FEW_STEPS) and len(detours) < _MAX_DETOURS:
            detours.append(detours[-1] / _DETOUR_RATIO)
        for detour in reversed(detours[:-1]):
            if not newton.improve(detour, _MAX_STEPS):
                raise not_converged(cost)
        yield Solution(newton.w, np.flatnonzero((newton.slack > 0) & newton.is_used))


class _Newton:
    def __init__(self, features: Matrix, signs: Floats, weights: Floats, start: Floats) -> None:
        self.features = features
        self.signs = signs
        self.weights = weights
        self.is_used = weights > 0
        self.is_exact = features.shape[1] <= WIDE
        self.regression: ExactRidge | IterativeRidge
        if self.is_exact:
            self.regression = ExactRidge(features, signs)
        else:
            self.regression = IterativeRidge(features, signs)
        self.w = start
        self.slack = 1 - signs * outputs(features, start)

    def improve(self, cost: float, steps: int) -> bool:
        """Take up to `steps` steps, and return whether they reached the optimum."""
        ridge = 1 / (2 * cost)
        for _ in range(steps):
            checkpoint()
            is_active = (self.slack > 0) & self.is_used
            active_weights = self.weights * is_active
            try:
                direction = self.regression.direction(self.w, active_weights, ridge)
            except np.linalg.LinAlgError:
                return False
            gain = self.signs * outputs(self.features, direction)
            will_be_active = (self.slack > gain) & self.is_used
            if self.is_exact and np.array_equal(will_be_active, is_active):
                self._move(direction, gain)
                return True
            objective = ridge * (self.w @ self.w) + active_weights @ self.slack**2
            promised_fall = ridge * (direction @ direction) + active_weights @ gain**2
            step = self._line_search(direction, gain, ridge)
            self._move(step * direction, step * gain)
            if promised_fall <= self.regression.precision * objective:
                return True
        return False

    def _move(self, change: Floats, gain: Floats) -> None:
        self.w = self.w + change  # a new array, since the last Solution holds the old one
        self.slack = self.slack - gain

    def _line_search(self, direction: Floats, gain: Floats, ridge: float) -> float:
        """The best step along `direction`. The objective is convex and piecewise quadratic."""
        step = 1.0
        low = 0.0
        high = np.inf
        weighted_gain = self.weights * gain
        for _ in range(_LINE_SEARCH_STEPS):
            slack = self.slack - step * gain
            active_gain = weighted_gain * (slack > 0)
            slope = ridge * (self.w + step * direction) @ direction - active_gain @ slack
            curvature = ridge * direction @ direction + active_gain @ gain
            if abs(slope) <= _LINE_SEARCH_TOLERANCE * step * curvature:
                break
            if slope > 0:
                high = step
            else:
                low = step
            step -= float(slope / curvature)
            if not low < step < high:
                step = (low + high) / 2
        return step
