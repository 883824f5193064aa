"""The step of Newton's method: from w to the v that minimises a weighted ridge regression,

ridge |v|² + sum_i weights_i (y_i - v·[x_i, 1])².
"""

import numpy as np

from ....compute.arrays import Floats, Ints, Matrix, dense
from ....compute.threads import checkpoint, parallel_map

_TILE_CELLS = 1 << 19
_PRODUCT_CELLS = 1 << 21


def outputs(features: Matrix, w: Floats) -> Floats:
    """features @ w[:-1] + w[-1], without a float64 copy of float32 features."""
    slope, count = w[:-1].astype(features.dtype), features.shape[0]
    if (tiles := features.size // _PRODUCT_CELLS) < 2:
        products = features @ slope
    else:
        step = count // tiles + 1
        parts = parallel_map(lambda top: features[top : top + step] @ slope, range(0, count, step))
        products = np.concatenate(parts)
    found: Floats = np.add(products, w[-1], dtype=np.float64)
    return found


class ExactRidge:
    """By the normal equations. Few weights change from step to step, so their sums are updated."""

    precision = 1e-10  # the share of the objective that is not worth another step

    def __init__(self, features: Matrix, signs: Floats) -> None:
        self.features, self.signs, size = features, signs, features.shape[1] + 2
        self.counted, self.moments = np.zeros(len(signs)), np.zeros((size, size))

    def direction(self, w: Floats, weights: Floats, ridge: float) -> Floats:
        change = weights - self.counted
        if np.count_nonzero(change) > np.count_nonzero(weights):
            change, self.moments[:] = weights, 0
        for sign in (1, -1):
            if len(rows := (sign * change > 0).nonzero()[0]):
                self.moments += sign * self._moments(rows, change)
        self.counted = weights
        hessian = self.moments[:-1, :-1] + ridge * np.eye(len(w))
        return np.linalg.solve(hessian, self.moments[:-1, -1]) - w

    def _moments(self, rows: Ints, weights: Floats) -> Floats:
        """sum_i |weights_i| z_i z_i' over `rows`, where z = [x, 1, y]."""
        size = len(self.moments)
        step = max(_TILE_CELLS // size, size)

        def of_tile(some: Ints) -> Floats:
            checkpoint()
            z = np.ones((len(some), size))
            z[:, :-2], z[:, -1] = dense(self.features[some]), self.signs[some]
            z *= np.sqrt(np.abs(weights[some]))[:, None]
            return z.T @ z  # numpy sees the symmetry, and does half the work

        def of_share(share: Ints) -> Floats:
            tiles = np.split(share, range(step, len(share), step))
            return sum(map(of_tile, tiles[1:]), of_tile(tiles[0]))

        if len(rows) < step:
            return of_tile(rows)
        # A fixed number of shares keeps the sum the same on any number of cores.
        first, *rest = parallel_map(of_share, np.array_split(rows, min(8, len(rows) // step + 1)))
        return sum(rest, first)


class IterativeRidge:
    """Roughly, by conjugate gradients, for rows so wide that features² numbers would not fit."""

    precision = 1e-6

    def __init__(self, features: Matrix, signs: Floats) -> None:
        self.features, self.signs = features, signs

    def direction(self, w: Floats, weights: Floats, ridge: float) -> Floats:
        from scipy.sparse.linalg import LinearOperator, cg

        rows = np.flatnonzero(weights)
        active, weights = self.features[rows], weights[rows]
        columns = active.T

        def back(by_row: Floats) -> Floats:
            checkpoint()
            return np.append(columns @ (weights * by_row), weights @ by_row)

        shape, diagonal = (len(w), len(w)), np.append(columns**2 @ weights, weights.sum()) + ridge
        # The diagonal alone can make sparse problems slower (Hsia, Chiang and Lin, ACML 2018).
        scales = 1 / (ridge + 0.01 * diagonal)
        step: Floats = cg(
            LinearOperator(shape, lambda v: ridge * v + back(outputs(active, v)), dtype=float),
            back(self.signs[rows] - outputs(active, w)) - ridge * w,
            rtol=0.02,
            maxiter=500,
            M=LinearOperator(shape, lambda v: scales * v, dtype=float),
        )[0]
        return step
