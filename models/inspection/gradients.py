"""The mean gradient of a margin along the straight line from the typical row to each row.

A margin is a *mix* of a machine's outputs: (rows, outputs) weights, of which at most two in a row
are not zero. A *step* is a row's features less the typical row's. Steps and gradients may be given
for some features alone, if every other feature's step is zero. That keeps the work on a wide
sparse model in proportion to the nonzeros.
"""

from typing import TypeAlias

import numpy as np

from ...compute.arrays import Floats, Ints, dense, is_dense, squared_lengths
from ..svm.machines import Linear, Rbf

Features: TypeAlias = Ints | slice

_SHORTEST_SQUARED_STEP = 1e-100  # keeps the typical row itself from a division by zero


class LinearGradients:
    terms = 0  # that the gradient of one row sums over, besides its features

    def __init__(self, machine: Linear) -> None:
        self._weights = machine.weights

    def along(self, steps: Floats, features: Features, mix: Floats) -> Floats:
        """(rows, features). A linear machine's gradient is its weights, wherever it is taken."""
        outputs = np.flatnonzero(mix.any(axis=0))
        gradients: Floats = mix[:, outputs] @ self._weights[features][:, outputs].T
        return gradients


class RbfGradients:
    def __init__(self, machine: Rbf, typical: Floats) -> None:
        self._gamma = machine.kernel.gamma
        self._coefficients = machine.coefficients
        self._targets = machine.targets.repeat(machine.groups, axis=0).T
        self.terms = machine.coefficients.shape[1]
        vectors = machine.vectors
        if is_dense(vectors):
            # With the typical row at the origin no digits are lost, but sparse vectors must stay.
            vectors = vectors - typical
            typical = np.zeros_like(typical)
            self._by_feature = vectors.T
        else:
            self._by_feature = vectors.T.tocsr()
        self._typical = typical
        self._distances = squared_lengths(vectors) - 2 * (vectors @ typical) + typical @ typical

    def along(self, steps: Floats, features: Features, mix: Floats) -> Floats:
        """(rows, features).

        At x(t) = typical + t step, a vector y has the kernel value k(t) = exp(-(a t² + 2 b t + c)),
        and the gradient 2 gamma k(t) (y - x(t)). So its mean for t from 0 to 1 is
        2 gamma ((y - typical) mean(k) - step mean(t k)).
        """
        weights = self._vector_weights(mix)
        used = np.flatnonzero(weights.any(axis=0))
        weights = weights[:, used]
        vectors = self._by_feature[features]
        if len(used) < self.terms:
            vectors = vectors[:, used]
        typical = self._typical[features]

        a = self._gamma * (steps**2).sum(axis=1, keepdims=True).clip(min=_SHORTEST_SQUARED_STEP)
        b = self._gamma * ((steps @ typical)[:, None] - steps @ vectors)
        c = self._gamma * self._distances[used]
        mean_k, mean_tk = _kernel_means(a, b, c)

        pull = weights * mean_k
        towards_vectors = dense(pull @ vectors.T) - np.outer(pull.sum(axis=1), typical)
        along_step = steps * (weights * mean_tk).sum(axis=1, keepdims=True)
        gradients: Floats = 2 * self._gamma * (towards_vectors - along_step)
        return gradients

    def _vector_weights(self, mix: Floats) -> Floats:
        """Each vector's coefficient in each row's margin: (rows, vectors)."""
        weights = np.zeros((len(mix), self.terms))
        for output in np.flatnonzero(mix.any(axis=0)):
            coefficients = np.where(self._targets == output, self._coefficients, 0).sum(axis=0)
            weights += np.outer(mix[:, output], coefficients)
        return weights


def _kernel_means(a: Floats, b: Floats, c: Floats) -> tuple[Floats, Floats]:
    """The means of k(t) = exp(-(a t² + 2 b t + c)) and of t k(t), for t from 0 to 1.

    The first is a difference of error functions. The second follows from
    k(1) - k(0) = -2 (a mean(t k) + b mean(k)).
    """
    from scipy.special import erf  # slow to import, and only explanations need it

    root = np.sqrt(a)
    peak = np.exp((b * b / a - c).clip(max=0))
    mean_k = peak * np.sqrt(np.pi) / (2 * root) * (erf(root + b / root) - erf(b / root))
    at_start = np.exp(-c)
    at_end = np.exp(-(a + 2 * b + c).clip(min=0))
    mean_tk = ((at_start - at_end) / 2 - b * mean_k) / a
    return mean_k, mean_tk
