"""The problem of `linear`, by the finite Newton method (Keerthi and DeCoste, JMLR 6, 2005).

Each step solves it as ridge regression on the *active* rows, those inside the margin, and the
method ends when they stop changing.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ....compute.arrays import WIDE, Floats, Ints, Matrix
from ....compute.threads import checkpoint
from ..learner import not_converged
from .ridge import ExactRidge, IterativeRidge, outputs

_FEW_STEPS, _MAX_STEPS = 15, 500
_MAX_DETOURS = 12


class Solution(NamedTuple):
    w: Floats  # with the intercept last
    support: Ints  # the rows inside the margin


def newton_path(
    features: Matrix, signs: Floats, weights: Floats, costs: Sequence[float], start: Floats | None
) -> Iterator[Solution]:
    """A solution for each C of `costs`, each starting from the one before."""
    newton = _Newton(features, signs, weights, start)
    for cost in costs:
        # Where few rows are active at a large C, each step finds few more. A smaller C leads there.
        waiting = [cost]
        while not newton.improve(waiting[-1], _FEW_STEPS) and len(waiting) < _MAX_DETOURS:
            waiting.append(waiting[-1] / 8)
        for each in reversed(waiting[:-1]):
            if not newton.improve(each, _MAX_STEPS):
                raise not_converged(cost)
        yield Solution(newton.w, np.flatnonzero((newton.slack > 0) & newton.is_used))


class _Newton:
    def __init__(
        self, features: Matrix, signs: Floats, weights: Floats, start: Floats | None
    ) -> None:
        self.features, self.signs, self.weights = features, signs, weights
        self.is_used = weights > 0
        self.is_exact = features.shape[1] <= WIDE
        self.regression = (ExactRidge if self.is_exact else IterativeRidge)(features, signs)
        self.w = np.zeros(features.shape[1] + 1) if start is None else start
        self.slack = 1 - signs * outputs(features, self.w)

    def improve(self, cost: float, steps: int) -> bool:
        """Take up to `steps` steps, and return whether they reached the optimum."""
        ridge = 1 / (2 * cost)
        for _ in range(steps):
            checkpoint()
            w, slack = self.w, self.slack
            active = (slack > 0) & self.is_used
            try:
                direction = self.regression.direction(w, counted := self.weights * active, ridge)
            except np.linalg.LinAlgError:
                return False
            gain = self.signs * outputs(self.features, direction)
            if self.is_exact and np.array_equal((slack > gain) & self.is_used, active):
                self.w, self.slack = w + direction, slack - gain
                return True
            step = _line_search(w, direction, slack, gain, self.weights, ridge)
            self.w, self.slack = w + step * direction, slack - step * gain
            objective = ridge * (w @ w) + counted @ slack**2
            promised = ridge * (direction @ direction) + counted @ gain**2
            if promised <= self.regression.precision * objective:
                return True
        return False


def _line_search(
    w: Floats, direction: Floats, slack: Floats, gain: Floats, weights: Floats, ridge: float
) -> float:
    """The best step along `direction`, where the objective is convex and piecewise quadratic."""
    step, low, high = 1.0, 0.0, np.inf
    for _ in range(30):
        left = slack - step * gain
        pull = weights * gain * (left > 0)
        slope = ridge * (w + step * direction) @ direction - pull @ left
        bend = ridge * direction @ direction + pull @ gain
        if abs(slope) <= 1e-3 * step * bend:
            break
        low, high = (low, step) if slope > 0 else (step, high)
        step -= float(slope / bend)
        step = step if low < step < high else (low + high) / 2
    return step
