"""A linear SVM with the squared hinge loss, by the finite Newton method.

    minimise  |w|² / 2 + C sum_i c_i max(0, 1 - y_i w·[x_i, 1])²

This is LIBLINEAR's problem, with the intercept as the weight of a constant feature. Each step
solves it as ridge regression on the *active* rows, those inside the margin, and the method ends
when they stop changing (Keerthi and DeCoste, JMLR 6, 2005).
"""

from collections.abc import Iterator, Sequence

import numpy as np

from ..models.arrays import Floats, Ints, Matrix, dense
from ..models.threads import checkpoint, spread
from .learner import not_converged

_MAX_STEPS = 500
_TILE_CELLS = 1 << 19


def newton_path(
    features: Matrix, signs: Floats, weights: Floats, costs: Sequence[float]
) -> Iterator[Floats]:
    """w, with the intercept last, for each C of `costs`."""
    size = features.shape[1] + 1
    w, slack = np.zeros(size), np.ones(len(signs))  # slack is 1 - y w·x
    counted, moments = np.zeros(len(signs), bool), np.zeros((size + 1, size + 1))
    for cost in costs:
        ridge = 1 / (2 * cost)
        for _ in range(_MAX_STEPS):
            checkpoint()
            # Few rows cross the margin from step to step, so their moments are updated.
            active = (slack > 0) & (weights > 0)
            if (active != counted).sum() > active.sum():
                counted[:], moments[:] = False, 0
            crossed = np.flatnonzero(active != counted)
            moments += _moments(features, signs, crossed, np.where(active, weights, -weights))
            counted = active

            hessian = moments[:size, :size] + ridge * np.eye(size)
            try:
                direction = np.linalg.solve(hessian, moments[:size, size]) - w
            except np.linalg.LinAlgError:
                raise not_converged(cost) from None
            gain = signs * outputs(features, direction)
            objective = ridge * (w @ w) + weights @ slack.clip(min=0) ** 2
            is_solved = np.array_equal((slack > gain) & (weights > 0), active)
            step = 1.0 if is_solved else _line_search(w, direction, slack, gain, weights, ridge)
            w, slack = w + step * direction, slack - step * gain
            if is_solved or direction @ hessian @ direction <= 1e-10 * objective:
                break
        else:
            raise not_converged(cost)
        yield w


def outputs(features: Matrix, w: Floats) -> Floats:
    """features @ w[:-1] + w[-1], without a float64 copy of float32 features."""
    slope, step = w[:-1].astype(features.dtype), 8 * _TILE_CELLS // len(w) + 1
    if features.shape[0] <= step:
        return np.add(features @ slope, w[-1], dtype=np.float64)  # type: ignore[no-any-return]
    tops = range(0, features.shape[0], step)
    parts = spread(lambda top: features[top : top + step] @ slope, tops)
    return np.concatenate(parts, dtype=np.float64) + w[-1]  # type: ignore[no-any-return]


def _moments(features: Matrix, signs: Floats, rows: Ints, weights: Floats) -> Floats:
    """sum_i weights_i z_i z_i' over `rows`, where z = [x, 1, y]."""
    size = features.shape[1] + 2
    step = max(_TILE_CELLS // size, size)

    def of_share(share: Ints) -> Floats:
        total = np.zeros((size, size))
        for top in range(0, len(share), step):
            checkpoint()
            some = share[top : top + step]
            z = np.column_stack([dense(features[some]), np.ones(len(some)), signs[some]])
            z *= np.sqrt(np.abs(weights[some]))[:, None]
            total += z.T @ z  # numpy sees the symmetry, and does half the work
        return total if weights[share[0]] > 0 else -total

    # A fixed number of shares keeps the sum the same on any number of cores.
    parts = min(8, len(rows) // step + 1)
    sides = (rows[weights[rows] > 0], rows[weights[rows] < 0])
    shares = [share for side in sides for share in np.array_split(side, parts) if len(share)]
    totals = spread(of_share, shares) if parts > 1 else map(of_share, shares)
    return sum(totals, np.zeros((size, size)))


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
