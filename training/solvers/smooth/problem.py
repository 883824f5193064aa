"""The smooth SVM (Lee and Mangasarian, Computational Optimization and Applications 20, 2001).

For each output, with a free intercept b and a weight c_i for each row:

    minimise  a·Ra / 2 + C sum_i c_i loss(y_i (x_i·a + b)),   loss(m) = softplus(2 - 2m)² / 4

The loss is the squared hinge with its corner rounded. Rows past the margin then still count a
little, which ranks rare classes better. L-BFGS solves all outputs at once, with a preconditioner
from a sample of the rows, as in FALKON (Rudi, Carratino and Rosasco, NeurIPS 2017).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from ....compute.arrays import Array, Floats, Ints
from ....compute.linear_algebra import inverse_cholesky
from ....compute.threads import parallel_map

TILE_CELLS = 1 << 20  # a tile stays in the cache between its two products

_TOLERANCE = 1e-4  # the share of the objective that is not worth another step
_STEPS_IN_A_ROUND = 25  # after which the preconditioner is made anew
_MAX_ROUNDS = 6
_CENTRE_ROWS = 1000
_SAMPLE_ROWS_PER_FEATURE = 4
_USUAL_CURVATURE = 0.3  # of the loss, on average over rows: most are past the margin
_LEAST_CURVATURE = 1e-4
_SURE_MARGIN = 20.0  # past this the loss is nothing, and would soon be subnormal


@dataclass(frozen=True, kw_only=True)
class Solution:
    coefficients: Floats  # (features, outputs)
    intercepts: Floats  # (outputs,)
    squared_norms: Floats  # (outputs,), a·Ra


def smooth_hinge(margins: Array) -> tuple[Array, Array]:
    """The loss of each margin, and its slope."""
    softplus, sigmoid = _softplus_and_sigmoid(margins)
    return softplus * softplus / 4, -softplus * sigmoid


def _second_derivative(margins: Array) -> Array:
    softplus, sigmoid = _softplus_and_sigmoid(margins)
    curvature: Array = 2 * sigmoid * (sigmoid + softplus * (1 - sigmoid))
    return curvature


def _softplus_and_sigmoid(margins: Array) -> tuple[Array, Array]:
    shortfall = 2 - 2 * np.minimum(margins, _SURE_MARGIN)
    softplus = np.maximum(shortfall, 0) + np.log(1 + np.exp(-np.abs(shortfall)))
    return softplus, 1 - np.exp(-softplus)


class SmoothProblem:
    def __init__(
        self, *, design: Array, penalty: Floats, sides: Floats, labels: Ints, weights: Floats
    ) -> None:
        """`design` is the float32 x (rows, features), and is centred in place. `penalty` is R.

        `sides` is y for each output and class.
        """
        self.design = design
        self.penalty = penalty
        self.signs = np.ascontiguousarray(sides.T, np.float32)
        self.labels = labels
        self.weights = weights.astype(np.float32)

        count, width = design.shape
        self.centre = design[:: count // _CENTRE_ROWS + 1].mean(axis=0)
        design -= self.centre
        step = max(1, TILE_CELLS // max(width, len(sides)))
        self.tiles = [slice(top, top + step) for top in range(0, count, step)]

    def path(self, costs: Sequence[float]) -> Iterator[Solution]:
        """A solution for each C of `costs`, each starting from the one before."""
        solution = np.zeros((self.design.shape[1] + 1, self.signs.shape[1]))  # intercepts last
        for cost in costs:
            for _ in range(_MAX_ROUNDS):
                solution, has_converged = self._improved(solution, cost)
                if has_converged:
                    break
            coefficients = solution[:-1]
            yield Solution(
                coefficients=coefficients,
                intercepts=solution[-1] - self.centre @ coefficients,
                squared_norms=(coefficients * (self.penalty @ coefficients)).sum(axis=0),
            )

    def _improved(self, start: Floats, cost: float) -> tuple[Floats, bool]:
        # In the coordinates of `root`, the objective is about as curved in every direction.
        root = inverse_cholesky(self._hessian(start, cost))

        def moved(steps: Floats) -> Floats:
            return start + root.T @ steps.reshape(start.shape)

        def objective(steps: Floats) -> tuple[float, Floats]:
            value, gradient = self._objective(moved(steps), cost)
            return value, (root @ gradient).ravel()

        options = {"ftol": _TOLERANCE, "maxiter": _STEPS_IN_A_ROUND}
        best = minimize(
            objective, np.zeros(start.size), jac=True, method="L-BFGS-B", options=options
        )
        return moved(best.x), best.nit < _STEPS_IN_A_ROUND

    def _hessian(self, solution: Floats, cost: float) -> Floats:
        """Roughly, and averaged over the outputs, from rows drawn by their curvature."""
        curvatures = self._curvatures(solution) * self.weights
        wanted = _SAMPLE_ROWS_PER_FEATURE * len(solution)
        chances = (curvatures * (wanted / curvatures.sum())).clip(max=1)
        drawn = np.flatnonzero(np.diff(np.floor(np.cumsum(chances)), prepend=0))
        # In float64, since rounding could make the curvature negative.
        sample = np.column_stack([self.design[drawn], np.ones(len(drawn))])
        sample *= np.sqrt(curvatures[drawn] / chances[drawn])[:, None]
        hessian: Floats = sample.T @ sample
        hessian[:-1, :-1] += self.penalty / cost
        return hessian

    def _curvatures(self, solution: Floats) -> Floats:
        if not solution.any():
            return np.full(len(self.design), _USUAL_CURVATURE)
        single = solution.astype(np.float32)

        def of_tile(tile: slice) -> Array:
            _, margins = self._margins(single, tile)
            return np.asarray(_second_derivative(margins).mean(axis=1))

        return (
            np.concatenate(parallel_map(of_tile, self.tiles), dtype=np.float64) + _LEAST_CURVATURE
        )

    def _margins(self, solution: Array, tile: slice) -> tuple[Array, Array]:
        """y, and y (x·a + b): (rows, outputs)."""
        signs = self.signs.take(self.labels[tile], axis=0)
        return signs, signs * (self.design[tile] @ solution[:-1] + solution[-1])

    def _objective(self, solution: Floats, cost: float) -> tuple[float, Floats]:
        """The objective divided by C, and its gradient."""
        single = solution.astype(np.float32)

        def of_tile(tile: slice) -> tuple[float, Array]:
            signs, margins = self._margins(single, tile)
            losses, slopes = smooth_hinge(margins)
            slopes *= signs
            slopes *= self.weights[tile, None]
            gradient = np.vstack([self.design[tile].T @ slopes, slopes.sum(axis=0)])
            return float((self.weights[tile] @ losses).sum()), gradient

        values, gradients = zip(*parallel_map(of_tile, self.tiles), strict=True)
        gradient: Floats = np.array(gradients, np.float64).sum(axis=0)
        pull = self.penalty @ solution[:-1] / cost
        gradient[:-1] += pull
        return sum(values) + float((solution[:-1] * pull).sum()) / 2, gradient
