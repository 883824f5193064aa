"""The step of Newton's method: from w to the v that minimises a weighted ridge regression,

ridge |v|² + sum_i weights_i (y_i - v·[x_i, 1])².
"""

import numpy as np

from ....compute.arrays import Array, Floats, Ints, Matrix, dense
from ....compute.threads import checkpoint, parallel_map

_MOMENT_TILE_CELLS = 1 << 19  # a tile is copied, and the copy should stay in the cache
_PRODUCT_TILE_CELLS = 1 << 21  # a smaller product would not repay a thread
_MAX_PARTS = 8  # fixed, so that a sum of parts is the same on any number of cores
_CG_TOLERANCE = 0.02  # the next Newton step mends what this one leaves
_CG_STEPS = 500
# The diagonal alone can make sparse problems slower (Hsia, Chiang and Lin, ACML 2018).
_DIAGONAL_IN_PRECONDITIONER = 0.01


def outputs(features: Matrix, w: Floats) -> Floats:
    """features @ w[:-1] + w[-1], without a float64 copy of float32 features."""
    slopes = w[:-1].astype(features.dtype)
    tiles = features.size // _PRODUCT_TILE_CELLS
    if tiles < 2:
        products = features @ slopes
    else:
        count = features.shape[0]
        height = count // tiles + 1

        def of_tile(top: int) -> Array:
            return np.asarray(features[top : top + height] @ slopes)

        products = np.concatenate(parallel_map(of_tile, range(0, count, height)))
    with_intercept: Floats = np.add(products, w[-1], dtype=np.float64)
    return with_intercept


class ExactRidge:
    """By the normal equations. Few weights change from step to step, so their sums are updated."""

    precision = 1e-10  # the share of the objective that is not worth another step

    def __init__(self, features: Matrix, signs: Floats) -> None:
        self.features = features
        self.signs = signs
        self.weights = np.zeros(len(signs))
        size = features.shape[1] + 2
        self.moments = np.zeros((size, size))  # sum_i weights_i z_i z_i', where z = [x, 1, y]

    def direction(self, w: Floats, weights: Floats, ridge: float) -> Floats:
        self._reweigh(weights)
        hessian = self.moments[:-1, :-1] + ridge * np.eye(len(w))
        return np.linalg.solve(hessian, self.moments[:-1, -1]) - w

    def _reweigh(self, weights: Floats) -> None:
        change = weights - self.weights
        if np.count_nonzero(change) > np.count_nonzero(weights):  # starting afresh is less work
            self.moments[:] = 0
            change = weights
        added = (change > 0).nonzero()[0]
        if len(added) > 0:
            self.moments += self._moments(added, change)
        removed = (change < 0).nonzero()[0]
        if len(removed) > 0:
            self.moments -= self._moments(removed, change)
        self.weights = weights

    def _moments(self, rows: Ints, weights: Floats) -> Floats:
        """sum_i |weights_i| z_i z_i' over `rows`."""
        size = len(self.moments)
        height = max(_MOMENT_TILE_CELLS // size, size)

        def of_tile(tile: Ints) -> Floats:
            checkpoint()
            z = np.ones((len(tile), size))
            z[:, :-2] = dense(self.features[tile])
            z[:, -1] = self.signs[tile]
            z *= np.sqrt(np.abs(weights[tile]))[:, None]
            return z.T @ z  # numpy sees the symmetry, and does half the work

        def of_part(part: Ints) -> Floats:
            moments = of_tile(part[:height])
            for top in range(height, len(part), height):
                moments += of_tile(part[top : top + height])
            return moments

        if len(rows) < height:
            return of_tile(rows)
        parts = np.array_split(rows, min(_MAX_PARTS, len(rows) // height + 1))
        first, *rest = parallel_map(of_part, parts)
        return sum(rest, first)


class IterativeRidge:
    """Roughly, by conjugate gradients, for rows so wide that features² numbers would not fit."""

    precision = 1e-6

    def __init__(self, features: Matrix, signs: Floats) -> None:
        self.features = features
        self.signs = signs

    def direction(self, w: Floats, weights: Floats, ridge: float) -> Floats:
        from scipy.sparse.linalg import LinearOperator, cg  # slow to import, and seldom needed

        rows = np.flatnonzero(weights)
        weights = weights[rows]
        active = self.features[rows]
        transposed = active.T

        def weighted_sum_of_rows(factors: Floats) -> Floats:
            """sum_i weights_i factors_i [x_i, 1]."""
            checkpoint()
            return np.append(transposed @ (weights * factors), weights @ factors)

        def times_hessian(v: Floats) -> Floats:
            return ridge * v + weighted_sum_of_rows(outputs(active, v))

        diagonal = np.append(transposed**2 @ weights, weights.sum()) + ridge
        preconditioner = 1 / (ridge + _DIAGONAL_IN_PRECONDITIONER * diagonal)
        downhill = weighted_sum_of_rows(self.signs[rows] - outputs(active, w)) - ridge * w
        shape = (len(w), len(w))
        direction: Floats
        direction, _ = cg(
            LinearOperator(shape, times_hessian, dtype=float),
            downhill,
            rtol=_CG_TOLERANCE,
            maxiter=_CG_STEPS,
            M=LinearOperator(shape, lambda v: preconditioner * v, dtype=float),
        )
        return direction
