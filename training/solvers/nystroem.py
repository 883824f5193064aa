"""An RBF SVM on a budget: a linear SVM on Nyström features (Williams and Seeger, 2001)."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from ...compute.arrays import Floats, Ints, Matrix, narrow_indices
from ...compute.threads import checkpoint, parallel_map
from ...models.svm.kernel_blocks import KernelTo
from ...models.svm.kernels import LINEAR, Kernel, RbfKernel
from ...models.svm.machines import Linear, Rbf
from ...models.svm.multiclass import Rule
from .duplicates import distinct_rows
from .learner import Fit, Learner

_ROWS_PER_LANDMARK = 40  # k-means sees no more
_TILE_ROWS = 1024


def landmarks(features: Matrix, count: int, seed: int) -> Matrix:
    """k-means centres, or the distinct rows themselves if there are no more than `count`."""
    rows = np.random.default_rng(seed).permutation(features.shape[0])
    sample = features[rows[: count * _ROWS_PER_LANDMARK]]
    sample = sample[distinct_rows(sample)[0]]
    if sample.shape[0] <= count:
        return sample
    from sklearn.cluster import KMeans
    from threadpoolctl import threadpool_limits

    sample = narrow_indices(sample)
    with threadpool_limits(1):  # threads would add in an order that varies from run to run
        means = KMeans(count, init="random", n_init=1, max_iter=15, random_state=seed).fit(sample)
    return means.cluster_centers_


class Nystroem:
    """A `Learner` whose machines have the landmarks as their vectors."""

    def __init__(
        self,
        features: Matrix,
        vectors: Matrix,
        rule: Rule,
        linear: Callable[[Matrix], Learner],
    ) -> None:
        self.features, self.vectors, self.rule, self.linear = features, vectors, rule, linear
        self.on_threads = linear(np.zeros((features.shape[0], 1))).on_threads
        self._by_gamma: dict[float, tuple[Floats, Learner]] = {}

    def path(self, weights: Floats, kernel: Kernel, costs: Sequence[float]) -> Iterator[Fit]:
        assert isinstance(kernel, RbfKernel)
        gamma = kernel.gamma
        if gamma not in self._by_gamma:
            self._by_gamma[gamma] = self._lift(gamma)
        whitening, learner = self._by_gamma[gamma]
        groups: Ints = np.array([self.vectors.shape[0]])
        for fit in learner.path(weights, LINEAR, costs):
            assert isinstance(fit.machine, Linear)
            coefficients = np.ascontiguousarray((whitening @ fit.machine.weights).T)
            machine = Rbf(self.vectors, coefficients, groups, fit.machine.intercepts, gamma)
            yield replace(fit, machine=machine, support_vectors=int(groups[0]))

    def _lift(self, gamma: float) -> tuple[Floats, Learner]:
        """Features K(x, landmarks) K(landmarks, landmarks)^-1/2, whose products approximate K."""
        kernel = KernelTo(self.vectors, gamma)
        values, directions = np.linalg.eigh(kernel(self.vectors))
        strong = values > 1e-8 * values[-1]  # weaker directions would need huge coefficients
        whitening = directions[:, strong] / np.sqrt(values[strong])
        lifted = np.empty((self.features.shape[0], whitening.shape[1]), np.float32)

        def lift_tile(top: int) -> None:
            checkpoint()
            tile = slice(top, top + _TILE_ROWS)
            lifted[tile] = kernel(self.features[tile]) @ whitening

        parallel_map(lift_tile, range(0, len(lifted), _TILE_ROWS))
        return whitening, self.linear(lifted)
